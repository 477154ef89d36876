"""Building and training on Keras 3."""

import textwrap
from pathlib import Path

import expect
import keras
import numpy as np
import tensorflow as tf
from op_layers import OpLayer, as_layer, sliceable

DATA = np.linspace(-1, 1, 24, dtype="float32").reshape(6, 4)


def trained_weights(activate, **options):
    x = keras.Input((4,))
    model = keras.Model(x, activate(keras.layers.Dense(4, kernel_initializer="identity")(x)))
    model.compile("sgd", "mse", **options)
    model.fit(DATA, -DATA, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return model.get_weights()[0], model.jit_compile


def check_training_matches_a_keras_layer():
    want, _ = trained_weights(keras.layers.Activation("tanh"))
    np.testing.assert_allclose(trained_weights(as_layer(tf.tanh), jit_compile="auto")[0], want, atol=1e-6)
    got, compiled = trained_weights(as_layer(tf.tanh), jit_compile=True)
    np.testing.assert_allclose(got, want, atol=1e-6)
    assert compiled


def check_xla_is_declined_where_it_would_fail_or_ignore_seeds():
    x, image, text = keras.Input((4,)), keras.Input((4, 4, 1)), keras.Input((), dtype="string")
    declined = [
        as_layer(tf.nn.dropout)(x, 0.5, seed=1),
        as_layer(tf.identity)(text),
        as_layer(tf.image.resize)(image, (3, 3), "area"),
        as_layer(tf.boolean_mask)(x, x > 0),
        sliceable(x)[:, : as_layer(tf.argmax)(x[0])],
    ]
    assert not any(y._keras_history.operation.supports_jit for y in declined)


def check_sizes_are_known_beyond_keras_2():
    image = keras.Input((4, 6, 3))
    sizes = as_layer(tf.shape)(image)
    half = as_layer(tf.cast)(sizes[1:3] / 2, "int32")
    assert as_layer(tf.image.resize)(image, half).shape == (None, 2, 3, 3)
    assert as_layer(tf.zeros)(as_layer(tf.cast)(sizes, "int64")).shape == (None, 4, 6, 3)
    assert sliceable(image)[:, : -sizes[3]].shape == (None, 1, 6, 3)
    np.testing.assert_array_equal(keras.Model(image, sizes[::-1])(np.ones((2, 4, 6, 3))), [3, 6, 4, 2])


def check_sparse_input():
    sparse = keras.Input((4,), sparse=True)
    model = keras.Model(sparse, as_layer(tf.sparse.to_dense)(as_layer(tf.abs)(sparse)))
    assert model.output_shape == (None, 4)
    np.testing.assert_array_equal(model(tf.sparse.from_dense(DATA)), np.abs(DATA))


def check_keras_ops_are_simply_called():
    y = as_layer(keras.ops.relu)(keras.Input((4,)))
    assert not isinstance(y._keras_history.operation, OpLayer)


def check_every_activation_takes_a_keras_tensor():
    x = keras.Input((4,))
    for name in sorted(set(dir(keras.activations)) - {"get", "serialize", "deserialize", "linear"}):
        if not name.startswith("_"):
            activation, extra = getattr(keras.activations, name), (0.5, 0.0) if name == "threshold" else ()
            model = keras.Model(x, as_layer(activation)(x, *extra))
            np.testing.assert_allclose(model(DATA), activation(tf.constant(DATA), *extra), err_msg=name)


def check_a_keras_variable_stays_live():
    scale = keras.Variable(2.0)
    x = keras.Input((4,))
    model = keras.Model(x, as_layer(tf.multiply)(x, scale))
    scale.assign(3.0)
    np.testing.assert_array_equal(model(DATA), DATA * 3)
    with expect.raises("Cannot save or clone an op layer that uses <"):
        model.save("model.keras")


def check_a_wrong_call_fails_while_building():
    with expect.raises("Dimensions must be equal"):
        as_layer(tf.matmul)(keras.Input((4,)), np.ones((3, 3), "float32"))


def check_the_source_works_as_a_notebook_cell():
    notebook = {"__name__": "__main__", "keras": tf.keras}
    body = textwrap.indent(Path("op_layers.py").read_text(), "    ")
    exec(f"def define():\n{body}    return as_layer, sliceable\nas_layer, sliceable = define()", notebook)
    assert notebook["keras"] is tf.keras
    x = keras.Input((4,))
    keras.Model(x, notebook["as_layer"](tf.keras.backend.abs)(x)).save("model.keras")
    np.testing.assert_array_equal(keras.models.load_model("model.keras")(DATA), np.abs(DATA))
    with expect.no_log_messages():  # AutoGraph warns about functions that it must convert without their source.
        tf.function(lambda row: notebook["sliceable"](notebook["as_layer"](tf.abs)(row))[0])(DATA)
