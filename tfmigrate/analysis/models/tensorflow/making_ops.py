"""Ops that make a tensor, or measure one."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape, Size, all_static
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Kind, Python, Tensor, Value, is_none, tensors_in
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_dtype, like, operand_of


@models("tf.constant", "tf.convert_to_tensor")
def _constant(frame: Frame, call: Call, result: Tensor) -> None:
    source = operand_of(call)
    shape = call.value(2, "shape") if call.name == "tf.constant" else None
    result.known_shape = tensors.shape_of(source) if is_none(shape) else tensors.shape_from(shape)
    result.dtype = given_dtype(call, 1, tensors.dtype_of(source))
    if result.kind is Kind.SYMBOLIC and not any(tensor.kind is Kind.SYMBOLIC for tensor in tensors_in(*call.values)):
        result.is_readable = True if call.name == "tf.constant" else None
        result.known_shape = result.shape.made_static() if call.name == "tf.constant" else result.known_shape
    if type(source) is Tensor:
        result.content, result.batched_by = source.content, source.batched_by
    elif result.dtype in ("int32", "int64") and is_none(shape) and result.rank in (0, 1):
        result.content = tensors.shape_from(source) if result.rank else tensors.dim_from(source)


@models("tf.shape")
def _shape(frame: Frame, call: Call, result: Tensor) -> None:
    tensors.note_axis_use(frame, operand_of(call))
    result.content = shape = tensors.shape_of(operand_of(call))
    result.dtype = given_dtype(call, 1, "int32", "out_type")
    result.known_shape = Shape((Dim.unknown(True) if shape.rank is None else Dim.of(shape.rank),))
    result.marks = frozenset(mark for mark in result.marks if type(mark) is not str)


@models("tf.size", "tf.rank")
def _size(frame: Frame, call: Call, result: Tensor) -> None:
    shape = tensors.shape_of(operand_of(call))
    result.dtype, result.known_shape = given_dtype(call, None, "int32", "out_type"), SCALAR
    result.is_readable = shape.static if call.name == "tf.size" else not shape.is_rankless
    result.content = shape.dim(0) if call.name == "tf.size" and shape.rank == 1 else Dim.unknown(result.is_readable)


@models("keras.backend.ndim", "keras.backend.dtype")
def _python_answer(frame: Frame, call: Call, result: Tensor) -> Value:
    return Python("int" if call.name.endswith("ndim") else "str")


@models("tf.zeros_like", "tf.ones_like")
def _filled_like(frame: Frame, call: Call, result: Tensor) -> None:
    result.known_shape = like(result, operand_of(call))
    result.dtype = given_dtype(call, 1, result.dtype)


@models("tf.range")
def _range(frame: Frame, call: Call, result: Tensor) -> None:
    given = [call.value(position, name) for position, name in enumerate(("start", "limit", "delta"))]
    values = [value for value in given if value and not is_none(value)]
    bounds = list(map(tensors.dim_from, values))
    size = bounds[0].size if len(bounds) == 1 and given[0] else Size.unknown()
    size = bounds[1].size - bounds[0].size if len(bounds) == 2 and given[1] else size
    dtypes = set(map(tensors.dtype_of, values))
    is_counted = "float32" not in dtypes and (size.value is None or size.value >= 0)
    static = all_static([bound.static for bound in bounds] or [None])
    result.known_shape = Shape((Dim(size if is_counted else Size.unknown(), static),))
    result.dtype = given_dtype(call, 3, "int32" if dtypes <= {"int32", None} else None)
