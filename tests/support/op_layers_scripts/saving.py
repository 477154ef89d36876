"""Saving, exporting and loading on Keras 3."""

import importlib
import inspect
import json
import operator
import shutil
from pathlib import Path

import expect
import keras
import numpy as np
import tensorflow as tf

DATA = np.arange(24, dtype="float32").reshape(2, 2, 6)


def copy_of_wrapper(package, format_step=0):
    Path(package).mkdir()
    shutil.copy("op_layers.py", package)
    path = Path(package, "op_layers.py")
    path.write_text(path.read_text().replace("    FORMAT = ", f"    FORMAT = {format_step} + "))
    importlib.invalidate_caches()
    return importlib.import_module(f"{package}.op_layers")


def small_model(batch_size=None):
    from op_layers import as_layer, sliceable

    x = keras.Input((2, 6), batch_size=batch_size)
    batch, rows, columns = as_layer(tf.shape)(x)
    flat = as_layer(tf.reshape)(as_layer(operator.mul)(np.arange(6, dtype="float32"), x), [batch, rows * columns])
    return keras.Model(x, keras.layers.Dense(2)(sliceable(flat)[:, 1:columns]))


def check_export():
    model = small_model()
    model.export("served")
    served = tf.saved_model.load("served")
    np.testing.assert_allclose(served.serve(DATA), model(DATA), rtol=1e-5)


def check_tflite():
    expect.needs_keras_3(4)  # TensorFlow 2.16's converter crashes on any Dense layer.
    model = small_model(batch_size=2)
    interpreter = tf.lite.Interpreter(model_content=tf.lite.TFLiteConverter.from_keras_model(model).convert())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], DATA)
    interpreter.invoke()
    got = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(got, model(DATA), rtol=1e-4, atol=1e-4)


def check_a_loaded_model_saves_again():
    model = small_model()
    model.save("first.keras")
    keras.models.load_model("first.keras").save("second.keras")
    np.testing.assert_array_equal(keras.models.load_model("second.keras")(DATA), model(DATA))


def check_mixed_precision_survives_a_reload():
    from op_layers import as_layer

    keras.mixed_precision.set_global_policy("mixed_float16")
    x = keras.Input((2, 6))
    keras.Model(x, as_layer(tf.square)(x)).save("model.keras")
    np.testing.assert_array_equal(keras.models.load_model("model.keras")(DATA * 100), (DATA * 100) ** 2)


def check_format_1_still_loads():
    """format_1.json is a stored file. Never write it anew: users have models like it."""
    expect.needs_keras_3(5)  # Keras changed its own part of the format.
    importlib.import_module("op_layers")
    model = keras.models.model_from_json(Path("format_1.json").read_text())
    scaled = (DATA * np.arange(6))[..., 1:6:2].reshape(2, 6)
    want = np.minimum(scaled + 0.5, 50).sum(axis=1)
    assert model.output_shape == (None,)
    np.testing.assert_array_equal(model(DATA), want.astype("float64"), strict=True)


def check_format_1_constants_still_load():
    from op_layers import OpLayer

    stored = {
        "dict": [["k", {"bytes": ["/w=="]}], ["c", {"complex": [1.0, 2.0]}]],
        "numpy_dtype": ["int8"],
        "shape": [[None, 3]],
    }
    values = {"array": ["int64", [1], {"bytes": ["BwAAAAAAAAA="]}]}
    splits = {"array": ["int64", [2], {"bytes": ["AAAAAAAAAAABAAAAAAAAAA=="]}]}
    kwargs = {kind: {kind: parts} for kind, parts in stored.items()}
    kwargs |= {"ragged": {"ragged": [values, splits]}, "text": {"array": ["object", [1], ["é"]]}}
    config = {"name": "n", "trainable": True, "dtype": "float32", "format": 1, "op": "tf.identity", "args": []}
    got = OpLayer.from_config({**config, "kwargs": kwargs}).op_call.kwargs
    assert got["dict"] == {"k": b"\xff", "c": 1 + 2j}
    assert (got["numpy_dtype"], got["shape"].as_list()) == (np.int8, [None, 3])
    assert (got["ragged"].to_list(), got["text"].tolist()) == ([[7]], ["é"])


def check_every_public_tensor_function_has_a_config():
    import op_layers

    for root in (tf, tf.compat.v1):
        namespaces = [root.math, root.nn, root.image, root.linalg, root.strings, root.signal, root.sparse, root.bitwise]
        for op in [op for namespace in [root, *namespaces, tf.experimental.numpy] for op in vars(namespace).values()]:
            if inspect.isfunction(op) and op_layers._COMPUTING_MODULES.fullmatch(op.__module__):
                config = op_layers.OpLayer(op_layers._Call(op, (), {})).get_config()
                assert inspect.unwrap(op_layers.OpLayer.from_config(config).op_call.op) is inspect.unwrap(op), op


def check_a_newer_format_is_refused():
    config = json.loads(small_model().to_json())
    config["config"]["layers"][1]["config"]["format"] += 1
    with expect.raises("reads only up to format"):
        keras.models.model_from_json(json.dumps(config))


def save_with_two_copies():
    first, second = copy_of_wrapper("first"), copy_of_wrapper("second")
    x = keras.Input((2, 6))
    sizes = first.as_layer(tf.shape)(x)
    y = second.as_layer(tf.reshape)(first.as_layer(tf.negative)(x), [sizes[0], sizes[1] * sizes[2]])
    model = keras.Model(x, second.as_layer(tf.negative)(y))
    assert model.output_shape == (None, 12)
    assert {"tf.math.negative", "tf.math.negative_1"} <= {layer.name for layer in model.layers}
    model.save("both.keras")
    np.testing.assert_array_equal(keras.models.load_model("both.keras")(DATA), DATA.reshape(2, 12))


def load_with_one_copy():
    assert keras.saving.get_registered_object("op_layers>OpLayer") is None
    importlib.import_module("first.op_layers")
    np.testing.assert_array_equal(keras.models.load_model("both.keras")(DATA), DATA.reshape(2, 12))


def check_an_older_copy_does_not_displace_a_newer_one():
    copies = [copy_of_wrapper("newer", format_step=1), copy_of_wrapper("older")]
    for copy in copies:
        x = keras.Input((2, 6))
        keras.Model(x, copy.as_layer(tf.negative)(x)).save("model.keras")
        np.testing.assert_array_equal(keras.models.load_model("model.keras")(DATA), -DATA)
