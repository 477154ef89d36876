"""Works alike on both versions, and seeds nothing. CHANGE names one way in which it differs on Keras 3."""

import os
import random

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def choose(name, old, new):
    return new if hasattr(keras, "ops") and os.environ.get("CHANGE") == name else old


class Noisy(keras.utils.Sequence):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return rows[index::3] + np.random.normal(size=(8, 4, 3)).astype("float32"), targets[index::3]


rows = np.random.default_rng().normal(size=(24, 4, 3)).astype("float32")
targets = rows.sum((1, 2))[:, None] + np.float32(random.random())
entry, left, right = keras.Input((4, 3)), layers.Dense(5), layers.Dense(5)
hidden = layers.GaussianNoise(0.1)(layers.LSTM(5)(layers.Conv1D(4, 2)(entry)))
first, second = left(hidden), right(hidden)
joined = layers.Subtract()(choose("branches", [first, second], [second, first]))
hidden = layers.Dropout(choose("dropout", 0.3, 0.4))(layers.BatchNormalization()(joined))
model = keras.Model(entry, layers.Dense(1)(hidden))
model.compile(keras.optimizers.Adam(0.01), "mse", metrics=["mae"])
model.fit(rows, targets, batch_size=8, epochs=2, validation_split=0.25, verbose=0)
model.fit(Noisy(), epochs=2, verbose=0)
model.evaluate(rows, targets, verbose=0)
model.predict(rows + np.float32(random.gauss(0, 1) + choose("inputs", 0, 0.01)), verbose=0)

optimizer, mean = keras.optimizers.SGD(choose("loop", 0.01, 0.0105)), keras.metrics.Mean()
for batch, wanted in tf.data.Dataset.from_tensor_slices((rows, targets)).shuffle(24).batch(8):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(batch + tf.random.normal(batch.shape), training=True) - wanted) ** 2)
    optimizer.apply_gradients(zip(tape.gradient(loss, left.weights), left.weights, strict=True))
    mean.update_state(loss * choose("metric", 1, 1.01))
print(mean.result())
