"""NumPy: enough to know that a value is an array, and its shape and dtype where they are written out."""

from __future__ import annotations

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Instance,
    Kind,
    Python,
    Symbol,
    Tensor,
    Value,
    integer,
    is_none,
    sure_tensors_in,
    tensors_in,
)
from tfmigrate.analysis.models.numpy import random_draws
from tfmigrate.knowledge.numpy_functions import NOT_ARRAYS

_KEEP_DTYPE = frozenset({"copy", "transpose", "flatten", "ravel", "squeeze", "repeat", "clip", "max", "min"})
_KEEP_SHAPE = frozenset("abs clip cos exp log ones_like round sign sin sqrt square tanh zeros_like".split())


def call_numpy(frame: Frame, call: Call) -> Value:
    name = call.name.removeprefix("np.")
    if call.name in NOT_ARRAYS or name.startswith("testing."):
        return UNKNOWN
    if name.rpartition(".")[2][0].isupper():
        assert type(call.callee) is Symbol
        return Instance(None, call.callee, "other", frame.run.store(), call)
    if name.startswith("random."):
        return random_draws.draw(frame, call)
    source = tensors.dominant(sure_tensors_in(*call.values))
    if source and source.kind is Kind.SYMBOLIC:
        # It fails; what follows is analysed as it will be once this is a TensorFlow op.
        keeps_dtype = tensors.is_float(source.dtype) and name not in ("argmax", "argmin")
        return Tensor(
            Kind.SYMBOLIC,
            source.dtype if keeps_dtype else None,
            trail=source.trail,
            is_likely=source.is_likely,
            stands_for=call,
        )
    first = call.first()
    dtype = tensors.dtype_from(call.value({"full": 2, "arange": 3, "eye": 3, "linspace": 5}.get(name, 1), "dtype"))
    shape = None
    if name in ("array", "asarray"):
        shape = tensors.shape_of(first).made_static()
        if is_none(call.value(1, "dtype")):
            given = tensors.dtype_of(first)
            dtype = given if tensors_in(first) else {"int32": "int64", "float32": "float64"}.get(given or "")
    elif name in ("zeros", "ones", "full", "empty"):
        shape = tensors.shape_from(first).made_static()
    elif name in ("arange", "linspace"):
        count = integer(call.value(2, "num") if name == "linspace" else first if len(call.positional) == 1 else None)
        shape = Shape((Dim.of(count) if count else Dim.unknown(True),))
    elif name == "eye" and len(call.positional) == 1:
        shape = Shape((tensors.dim_from(first),) * 2).made_static()
    elif name in tensors.DTYPES:
        dtype, shape = name, tensors.shape_of(first).made_static()
    elif name in ("ceil", "floor") and not tensors_in(first):
        dtype = "float64"
    elif name in _KEEP_SHAPE and type(first) is Tensor and first.kind is Kind.NUMPY:
        dtype, shape = tensors.dtype_from(call.value(None, "dtype")), first.known_shape
    else:
        dtype = tensors.dtype_from(call.value(None, "dtype"))
    return Tensor(Kind.NUMPY, dtype, shape, frame.trail(call.node, "the NumPy array is made there"))


def call_method(frame: Frame, call: Call, array: Tensor) -> Value:
    name = call.method
    if name == "astype":
        return replace(array, dtype=tensors.dtype_from(call.first()), known_shape=array.shape)
    if name == "tolist" and array.rank:
        nest: Value = Python("float") if tensors.is_float(array.dtype) else UNKNOWN
        for _ in range(array.rank):
            nest = frame.run.items("list", None, nest)
        return nest
    if name == "reshape":
        sizes = call.first() if len(call.positional) == 1 else frame.run.items("tuple", call.positional)
        shape = tensors.shape_from(sizes)
        dims = tuple([Dim.unknown(True) if dim.value == -1 else dim for dim in shape.dims])
        return replace(array, known_shape=Shape(dims, shape.tail).made_static())
    if name in _KEEP_DTYPE or name in ("sum", "mean", "std"):
        is_total = name in ("sum", "mean", "std", "max", "min") and not call.arguments
        return Tensor(
            Kind.NUMPY, array.dtype if name in _KEEP_DTYPE else None, SCALAR if is_total else None, array.trail
        )
    return UNKNOWN
