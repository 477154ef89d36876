"""Small models for `convert`. `save` runs on Keras 2, and `judge` on Keras 3 without tfmigrate."""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

keras, layers = tf.keras, tf.keras.layers
ROWS = np.random.RandomState(0).rand(4, 6).astype("float32")
TOKENS = np.array([[3, 1, 3, 0, 0], [2, 7, 1, 7, 2]], "int32")


class Gain(layers.Layer):
    def build(self, shape):
        self.inner = [layers.Dense(shape[-1]), layers.Dense(shape[-1])]
        self.gain = self.add_weight(name="gain", shape=(shape[-1],), initializer="ones")

    def call(self, x):
        return self.inner[0](tf.tanh(self.inner[1](x))) * self.gain


class Forecaster(keras.Model):
    def __init__(self):
        super().__init__()
        self.head, self.norm, self.gain = layers.Dense(6), layers.BatchNormalization(), Gain()

    def call(self, x):
        return self.head(self.gain(self.norm(x)))


def forecaster():
    return Forecaster(), ROWS


def ops():
    rows = keras.Input((6,))
    x = layers.Dense(4, "hard_sigmoid", name="stem/dense")(rows / 2 - 1)
    x = tf.concat([x[:, :2] * 2, tf.nn.silu(x[:, 2:])], -1)
    model = keras.Model(rows, [layers.Dense(1, name="a")(tf.reshape(x, [tf.shape(rows)[0], 4])), Gain(name="b")(x)])
    model.compile(keras.optimizers.legacy.RMSprop(0.01), {"a": "mse", "b": "mae"}, loss_weights={"a": 1, "b": 0.3})
    return model, ROWS


def masked():
    tokens = keras.Input((5,), dtype="int32")
    embedded = layers.Embedding(9, 4, mask_zero=True)(tokens)
    x = layers.Add()([layers.MultiHeadAttention(2, 2)(embedded, embedded), embedded])
    model = keras.Model(tokens, layers.GRU(2)(layers.Bidirectional(layers.LSTM(2, return_sequences=True))(x)))
    model.compile(keras.optimizers.Adam(0.01), "mse")
    return model, TOKENS


def frozen():
    base = keras.Sequential([keras.Input((6,)), layers.Dense(4, kernel_regularizer="l2"), layers.BatchNormalization()])
    base.trainable, rows = False, keras.Input((6,))
    model = keras.Model(rows, layers.Dense(2)(layers.BatchNormalization()(base(rows, training=False))))
    model.compile(keras.optimizers.SGD(0.1, 0.9), "mse", metrics=["mae"])
    return model, ROWS


def text():
    vectorize = layers.TextVectorization(output_mode="tf_idf")
    vectorize.adapt(["red fox", "blue fox größe"])
    model = keras.Sequential([keras.Input((1,), dtype="string"), vectorize, layers.Dense(2)])
    return model, np.array([["größe fox fox"], ["red hen"]])


def lambdas():
    doubled = layers.Lambda(lambda x: tf.map_fn(lambda row: 2 * row, x))
    noisy = layers.Lambda(lambda x, training=None: x + tf.random.normal(tf.shape(x)) if training else x)
    return keras.Sequential([keras.Input((6,)), layers.Dense(3), doubled, noisy]), ROWS


def plain():
    return keras.Sequential([keras.Input((6,)), layers.Dense(3), layers.LeakyReLU(0.1)]), ROWS


def reversed_in_time():
    return keras.Sequential([keras.Input((3, 2)), layers.LSTM(2, time_major=True, name="odd")]), ROWS.reshape(4, 3, 2)


WHOLE = {"ops.h5": ops, "masked.keras": masked, "frozen": frozen, "text": text, "lambdas.hdf5": lambdas}


def behaviour(model, x):
    outputs = tf.nest.flatten(model(tf.constant(x)))
    found = [float(value) for it in outputs for value in np.ravel(it)]
    found.append(sum(int(np.prod(it.shape)) for it in model.trainable_weights))
    if getattr(model, "optimizer", None):
        targets = tf.nest.pack_sequence_as(model(x), [np.full(it.shape, 0.25) for it in outputs])
        found += model.fit(x, targets, epochs=3, shuffle=False, verbose=0).history["loss"]
    return found


def trained(build):
    model, x = build()
    model(tf.constant(x))
    for weight in model.trainable_weights:
        weight.assign_add(np.random.normal(0, 0.2, weight.shape).astype("float32"))
    behaviour(model, x)
    return model, x


def save():
    known = {}
    for name, build in {**WHOLE, "time_major.h5": reversed_in_time}.items():
        model, x = trained(build)
        model.save(f"old/{name}")
        known[Path(name).stem] = x.tolist(), behaviour(model, x)
    model, x = trained(plain)
    Path("old/shipped.json").write_text(model.to_json())
    model.save_weights("old/shipped_weights.h5")
    known["shipped"] = x.tolist(), behaviour(model, x)
    (model, x), (other, _) = trained(forecaster), trained(forecaster)
    model.save_weights("old/flat.h5")
    model.save_weights("old/own.ckpt")
    tf.train.Checkpoint(step=tf.Variable(7), nets=tf.train.Checkpoint(net=model)).write("old/among")
    tf.train.Checkpoint(first=other, second=model).write("old/twins")
    known.update(dict.fromkeys(["flat", "own", "among", "twins"], (x.tolist(), behaviour(model, x))))
    Path("known.json").write_text(json.dumps(known))


def judge(folder, *names):
    sys.path.insert(0, folder)
    if Path(folder, "op_layers_converted.py").exists():
        importlib.import_module("op_layers_converted")
    for name in names:
        x, expected = json.loads(Path("known.json").read_text())[name]
        if Path(folder, f"{name}.keras").exists():
            model = keras.models.load_model(f"{folder}/{name}.keras", custom_objects={"Gain": Gain})
        else:
            model, _ = forecaster()
            model(ROWS)
            model.load_weights(f"{folder}/{name}.weights.h5")
        x = np.array(x, "float32" if isinstance(x[0][0], float) else None)
        np.testing.assert_allclose(behaviour(model, x), expected, rtol=1e-3, atol=1e-5, err_msg=name)
