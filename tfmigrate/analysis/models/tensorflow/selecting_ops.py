"""Ops that pick parts of a tensor."""

from __future__ import annotations

from functools import reduce

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape, Size, all_static, broadcast
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Const, Tensor, integer, is_none
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_axis, given_dtype, like, operand_of


@models("tf.slice")
def _slice(frame: Frame, call: Call, result: Tensor) -> None:
    shape = like(result, operand_of(call))
    begin, sizes = tensors.shape_from(call.value(1, "begin")), tensors.shape_from(call.value(2, "size"))
    for axis, size in enumerate(sizes.dims):
        whole, skipped = shape.dim(axis), begin.dim(axis)
        rest = Dim(whole.size - skipped.size, all_static((whole.static, skipped.static)))
        shape = shape.with_dim(axis, rest if size.value == -1 else size)
    result.known_shape = shape if sizes.rank is not None else None


@models("tf.boolean_mask")
def _boolean_mask(frame: Frame, call: Call, result: Tensor) -> None:
    shape, mask, axis = like(result, operand_of(call)), call.value(1, "mask"), given_axis(call, 2, 0)
    if type(mask) is Tensor and mask.rank in (1, None) and axis is not None:
        kept = shape.dim(axis).size - Size.unknown(mask.negates) if mask.negates else Size.unknown(mask)
        result.known_shape = shape.with_dim(axis, Dim(kept, False))


@models("tf.gather")
def _gather(frame: Frame, call: Call, result: Tensor) -> None:
    shape, indices = like(result, operand_of(call)), tensors.shape_of(call.value(1, "indices"))
    shared = integer(call.value(4, "batch_dims") or Const(0))
    axis = shared if is_none(call.value(3, "axis")) else given_axis(call, 3, None)
    tensors.note_axis_use(frame, operand_of(call))
    if axis is not None and shared is not None and shared >= 0 and indices.rank is not None:
        gathered = shape.spliced(axis, 1, *indices.dims[shared:])
        result.known_shape = gathered.loosened() if shared else gathered
    elif axis == shared == 0 and not indices.is_rankless:
        result.known_shape = Shape(indices.dims, Shape.unknown().tail)


@models("tf.gather_nd")
def _gather_nd(frame: Frame, call: Call, result: Tensor) -> None:
    shape, indices = like(result, operand_of(call)), tensors.shape_of(call.value(1, "indices"))
    shared, depth = integer(call.value(2, "batch_dims") or Const(0)), indices.dim(-1).value
    if shared is not None and depth is not None and indices.rank and not shape.is_rankless:
        gathered = shape.spliced(0, shared + depth, *indices.dims[:-1])
        result.known_shape = gathered.loosened() if shared else gathered


@models("tf.where")
def _where(frame: Frame, call: Call, result: Tensor) -> None:
    chosen = call.value(1, "x")
    if chosen is None:
        rank = tensors.shape_of(call.first()).rank
        result.dtype, result.known_shape = (
            "int64",
            Shape((Dim.unknown(False), Dim.of(rank) if rank else Dim.unknown(True))),
        )
        return
    other = call.value(2, "y")
    result.dtype = tensors.dtype_of(chosen if type(chosen) is Tensor else other)
    result.known_shape = reduce(broadcast, map(tensors.shape_of, (chosen, other, call.value(0, "condition"))))


@models("tf.argmax", "tf.argmin")
def _arg_extreme(frame: Frame, call: Call, result: Tensor) -> None:
    axis = given_axis(call, 1, 0)
    result.dtype = given_dtype(call, 2, "int64", "output_type")
    result.known_shape = None if axis is None else tensors.shape_of(operand_of(call)).without(axis)
