"""The tables of ops, against the installed TensorFlow."""

import json

from tfmigrate.knowledge import tables
from tfmigrate.knowledge.ops import is_op

PRELUDE = """\
import functools, inspect, json
import numpy as np
import tensorflow as tf

def resolve(name):
    for root in (tf, tf.math, tf.compat.v1):
        try:
            return functools.reduce(getattr, name.split(".")[1:], root)
        except AttributeError:
            pass
    raise AssertionError(f"TensorFlow has no {name}")

"""
GROUPS = ["elementwise", "broadcasting", "comparisons", "reductions", "same_dtype", "single", "not_wrappable"]


def run(keras3, tmp_path, script, data):
    (tmp_path / "probe.py").write_text(f"{PRELUDE}DATA = json.loads({json.dumps(data)!r})\n{script}")
    assert keras3.run(tmp_path / "probe.py") == ""


def test_listed_ops_and_aliases_exist(keras3, tmp_path):
    listed = sorted(name for group in GROUPS for name in getattr(tables.ops(), group))
    assert all(map(is_op, listed))
    script = """
list(map(resolve, DATA["listed"]))
for alias, name in DATA["aliases"].items():
    assert resolve(alias) is resolve(name) or resolve(alias) is resolve(name.replace("tf", "tf.compat.v1")), alias
for namespace, words in DATA["exported"].items():
    assert set(words) <= set(dir(resolve(namespace))), namespace
"""
    run(
        keras3,
        tmp_path,
        script,
        {
            "listed": listed,
            "aliases": tables.ops().aliases,
            "exported": {key: list(it) for key, it in tables.tensorflow_names().items()},
        },
    )


def test_every_function_that_dispatches_on_tensors_is_an_op(keras3, tmp_path):
    """Keras 2 made layers of exactly the functions that TensorFlow dispatches."""
    exported = [
        f"{namespace}.{name}".replace("tf.math.", "tf.")
        for namespace in tables.tensorflow_names()
        for name in tables.tensorflow_names()[namespace]
    ]
    script = """
missed = [name for name in DATA if hasattr(resolve(name), "_tf_fallback_dispatchers")]
without_result = ("tf.print", "tf.no_op", "tf.Assert", "tf.io.write_file", "tf.assert_")
assert all(name.startswith(without_result) for name in missed), missed
"""
    run(keras3, tmp_path, script, [name for name in exported if not is_op(name)])


def test_scalar_only_ops_are_those_that_refuse_a_batch(keras3, tmp_path):
    """Each function of tf.io, tf.audio and tf.strings is traced on one string and on a vector of them."""
    script = """
features = {"x": tf.io.FixedLenFeature([], tf.int64)}
EXTRA = {"crop_window": [0, 0, 1, 1], "out_type": tf.uint8, "features": features}
EXTRA |= {"contents": "", "record_defaults": [0]}
SEQUENCES = {"context_features": features}

def accepts(function, shape):
    first, *rest = inspect.signature(function).parameters.values()
    given = {it.name: EXTRA[it.name] for it in rest if it.default is it.empty}
    given |= SEQUENCES if any(it.name in SEQUENCES for it in rest) else {}
    traced = tf.function(lambda text: [function(text, **given), 0][1], autograph=False)
    traced.get_concrete_function(tf.TensorSpec(shape, tf.string))
    return first.name

found = {"tf.io.parse_tensor": "serialized"}  # It refuses a batch only when it runs.
try:
    tf.io.parse_tensor([tf.io.serialize_tensor(1)] * 2, tf.int32)
    found.clear()
except tf.errors.InvalidArgumentError:
    pass
for namespace in ("io", "audio", "strings"):
    for name, function in inspect.getmembers(getattr(tf, namespace), inspect.isfunction):
        try:
            parameter = accepts(function, [])
        except Exception:
            continue
        try:
            accepts(function, [2])
        except Exception:
            found[f"tf.{namespace}.{name}"] = parameter
assert found == DATA, found.items() ^ DATA.items()
"""
    run(keras3, tmp_path, script, {name: entry.parameter for name, entry in tables.ops().scalar_only.items()})


def test_backend_functions_that_are_no_ops_accept_a_keras_tensor_or_take_none(keras3, tmp_path):
    script = """
x = tf.keras.Input((2,))
for name in DATA["accept"]:
    getattr(tf.keras.backend, name)(x)
for name in DATA["raw"]:
    try:
        getattr(tf.keras.activations, name)(x)
    except ValueError:
        continue
    raise AssertionError(name)
"""
    accept = sorted({"int_shape", "is_keras_tensor", "is_sparse", "get_value"} & tables.ops().backend.not_ops)
    run(keras3, tmp_path, script, {"accept": accept, "raw": sorted(tables.ops().raw_activations)})
