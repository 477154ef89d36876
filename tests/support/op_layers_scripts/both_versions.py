"""Behaviour that is the same on Keras 2, where the wrapper is a plain call, and on Keras 3."""

import functools
import operator
import warnings

import expect
import numpy as np
import tensorflow as tf
from op_layers import as_layer, sliceable

keras = tf.keras
K, layers = keras.backend, keras.layers
DATA = np.array([[1, -2, 3], [0, 5, -1]], "float32")


def layer_name(tensor):
    return tensor._keras_history[0].name


def check_names_count_up_until_the_session_is_cleared():
    for _ in range(2):
        x = keras.Input((3,))
        assert as_layer(K.ndim)(x) == 2
        outputs = [as_layer(tf.reduce_sum)(x, 1, name="total"), as_layer(K.sum)(x), as_layer(tf.nn.softmax)(x)]
        assert list(map(layer_name, outputs)) == ["tf.math.reduce_sum", "tf.math.reduce_sum_1", "tf.nn.softmax"]
        K.clear_session()


def check_new_names_avoid_those_of_a_loaded_model():
    x = keras.Input((3,), name="x")
    keras.Model(x, as_layer(tf.abs)(as_layer(tf.abs)(x))).save("model.keras")
    K.clear_session()
    loaded = keras.models.load_model("model.keras")
    longer = keras.Model(loaded.input, as_layer(tf.abs)(loaded.output))
    assert [layer.name for layer in longer.layers] == ["x", "tf.math.abs", "tf.math.abs_1", "tf.math.abs_2"]


def check_python_results():
    x = keras.Input((3,), dtype="int64")
    assert as_layer(K.dtype)(x) == "int64"
    assert as_layer(K.int_shape)(x) == (None, 3)
    assert as_layer(K.is_keras_tensor)(x) is True
    assert as_layer(operator.eq)(x, None) is False
    assert as_layer(operator.ne)(x, None) is True


def check_containers_of_tensors_stay_containers():
    x, y = keras.Input((3,)), keras.Input((3,))
    assert sliceable([x, y])[1] is y
    assert sliceable({"x": x})["x"] is x
    assert list(map(id, as_layer(operator.add)([x], [y]))) == [id(x), id(y)]
    assert len(as_layer(operator.mul)([x], 3)) == 3
    assert as_layer(tf.nest.flatten)({"x": x})[0] is x


def check_other_callables_are_returned_as_they_are():
    @functools.wraps(tf.nn.relu)
    def shifted_relu(x):
        return as_layer(tf.nn.relu)(x) + 1

    others = [shifted_relu, lambda x: x, layers.ReLU(), keras.activations.relu, functools.partial(shifted_relu), len]
    assert all(as_layer(other) is other for other in others)


def check_plain_values():
    assert as_layer(operator.eq)(1, 1) is True
    assert sliceable("text")[1:3] == "ex"
    np.testing.assert_array_equal(sliceable(DATA)[:, ::2], DATA[:, ::2])
    np.testing.assert_array_equal(as_layer(tf.abs)(DATA, name="size"), np.abs(DATA))


def check_autograph_still_converts_the_callers_functions():
    def magnitude(value):
        if value < 0:
            return -value
        return value

    def step(row):
        first = as_layer(magnitude)(sliceable(row)[1])
        return as_layer(tf.map_fn)(magnitude, row) + as_layer(functools.partial(tf.multiply, 2.0))(first)

    want = np.abs(DATA) + 2 * np.abs(DATA[:, 1:2])
    with expect.no_log_messages():
        np.testing.assert_array_equal(tf.function(step)(tf.constant(DATA[0])), want[0])
        np.testing.assert_array_equal(list(tf.data.Dataset.from_tensor_slices(DATA).map(step)), want)


def check_masks_are_dropped_silently():
    ids = keras.Input((3,), dtype="int32")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        vectors = layers.Embedding(3, 1, mask_zero=True)(ids)
        model = keras.Model(ids, layers.GlobalAveragePooling1D()(as_layer(tf.square)(vectors)))
        model.set_weights([np.array([[3], [1], [2]], "float32")])
        for call in (model, model.predict_on_batch):
            np.testing.assert_allclose(call(np.array([[1, 2, 0]])), [[14 / 3]], rtol=1e-6)


def check_an_op_that_returns_its_input_leaves_the_mask():
    ids = keras.Input((3,), dtype="int32")
    vectors = layers.Embedding(3, 1, mask_zero=True)(ids)
    model = keras.Model(ids, layers.GlobalAveragePooling1D()(as_layer(tf.cast)(vectors, tf.float32)))
    model.set_weights([np.array([[3], [1], [2]], "float32")])
    for call in (model, model.predict_on_batch):
        np.testing.assert_allclose(call(np.array([[1, 2, 0]])), [[1.5]])


def check_mixed_precision_casts_nothing():
    keras.mixed_precision.set_global_policy("mixed_float16")
    x, other = keras.Input((3,)), keras.Input((3,))
    dense = layers.Dense(3, kernel_initializer="identity")
    half = dense(x)
    outputs = [as_layer(tf.square)(other), as_layer(tf.abs)(half), as_layer(tf.matmul)(half, dense.kernel)]
    got = keras.Model([x, other], outputs)([DATA * 300] * 2)
    assert [y.dtype for y in got] == [y.dtype for y in outputs] == ["float32", "float16", "float16"]
    np.testing.assert_array_equal(got[1], np.abs(DATA * 300))
    wide = keras.Model(x, as_layer(tf.square)(as_layer(tf.cast)(half, tf.float32)))
    np.testing.assert_array_equal(wide(DATA * 300), (DATA * 300) ** 2)


def check_a_variable_stays_live_but_untracked():
    scale = tf.Variable(2.0)
    x = keras.Input((3,))
    model = keras.Model(x, as_layer(tf.multiply)(x, scale))
    scale.assign(5.0)
    with tf.GradientTape() as tape:
        got = model(DATA)
    np.testing.assert_array_equal(got, DATA * 5)
    assert tape.gradient(got, scale) == DATA.sum()
    assert not model.weights
    with expect.raises("Variable"):
        model.save("model.keras")


def check_tied_weights_train():
    x = keras.Input((3,))
    dense = layers.Dense(3, use_bias=False, kernel_initializer="identity")
    model = keras.Model(x, as_layer(tf.matmul)(dense(x), dense.kernel, transpose_b=True))
    model.compile(keras.optimizers.SGD(0.01), "mse")
    model.train_on_batch(DATA, np.zeros_like(DATA))
    np.testing.assert_allclose(model.get_weights()[0], np.eye(3) - 0.01 * 4 * DATA.T @ DATA / 6, rtol=1e-5)


def check_known_sizes_let_dense_build():
    image = keras.Input((None, 3, 4))
    batch, height, width, channels = as_layer(tf.shape)(image)
    rows = as_layer(tf.reshape)(image, [batch, height, width * channels])
    model = keras.Model(image, layers.Dense(2)(rows))
    assert model.output_shape == (None, None, 2)
    assert model.predict_on_batch(np.ones((2, 5, 3, 4))).shape == (2, 5, 2)
    with expect.raises("scalar"):
        list(batch)


def check_backend_ones_of_a_symbolic_shape():
    x = keras.Input((3,))
    ones = as_layer(K.ones)(as_layer(K.shape)(x), dtype="int32")
    assert (layer_name(ones), tuple(ones.shape)) == ("tf.ones", (None, 3))
    np.testing.assert_array_equal(keras.Model(x, ones)(DATA).numpy(), np.ones((2, 3), "int32"), strict=True)


def check_random_sizes_are_not_taken_for_known():
    x = keras.Input((3,))
    count = as_layer(tf.random.uniform)([], 0, as_layer(tf.shape)(x)[1], tf.int32)
    assert tuple(as_layer(tf.zeros)([count]).shape) == (None,)


def check_squeeze_of_an_unknown_batch():
    x = keras.Input((3,))
    model = keras.Model(x, layers.Activation("relu")(as_layer(tf.squeeze)(x[:, None, :1])))
    np.testing.assert_array_equal(model(DATA), [1, 0])
    assert model(DATA[:1]).shape == ()


def check_python_functions_run_though_they_cannot_be_saved():
    x = keras.Input((3,))
    doubled = as_layer(tf.numpy_function)(lambda array: array * 2, [x], tf.float32)
    model = keras.Model(x, layers.Dense(1, kernel_initializer="ones")(as_layer(tf.ensure_shape)(doubled, [None, 3])))
    np.testing.assert_array_equal(model.predict_on_batch(DATA), [[4], [8]])


def check_ragged_input():
    expect.needs_keras_3(9)
    ragged = keras.Input((None, 2), ragged=True)
    model = keras.Model(ragged, as_layer(tf.reduce_sum)(as_layer(tf.square)(ragged), axis=1))
    assert model.output_shape == (None, 2)
    rows = tf.ragged.constant([[[1.0, 2], [3, 4]], []], ragged_rank=1)
    np.testing.assert_array_equal(model(rows), [[10, 20], [0, 0]])


def check_nested_and_shared_models():
    x = keras.Input((None,))
    inner = keras.Model(x, as_layer(tf.tile)(x, [1, as_layer(tf.shape)(x)[1]]))
    a, b = keras.Input((2,)), keras.Input((3,))
    got = keras.Model([a, b], [inner(a), inner(b)])([DATA[:, :2], DATA])
    np.testing.assert_array_equal(got[0], np.tile(DATA[:, :2], 2))
    np.testing.assert_array_equal(got[1], np.tile(DATA, 3))
