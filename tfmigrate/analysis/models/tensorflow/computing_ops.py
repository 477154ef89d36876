"""Ops that compute: by element, along axes, or over windows."""

from __future__ import annotations

from functools import reduce

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape, broadcast
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import FALSE, Items, Tensor, Value, constant, is_none, tensors_in
from tfmigrate.analysis.models.handlers import Model, models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_dtype, last_first, like, listed_axes, operand_of
from tfmigrate.knowledge import tables
from tfmigrate.knowledge.ops import modelled_as


def model_of_group(name: str) -> Model | None:
    ops = tables.ops()
    groups: list[tuple[frozenset[str], Model]] = [
        (ops.elementwise, _elementwise),
        (ops.broadcasting | ops.comparisons, _broadcasting),
        (ops.reductions, _reduction),
        (ops.same_dtype, _same_dtype),
        (ops.single, _single),
    ]
    return next((model for names, model in groups if name in names), None)


def _elementwise(frame: Frame, call: Call, result: Tensor) -> None:
    source = operand_of(call)
    result.known_shape = like(result, source)
    if type(source) is Tensor:
        result.batched_by, result.layout = source.batched_by, source.layout
        result.negates = source if call.name == "tf.logical_not" else None
        if call.name in ("tf.identity", "tf.stop_gradient"):
            result.content, result.may_be_nest = source.content, source.may_be_nest


def _broadcasting(frame: Frame, call: Call, result: Tensor) -> None:
    values = [it.value for it in call.arguments if it.keyword != "name"][:2]
    operands = [value for value in values if type(value) is Tensor]
    result.known_shape = reduce(broadcast, map(tensors.shape_of, values), SCALAR)
    result.batched_by = next((operand.batched_by for operand in operands if operand.batched_by), None)
    result.layout = "ragged" if any(operand.layout == "ragged" for operand in operands) else "dense"
    if modelled_as(call.name) in tables.ops().comparisons:
        result.dtype = "bool"
    elif dtype := next((operand.dtype for operand in operands if operand.dtype and not operand.stands_for), None):
        result.dtype = dtype if tensors.is_float(dtype) or "div" not in call.name else None
    result.is_readable = None if call.name in ("tf.maximum", "tf.minimum") else False


def _reduction(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axes = like(result, operand_of(call)), call.value(1, "axis")
    keeps = constant(call.value(2, "keepdims"), "unknown") if call.argument(2, "keepdims") else False
    if call.name == "tf.count_nonzero":
        result.dtype = "int64"
    listed = listed_axes(axes)
    if is_none(axes) and keeps is False:
        result.known_shape = SCALAR
    elif is_none(axes) and keeps is True and shape.rank is not None:
        result.known_shape = Shape.of(*[1] * shape.rank)
    elif listed is not None and keeps != "unknown":
        for axis in last_first(listed, shape):
            shape = shape.with_dim(axis, Dim.of(1)) if keeps else shape.without(axis)
        result.known_shape = shape


@models("tf.nn.moments")
def _moments(frame: Frame, call: Call, result: Tensor) -> Value:
    shape, listed = like(result, operand_of(call)), listed_axes(call.value(1, "axes"))
    keeps = constant(call.value(3, "keepdims") or FALSE)
    if listed and keeps is not None and shape.rank:
        for axis in last_first(listed, shape):
            shape = shape.with_dim(axis, Dim.of(1)) if keeps else shape.without(axis)
        result.known_shape = shape
    return frame.run.items("tuple", [result, replace(result)])


@models("tf.add_n")
def _add_n(frame: Frame, call: Call, result: Tensor) -> None:
    result.known_shape = like(result, call.first()).without(0).loosened()


def _same_dtype(frame: Frame, call: Call, result: Tensor) -> None:
    like(result, operand_of(call))


def _single(frame: Frame, call: Call, result: Tensor) -> None:
    result.is_readable = None


@models("tf.cast", "tf.saturate_cast", "tf.image.convert_image_dtype", "tf.strings.to_number", "tf.as_string")
def _cast(frame: Frame, call: Call, result: Tensor) -> None:
    source = operand_of(call)
    result.known_shape = tensors.shape_of(source)
    result.dtype = "string" if call.name == "tf.as_string" else given_dtype(call, 1, "float32", "out_type")
    result.is_readable = None if type(source) is not Tensor else False
    if type(source) is Tensor:
        result.batched_by, result.layout = source.batched_by, source.layout
        if not tensors.is_float(result.dtype):
            result.content = source.content


@models("tf.strings.join")
def _joined(frame: Frame, call: Call, result: Tensor) -> None:
    parts = tensors_in(call.first())
    result.dtype = "string"
    if type(listed := call.first()) is Items and listed.items:
        result.known_shape = reduce(broadcast, map(tensors.shape_of, listed.items)).loosened()
    result.batched_by = next((part.batched_by for part in parts if part.batched_by), None)


@models("tf.ensure_shape")
def _ensure_shape(frame: Frame, call: Call, result: Tensor) -> None:
    _elementwise(frame, call, result)
    result.known_shape = tensors.with_shape(result, tensors.shape_from(call.value(1, "shape"))).known_shape


@models("tf.image.resize")
def _resize(frame: Frame, call: Call, result: Tensor) -> None:
    shape, size = tensors.shape_of(operand_of(call)), tensors.shape_from(call.value(1, "size"))
    if shape.is_rankless:
        frame.run.facts.note_static_read(shape.dim(0))
    result.dtype = "float32" if len(call.arguments) == 2 else None
    if shape.rank in (3, 4) and not call.argument(3, "preserve_aspect_ratio"):
        result.known_shape = shape.with_dim(-3, size.dim(0)).with_dim(-2, size.dim(1))
