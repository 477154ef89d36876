"""The support code other than the wrapper layer, with the values that Keras 2 and TensorFlow Addons give."""

import glob

import numpy as np
import op_layers
import tensorflow as tf
from numpy.testing import assert_allclose

keras = tf.keras
X = np.array([[-3.0, -0.25, 0.0, 1.0]], "float32")


def check_activations_compute_and_reload():
    expected = {
        "keras2_hard_sigmoid": np.clip(0.2 * X + 0.5, 0, 1),
        "approximate_gelu": 0.5 * X * (1 + np.tanh(np.sqrt(2 / np.pi) * (X + 0.044715 * X**3))),
        "hardshrink": [[-3, 0, 0, 1]],
        "lisht": X * np.tanh(X),
        "snake": X + np.sin(X) ** 2,
        "softshrink": [[-2.5, 0, 0, 0.5]],
        "tanhshrink": X - np.tanh(X),
    }
    for name, values in expected.items():
        keras.Sequential([keras.Input((4,)), keras.layers.Activation(getattr(op_layers, name))]).save("model.keras")
        assert_allclose(keras.models.load_model("model.keras")(X), values, atol=1e-6, err_msg=name)


def check_backend_functions():
    inputs = keras.Input((4,))
    [result] = op_layers.backend_function([inputs], [keras.layers.ReLU()(inputs)])([X])
    assert result.tolist() == [[0, 0, 0, 1]]
    assert [op_layers.in_train_phase(lambda: 1, 2, training) for training in (True, False, None)] == [1, 2, 2]


def check_periodic_checkpoint():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(X, X[:, :1], epochs=5, verbose=0, callbacks=[op_layers.PeriodicCheckpoint("{epoch}.keras", period=2)])
    assert sorted(glob.glob("?.keras")) == ["2.keras", "4.keras"]


def check_pipeline_steps():
    sparse = tf.SparseTensor([[0, 1, 0], [1, 0, 0], [1, 0, 1]], [5, 0, 7], [2, 2, 2])
    assert op_layers.ragged_from_sparse(sparse).to_list() == [[[], [5]], [[0, 7], []]]
    mapped = op_layers.map_within_batches(tf.data.Dataset.range(3).batch(2), lambda n: tf.fill([2], n))
    assert [batch.numpy().tolist() for batch in mapped] == [[[0, 0], [1, 1]], [[2, 2]]]


def check_shapes_of_layers():
    inputs, join = keras.Input((4,)), keras.layers.Concatenate()
    model = keras.Model(inputs, join([inputs, inputs]))
    assert [op_layers.output_shape_of(it) for it in (*model.layers, model)] == [[(None, 4)], (None, 8), (None, 8)]
    assert op_layers.input_shape_of(join) == [(None, 4), (None, 4)]


def check_states_masks_and_weights():
    model = keras.Sequential([keras.Input((1, 4), batch_size=1), keras.layers.SimpleRNN(2, stateful=True)])
    first = model(X[None])
    op_layers.reset_states(model)
    assert_allclose(model(X[None]), first)

    spread = op_layers.keeping_mask(keras.layers.TimeDistributed(keras.layers.Activation("linear")))
    pooled = keras.Sequential([keras.Input((2, 1)), keras.layers.Masking(), spread, keras.layers.GlobalAvgPool1D()])
    assert_allclose(pooled(np.array([[[4.0], [0.0]]])), [[4]])

    layer = keras.layers.Layer()
    op_layers.add_weight_from(layer, lambda: [1.0, 2.0], name="start")
    assert [weight.numpy().tolist() for weight in layer.trainable_weights] == [[1, 2]]


def check_ports_keep_their_names_and_reload():
    kinds = op_layers
    steps, pictures = keras.Input((3, 2)), keras.Input((4, 4, 1))
    masked = keras.layers.Masking()(steps)
    merges = [kinds.Keras2Add, kinds.Keras2Subtract, kinds.Keras2Multiply, kinds.Keras2Average, kinds.Keras2Maximum]
    merges += [kinds.Keras2Minimum, kinds.Keras2Concatenate]
    on_steps = [
        keras.layers.Bidirectional(kinds.Keras2LSTM(2, dropout=0.5)),
        kinds.Keras2GRU(2, dropout=0.5),
        kinds.Keras2SimpleRNN(2, activity_regularizer="l2"),
        kinds.Keras2EinsumDense("abc,cde->abde", (3, 2, 2)),
        kinds.Keras2TimeDistributed(keras.layers.BatchNormalization()),
        kinds.Keras2GaussianNoise(2.0),
        kinds.Keras2Identity(),
        kinds.Keras2Rescaling(2.0),
        kinds.Keras2Normalization(None, mean=1.0, variance=4.0),
        kinds.Keras2Discretization([0.5]),
    ]
    on_pictures = [kinds.Keras2RandomCrop(2, 2), kinds.Keras2RandomFlip(), kinds.Keras2RandomContrast((0.5, 0.1))]
    outputs = [it()([masked, steps]) for it in merges] + [it(masked) for it in on_steps]
    outputs += [kinds.Keras2MultiHeadAttention(2, 2)(steps, steps), kinds.Keras2Resizing(2, 2)(pictures)]
    model = keras.Model([steps, pictures], outputs + [it(pictures) for it in on_pictures])
    assert not any("keras2" in it.name for it in model.layers)

    model.save("model.keras")
    loaded = keras.models.load_model("model.keras", custom_objects=kinds.saved_classes())
    assert sorted(type(it).__qualname__ for it in loaded.layers) == sorted(type(it).__qualname__ for it in model.layers)
    data = [np.random.default_rng(0).normal(size=(2, *it.shape[1:])).astype("float32") for it in model.inputs]
    for got, expected in zip(loaded.predict(data, verbose=0), model(data, training=False), strict=True):
        assert_allclose(got, expected, atol=1e-5)
    assert [it.shape for it in loaded(data, training=True)] == [it.shape for it in model(data)]


def check_lookups_give_floats_in_models():
    words = keras.Input((2,), dtype="string")
    counts = op_layers.Keras2StringLookup(vocabulary=["a", "b"], output_mode="count")(words)
    result = keras.Model(words, counts)(tf.constant([["a", "a"]]))
    assert (tf.as_dtype(counts.dtype), result.dtype, result.numpy().tolist()) == (tf.float32, tf.float32, [[0, 2, 0]])


def check_added_losses_reload():
    inputs = keras.Input((4,))
    model = keras.Model(inputs, keras.layers.ReLU()(inputs))
    op_layers.add_loss(model, keras.layers.Dot(1)([inputs, inputs])[0, 0])
    model.compile("sgd")
    assert_allclose(model.evaluate(X, verbose=0), 10.0625)
    assert_allclose(model(X), [[0, 0, 0, 1]])


def check_legacy_optimizers_resume():
    for name in ("SGD", "Adam", "Adamax", "Nadam", "Adadelta", "Adagrad", "RMSprop", "Ftrl"):
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        model.compile(getattr(op_layers.legacy_optimizers, name)(0.1, decay=0.5), "mse")
        model.train_on_batch(X, X[:, :1])
        if not hasattr(keras, "ops"):
            continue  # Keras 2 itself keeps no legacy optimizer in a .keras file
        model.save("model.keras")
        loaded = keras.models.load_model("model.keras")
        for it in (model, loaded):
            it.train_on_batch(X, X[:, :1])
        assert_allclose(loaded(X), model(X), rtol=1e-5, err_msg=name)
