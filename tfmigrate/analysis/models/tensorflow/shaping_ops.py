"""Ops that rearrange, join and split tensors."""

from __future__ import annotations

import math
from functools import reduce

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape, Size, all_static, best_known
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Items, Tensor, Value, constant, integer, is_none
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_axis, last_first, like, listed_axes, operand_of

_MOST_OUTPUTS = 16


@models("tf.reshape", "tf.broadcast_to")
def _reshape(frame: Frame, call: Call, result: Tensor) -> None:
    source, shape = like(result, operand_of(call)), tensors.shape_from(call.value(1, "shape", "newshape"))
    for axis, dim in enumerate(shape.dims):
        if dim.value == -1:
            static = all_static([source.static, *(other.static for other in shape.dims)])
            shape = shape.with_dim(axis, Dim(_remainder(source, shape.without(axis)), static))
    result.known_shape = shape


def _remainder(whole: Shape, part: Shape) -> Size:
    """The size that -1 stands for."""
    left, divisor = [dim.size for dim in whole.dims], 1
    for size in (dim.size for dim in part.dims):
        if size in left and size.value != 0:
            left.remove(size)
        else:
            divisor *= size.value or 0
    unknown, factor = (
        [it for it in left if it.value is None],
        math.prod(it.value for it in left if it.value is not None),
    )
    if whole.tail or part.tail or len(unknown) > 1 or not divisor or factor % divisor:
        return Size.unknown()
    return (unknown[0] if unknown else Size(1)).scaled(factor // divisor)


@models("tf.concat")
def _concat(frame: Frame, call: Call, result: Tensor) -> None:
    parts, axis = call.value(0, "values", "tensors", "xs"), given_axis(call, 1, None)
    result.dtype = tensors.dtype_of(parts)
    if type(parts) is not Items or not parts.items or axis is None:
        return
    shapes = [tensors.shape_of(part) for part in parts.items]
    # The other axes agree, so the shape that says most about them serves for all.
    base = max(shapes, key=lambda shape: (shape.rank is not None, not shape.is_rankless))
    if base.rank is None and parts.items[0] is not UNKNOWN:
        base = next((shape for shape in shapes if shape.dims or shape.static is not None), base)
    for other in range(len(base.dims)):
        base = base.with_dim(other, best_known(shape.dim(other) for shape in (base, *shapes)))
    along = [shape.dim(axis) for shape in shapes]
    result.known_shape = base.with_dim(
        axis, Dim(sum((dim.size for dim in along), Size()), all_static(dim.static for dim in along))
    )
    if all(shape.rank == 1 for shape in shapes) and result.dtype in ("int32", "int64"):
        sizes = [tensors.shape_from(part) for part in parts.items]
        if all(shape.rank is not None for shape in sizes):
            result.content = Shape(tuple(dim for shape in sizes for dim in shape.dims))


@models("tf.stack")
def _stack(frame: Frame, call: Call, result: Tensor) -> None:
    parts, axis = call.value(0, "values", "x"), given_axis(call, 1, 0)
    shape = like(result, parts or UNKNOWN)
    if type(parts) is Items and axis is not None:
        result.known_shape = shape.without(0).inserting(axis, shape.dim(0))
        if shape.rank == 1 and not tensors.is_float(result.dtype):
            result.content = tensors.shape_from(parts)


@models("tf.split", "tf.unstack")
def _pieces(frame: Frame, call: Call, result: Tensor) -> Value:
    source = operand_of(call)
    shape, axis = like(result, source), given_axis(call, 2, 0)
    given = call.value(1, "num_or_size_splits", "num")
    count = len(given.items) if type(given) is Items and given.items else integer(given)
    if call.name == "tf.unstack" and axis is not None:
        if count is None:
            frame.run.facts.note_static_read(shape.dim(axis))
        result.known_shape, count = shape.without(axis), count or shape.dim(axis).value
    elif axis is not None:
        whole = shape.dim(axis).value
        is_even = whole is not None and count and type(given) is not Items
        result.known_shape = shape.with_dim(axis, Dim.of((whole or 0) // (count or 1)) if is_even else Dim.unknown())
    if count is None or not 0 < count <= _MOST_OUTPUTS:
        result.is_readable = None
        return frame.run.items("list", None, result)
    pieces = [replace(result) for _ in range(count)]
    for index, piece in enumerate(pieces):
        size = tensors.shape_from(given).dim(index) if type(given) is Items and axis is not None else None
        if size and size.size.value != -1:
            piece.known_shape = shape.with_dim(axis or 0, Dim(size.size, None))
        if type(source) is Tensor and type(source.content) is Shape and call.name == "tf.unstack":
            piece.content = dim = source.content.dim(index)
            piece.is_readable = dim.static and None
    return frame.run.items("list", pieces)


@models("tf.expand_dims")
def _expand_dims(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axis = like(result, operand_of(call)), given_axis(call, 1, None)
    result.known_shape = None if axis is None else shape.inserting(axis, Dim.of(1))


@models("tf.squeeze")
def _squeeze(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axes = like(result, operand_of(call)), listed_axes(call.value(1, "axis"))
    if axes:
        result.known_shape = reduce(Shape.without, last_first(axes, shape), shape)
    elif is_none(call.value(1, "axis")) and shape.rank is not None and all(dim.value for dim in shape.dims):
        result.known_shape = Shape(tuple(dim for dim in shape.dims if dim.value != 1))


@models("tf.transpose")
def _transpose(frame: Frame, call: Call, result: Tensor) -> None:
    shape, order = like(result, operand_of(call)), call.value(1, "perm", "axes", "pattern")
    if is_none(order) and shape.rank is not None:
        result.known_shape = Shape(shape.dims[::-1])
    elif isinstance(axes := constant(order), list | tuple) and all(type(axis) is int for axis in axes):
        result.known_shape = Shape(tuple(map(shape.dim, axes)))


@models("tf.tile")
def _tile(frame: Frame, call: Call, result: Tensor) -> None:
    shape, multiples = like(result, operand_of(call)), tensors.shape_from(call.value(1, "multiples", "n", "repeats"))
    if shape.rank not in (None, multiples.rank):
        return
    for axis, factor in enumerate(multiples.dims):
        dim = shape.dim(axis)
        size = Size.unknown() if factor.value is None else dim.size.scaled(factor.value)
        shape = shape.with_dim(axis, Dim(size, all_static((dim.static, factor.static))))
    result.known_shape = shape if multiples.rank is not None else None


@models("tf.repeat")
def _repeat(frame: Frame, call: Call, result: Tensor) -> None:
    shape, repeats = like(result, operand_of(call)), call.value(1, "repeats", "rep")
    axis, count = given_axis(call, 2, None), integer(repeats)
    if is_none(call.value(2, "axis")):
        shape, axis = Shape((Dim(_remainder(shape, SCALAR), shape.static),)), 0
    if axis is not None and not shape.is_rankless and shape.rank != 0:
        size = Size.unknown() if count is None else shape.dim(axis).size.scaled(count)
        is_dynamic = tensors.shape_of(repeats).rank == 0 and repeats and tensors.dim_from(repeats).static is False
        static = shape.dim(axis).static if count else False if is_dynamic else None
        result.known_shape = (shape if count else shape.loosened()).with_dim(axis, Dim(size, static))


@models("tf.pad")
def _pad(frame: Frame, call: Call, result: Tensor) -> None:
    shape, paddings = like(result, operand_of(call)), call.value(1, "paddings", "pad_width")
    if (
        type(paddings) is Tensor
        and paddings.producer
        and paddings.producer.name in ("tf.constant", "tf.convert_to_tensor")
    ):
        paddings = operand_of(paddings.producer)
    if type(paddings) is Items and paddings.items and tensors.shape_of(paddings).rank != 1:
        for axis, row in enumerate(paddings.items):
            parts = [shape.dim(axis), *map(tensors.shape_from(row).dim, (0, 1))]
            shape = shape.with_dim(
                axis, Dim(sum((part.size for part in parts), Size()), all_static(part.static for part in parts))
            )
        result.known_shape = shape
