"""Runs each row of the keras.ops table in a model, and compares it with the TensorFlow op."""

import ast
import functools
import inspect
import itertools
import re
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfmigrate.fixes.keras_ops import Operand, load_table, translate

TABLE = load_table()
FLOATS = ["float32", "float64", "float16", "bfloat16"]
DTYPES = [
    *FLOATS,
    "int32",
    "int64",
    "int16",
    "int8",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
    "complex64",
    "string",
]


class Tensor(NamedTuple):
    declared: tuple
    shape: tuple
    dtype: str = ""


TENSORS = {
    "x": Tensor((None, 4, 6), (2, 4, 6)),
    "y": Tensor((None, 4, 6), (2, 4, 6)),
    "free": Tensor((None, None, 6), (2, 4, 6)),
    "column": Tensor((None, 1, 6), (2, 1, 6)),
    "row": Tensor((None, 6), (1, 6)),
    "square": Tensor((None, 6, 6), (2, 6, 6)),
    "kernel": Tensor((6, 3), (6, 3)),
    "fixed": Tensor((1, 4, 1), (1, 4, 1)),
    "mask": Tensor((None, 4, 1), (2, 4, 1), "bool"),
    "ids": Tensor((None, 3), (2, 3), "int32"),
}
PAIRS = ["x, y", "free, column", "free, x", "row, x", "x, fixed", "y=y, x=x"]
REDUCTIONS = ["x", "x, 1", "free, -1, True", "free, axis=[0, -1]", "x, keepdims=True", "x, (1, 2), keepdims=True"]
# Arguments to try, by signature. Each must translate for some dtype.
FORMS = {
    "unary": ["x", "x=free"],
    "activation": ["x", "features=free"],
    "leaky_relu": ["x", "x, 0.3", "x, alpha=2"],
    "gelu": ["x", "x, True", "x, approximate=False"],
    "softmax": ["x", "free, 1", "axis=-2, logits=x"],
    "arithmetic": [*PAIRS, "x, 3", "x, 2.0", "x, 0.1", "2.0, x", "0.3, x", "x, 16777217"],
    "comparison": [*PAIRS, "x, 0", "x, 0.0", "x, 0.5", "3, x"],
    "two_tensors": PAIRS,
    "matmul": ["x, square", "free, kernel", "row, square", "b=kernel, a=row"],
    "clip": ["x, 0, 2", "free, clip_value_max=0.7, clip_value_min=0.1"],
    "where": ["mask, x, y", "mask, free, 0", "mask, 0.1, column", "y=x, x=y, condition=mask"],
    "reduction": [*REDUCTIONS, "axis=None, input_tensor=x"],
    "cumulative": ["x", "free, 1", "x, axis=-1"],
    "cast": ["x, 'float32'", "x, tf.float64", "free, dtype=tf.int32", "x, tf.bool", "x, tf.uint8", "x, tf.float16"],
    "reshape": ["x, [-1, 24]", "free, (2, -1, 3)", "kernel, [-1]", "shape=[2, 24], tensor=x"],
    "transpose": ["x", "free, [0, 2, 1]", "x, perm=(2, 0, 1)"],
    "expand_dims": ["x, 0", "free, -1", "axis=-2, input=x"],
    "squeeze": ["column, 1", "fixed, axis=[0, -1]", "column, [-2]"],
    "concat": ["[x, y], 0", "(x, free, column), axis=1", "[x, free], -1", "axis=2, values=[x]"],
    "stack": ["[x, y]", "(x, free), -1", "[free, free], 1", "[x], axis=2"],
    "unstack": ["kernel", "x, axis=1", "free, 4, 1", "x, None, -1"],
    "split": ["kernel, 2", "x, 3, -1", "free, 2, axis=1", "x, 1, 1", "x, 2"],
    "tile": ["x, [1, 2, 3]", "free, multiples=(2, 2, 1)"],
    "repeat": ["x, 2", "free, 3, -1", "free, repeats=2, axis=1"],
    "reverse": ["x, [1]", "free, axis=(0, -1)"],
    "pad": [
        "x, [[0, 0], [1, 2], [0, 3]]",
        "free, [(0, 0), (1, 1), (2, 0)], 'REFLECT'",
        "row, [[1, 0], [1, 1]], mode='symmetric'",
    ],
    "gather": ["kernel, ids", "x, ids, axis=-1", "free, 1, axis=1", "kernel, 2"],
    "one_hot": ["x, 3", "depth=5, indices=free"],
    "like": ["x", "free, tf.int32", "x, dtype='float64'"],
    "stop_gradient": ["x", "input=free"],
    "backend_reduction": [*REDUCTIONS, "axis=None, x=x"],
    "backend_reshape": ["x, (-1, 24)", "shape=[2, -1], x=free"],
    "backend_permute_dimensions": ["free, (0, 2, 1)", "pattern=[1, 0, 2], x=x"],
    "backend_expand_dims": ["x", "free, 1"],
    "backend_concatenate": ["[x, y]", "(x, column), axis=1"],
}


def resolve(name):
    return functools.reduce(getattr, name.removeprefix("tf.").split("."), tf)


def sample(name, dtype):
    """Numbers with ties, halves, zeros and the digits that a narrower dtype would lose."""
    shape, dtype = TENSORS[name].shape, TENSORS[name].dtype or dtype
    random = np.random.default_rng(list(TENSORS).index(name))
    if name == "ids":
        return tf.constant(random.integers(0, 4, shape), dtype)
    if dtype in ("string", "bool"):
        return tf.constant(random.choice(["a", "b"] if dtype == "string" else [True, False], shape))
    if "int" in dtype:
        choices = np.array([0, 1, 2, 3, 7, -1, -3, 100, 2**24 + 1, 2**40 + 1]).astype(dtype)
        return tf.constant(random.choice(choices, shape))
    values = random.choice([0, 0.5, -0.5, 1.5, 2.5, 0.1, 0.3, 0.5 + 1e-12, -1, 3, 7.1, -1.7], shape)
    return tf.cast(values + 0.5j * values[::-1] if dtype == "complex64" else values, dtype)


def evaluate(function, form, tensors):
    return eval(f"function({form})", {"function": function, "tf": tf}, dict(tensors))


def operands(form, dtype, known):
    """The form's arguments as the analysis would describe them."""
    call = ast.parse(f"f({form})", mode="eval").body
    for keyword, node in [*((None, node) for node in call.args), *((k.arg, k.value) for k in call.keywords)]:
        text = ast.unparse(node)
        value = eval(text, {"tf": tf}, TENSORS)
        first = value[0] if type(value) in (list, tuple) else value
        if isinstance(first, Tensor):
            facts = {"dtype": first.dtype or dtype, "rank": len(first.shape)} if known else {}
            yield Operand(keyword, text, "tensor" if first is value else "tensors", **facts)
        else:
            yield Operand(keyword, text, "constant", value.name if isinstance(value, tf.DType) else value)


def with_gradients(function, tensors):
    sources = [tensor for tensor in tensors.values() if tensor.dtype in (tf.float32, tf.float64)]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = tf.nest.flatten(function(tensors))
        targets = [y * y for y in outputs if y.dtype in (tf.float32, tf.float64)]
    gradients = tape.gradient(targets, sources, unconnected_gradients="zero") if targets and sources else []
    return outputs + [tf.convert_to_tensor(gradient) for gradient in gradients]


def trace(op, form, tensors):
    with tf.Graph().as_default():
        placeholders = {name: tf.compat.v1.placeholder(x.dtype, TENSORS[name].declared) for name, x in tensors.items()}
        return evaluate(op, form, placeholders)


def compare(call, tensors, traced, want):
    inputs = {
        name: keras.Input(batch_shape=TENSORS[name].declared, dtype=x.dtype.name, name=name)
        for name, x in tensors.items()
    }
    outputs = eval(f"keras.ops.{call}", {"keras": keras, "tf": tf}, dict(inputs))
    tf.nest.assert_same_structure(outputs, traced)
    for declared, inferred in zip(tf.nest.flatten(outputs), tf.nest.flatten(traced), strict=True):
        assert declared.dtype == inferred.dtype.name, f"declares {declared.dtype}, not {inferred.dtype.name}"
        assert tf.TensorShape(declared.shape).is_subtype_of(inferred.shape), f"{declared.shape}, not {inferred.shape}"
    model = keras.Model(inputs, outputs)
    for got, wanted in zip(with_gradients(model, tensors), want, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"gives {got.dtype.name} {got.shape}"
        if got.dtype.is_floating or got.dtype.is_complex:
            tolerance = {2: 2e-2, 4: 1e-5, 8: 1e-13}[got.dtype.real_dtype.size]
            got, wanted = (tf.cast(y, tf.complex128) for y in (got, wanted))
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, wanted)
    for declared, wanted in zip(tf.nest.flatten(outputs), want, strict=False):
        assert wanted.shape.is_compatible_with(declared.shape), f"declares {declared.shape}"
    return model


def faults_of(name):
    op, forms = resolve(name), FORMS[TABLE.ops[name].signature]
    untried = set(forms)
    for form, dtype in itertools.product(forms, DTYPES):
        calls = {translate(name, list(operands(form, dtype, known))) for known in (True, False)} - {None}
        if not calls:
            continue
        tensors = {used: sample(used, dtype) for used in TENSORS if re.search(rf"\b{used}\b(?!=)", form)}
        try:
            traced = trace(op, form, tensors)
            want = with_gradients(functools.partial(evaluate, op, form), tensors)
        except (TypeError, ValueError, OverflowError, tf.errors.OpError):
            continue  # The call never worked, so there is nothing to preserve.
        for call in calls:
            try:
                model = compare(call, tensors, traced, want)
                if form in untried:
                    compare_reloaded(model, tensors)
            except Exception as error:
                yield name, dtype, call, " ".join(str(error).split())[:200]
            untried.discard(form)
    yield from ((name, "", form, "was never translated") for form in untried)


def compare_reloaded(model, tensors):
    reloaded = keras.models.model_from_json(model.to_json())
    for got, want in zip(*(tf.nest.flatten(m(tensors)) for m in (reloaded, model)), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def check_results():
    faults = [fault for name in TABLE.ops for fault in faults_of(name)]
    assert not faults, "\n".join(map(str, faults))


def check_parameters_and_aliases():
    namespaces = {"tf": tf, **{f"tf.{name}": getattr(tf, name) for name in ("math", "nn", "linalg", "dtypes")}}
    for name, row in TABLE.ops.items():
        op = inspect.unwrap(resolve(name))
        public = {
            f"{prefix}.{member}"
            for prefix, namespace in namespaces.items()
            for member, value in vars(namespace).items()
            if inspect.isfunction(value) and inspect.unwrap(value) is op
        }
        assert public - {name} == set(row.aliases), name
        listed = [parameter.name for parameter in TABLE.signatures[row.signature]]
        assert list(inspect.signature(resolve(name)).parameters)[: len(listed)] == listed, name
