"""Ops that pick parts of a tensor."""

from __future__ import annotations

from functools import reduce
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape, Size, all_static, broadcast
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Tensor, Value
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
    axis = given_axis(call, 3, 0)
    tensors.note_axis_use(frame, operand_of(call))
    if axis is not None and indices.rank is not None and not call.argument(4, "batch_dims"):
        result.known_shape = shape.spliced(axis, 1, *indices.dims)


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


@models("tf.unique")
def _unique(frame: Frame, call: Call, result: Tensor) -> Value:
    shape = like(result, operand_of(call))
    result.known_shape, result.may_be_nest = Shape((Dim.unknown(False),)), False
    return _named_pair(frame, y=result, idx=replace(result, dtype="int32", known_shape=shape))


@models("tf.top_k")
def _top_k(frame: Frame, call: Call, result: Tensor) -> Value:
    shape, count = like(result, operand_of(call)), call.value(1, "k")
    result.known_shape = shape.with_dim(-1, Dim.of(1) if count is None else tensors.dim_from(count))
    return _named_pair(frame, values=result, indices=replace(result, dtype="int32"))


def _named_pair(frame: Frame, **fields: Any) -> Value:
    pair = frame.run.items("tuple", list(fields.values()))
    pair.store.update(fields.items())
    return pair


@models("tf.argmax", "tf.argmin")
def _arg_extreme(frame: Frame, call: Call, result: Tensor) -> None:
    axis = given_axis(call, 1, 0)
    result.dtype = given_dtype(call, 2, "int64", "output_type")
    result.known_shape = None if axis is None else tensors.shape_of(operand_of(call)).without(axis)
