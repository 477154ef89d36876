"""The dtypes and shapes of ops' results."""

from __future__ import annotations

from functools import cache, reduce
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.facts import Call
from tfmigrate.analysis.library import tensors
from tfmigrate.analysis.library.handlers import GROUP_MODELS, MODELS, Model, models
from tfmigrate.analysis.shapes import SCALAR, Dim, Shape, Size, all_static, broadcast
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import (
    UNKNOWN,
    Items,
    Kind,
    Python,
    Tensor,
    Value,
    constant,
    integer,
    is_none,
    tensors_in,
)
from tfmigrate.knowledge.tables import names, table

_MOST_OUTPUTS = 16


@cache
def _model_for(name: str) -> Model | None:
    if name in table("ops")["scalar_only"] and name not in MODELS:
        return _decoded
    grouped = (model for group, model in GROUP_MODELS.items() if name in names("ops", group, prefix="tf."))
    return MODELS.get(name) or next(grouped, None)


def describe(frame: Frame, call: Call, name: str, result: Tensor) -> Value:
    model = _model_for(name)
    if model is None:
        result.may_be_nest = True
        return result
    return model(frame, call, result) or result


def _operand(call: Call) -> Value:
    """The tensor that an op works on."""
    return (
        call.value(
            0,
            "x",
            "input",
            "tensor",
            "input_tensor",
            "t",
            "value",
            "values",
            "params",
            "a",
            "images",
            "image",
            "features",
            "logits",
        )
        or call.first()
    )


def _like(result: Tensor, source: Value) -> Shape:
    """Give the result the source's dtype, and return the source's shape."""
    result.dtype = tensors.dtype_of(source)
    return tensors.shape_of(source)


def _dtype(call: Call, position: int | None, default: str | None, *keywords: str) -> str | None:
    given = call.value(position, "dtype", *keywords)
    return default if is_none(given) else tensors.dtype_from(given)


def _axis(call: Call, position: int, default: int | None) -> int | None:
    given = call.value(position, "axis")
    return default if given is None else integer(given)


@models("elementwise", register=GROUP_MODELS)
def _elementwise(frame: Frame, call: Call, result: Tensor) -> None:
    source = _operand(call)
    result.known_shape = _like(result, source)
    if type(source) is Tensor:
        result.batched_by, result.layout = source.batched_by, source.layout
        result.negates = source if call.name == "tf.logical_not" else None
        if call.name in ("tf.identity", "tf.stop_gradient"):
            result.content, result.may_be_nest = source.content, source.may_be_nest


@models("broadcasting", "comparisons", register=GROUP_MODELS)
def _broadcasting(frame: Frame, call: Call, result: Tensor) -> None:
    values = call.values[:2]
    operands = [value for value in values if type(value) is Tensor]
    result.known_shape = reduce(broadcast, map(tensors.shape_of, values), SCALAR)
    result.batched_by = next((operand.batched_by for operand in operands if operand.batched_by), None)
    if call.name.replace("keras.backend", "tf") in names("ops", "comparisons", prefix="tf."):
        result.dtype = "bool"
    elif dtype := next((operand.dtype for operand in operands if operand.dtype and not operand.stands_for), None):
        result.dtype = dtype if tensors.is_float(dtype) or "div" not in call.name else None
    result.is_readable = None if call.name in ("tf.maximum", "tf.minimum") else False


@models("reductions", register=GROUP_MODELS)
def _reduction(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axes = _like(result, _operand(call)), call.value(1, "axis")
    keeps = constant(call.value(2, "keepdims"), "unknown") if call.argument(2, "keepdims") else False
    if call.name == "tf.count_nonzero":
        result.dtype = "int64"
    listed = constant(axes)
    listed = [listed] if type(listed) is int else listed
    if is_none(axes) and keeps is False:
        result.known_shape = SCALAR
    elif isinstance(listed, list | tuple) and keeps != "unknown" and all(type(axis) is int for axis in listed):
        for axis in sorted((axis % shape.rank if shape.rank else axis for axis in listed), reverse=True):
            shape = shape.with_dim(axis, Dim.of(1)) if keeps else shape.without(axis)
        result.known_shape = shape


@models("same_dtype", register=GROUP_MODELS)
def _same_dtype(frame: Frame, call: Call, result: Tensor) -> None:
    _like(result, _operand(call))


@models("single", register=GROUP_MODELS)
def _single(frame: Frame, call: Call, result: Tensor) -> None:
    result.is_readable = None


def _decoded(frame: Frame, call: Call, result: Tensor) -> None:
    entry = table("ops")["scalar_only"][call.name]
    result.dtype = _dtype(call, entry.get("dtype_position"), entry.get("dtype"), "out_type", "output_type")
    result.marks |= {call}
    if "rank" in entry:
        result.known_shape = Shape.of(*[None] * entry["rank"])
    elif call.name == "tf.io.decode_image":
        is_still = (
            constant(call.value(4, "expand_animations"), "unknown") if call.argument(4, "expand_animations") else True
        )
        result.known_shape = {True: Shape.rankless(), False: Shape.of(None, None, None)}.get(is_still)
    elif call.name == "tf.io.parse_tensor":
        result.known_shape = Shape.rankless()
    else:
        result.may_be_nest = True


@models("tf.cast", "tf.saturate_cast", "tf.image.convert_image_dtype", "tf.strings.to_number", "tf.as_string")
def _cast(frame: Frame, call: Call, result: Tensor) -> None:
    source = _operand(call)
    result.known_shape = tensors.shape_of(source)
    result.dtype = "string" if call.name == "tf.as_string" else _dtype(call, 1, "float32", "out_type")
    result.is_readable = None if type(source) is not Tensor else False
    if type(source) is Tensor:
        result.batched_by, result.layout = source.batched_by, source.layout
        if not tensors.is_float(result.dtype):
            result.content = source.content


@models("tf.strings.join")
def _joined(frame: Frame, call: Call, result: Tensor) -> None:
    parts = tensors_in(call.first())
    result.dtype = "string"
    result.batched_by = next((part.batched_by for part in parts if part.batched_by), None)


@models("tf.constant", "tf.convert_to_tensor")
def _constant(frame: Frame, call: Call, result: Tensor) -> None:
    source = _operand(call)
    shape = call.value(2, "shape") if call.name == "tf.constant" else None
    result.known_shape = tensors.shape_of(source) if is_none(shape) else tensors.shape_from(shape)
    result.dtype = _dtype(call, 1, tensors.dtype_of(source))
    if result.kind is Kind.SYMBOLIC and not any(tensor.kind is Kind.SYMBOLIC for tensor in tensors_in(*call.values)):
        result.is_readable = True if call.name == "tf.constant" else None
        result.known_shape = result.shape.made_static() if call.name == "tf.constant" else result.known_shape
    if type(source) is Tensor:
        result.content, result.batched_by = source.content, source.batched_by
    elif result.dtype in ("int32", "int64") and is_none(shape) and result.rank in (0, 1):
        result.content = tensors.shape_from(source) if result.rank else tensors.dim_from(source)


@models("tf.shape")
def _shape(frame: Frame, call: Call, result: Tensor) -> None:
    tensors.note_axis_use(frame, _operand(call))
    result.content = shape = tensors.shape_of(_operand(call))
    result.dtype = _dtype(call, 1, "int32", "out_type")
    result.known_shape = Shape((Dim.unknown(True) if shape.rank is None else Dim.of(shape.rank),))
    result.marks = frozenset(mark for mark in result.marks if type(mark) is not str)


@models("tf.size", "tf.rank")
def _size(frame: Frame, call: Call, result: Tensor) -> None:
    shape = tensors.shape_of(_operand(call))
    result.dtype, result.known_shape = _dtype(call, None, "int32", "out_type"), SCALAR
    result.is_readable = shape.static if call.name == "tf.size" else not shape.is_rankless
    result.content = shape.dim(0) if call.name == "tf.size" and shape.rank == 1 else Dim.unknown(result.is_readable)


@models("keras.backend.ndim", "keras.backend.dtype")
def _python_answer(frame: Frame, call: Call, result: Tensor) -> Value:
    return Python("int" if call.name.endswith("ndim") else "str")


@models("tf.zeros", "tf.ones", "tf.random.normal", "tf.random.uniform", "tf.random.truncated_normal")
def _filled(frame: Frame, call: Call, result: Tensor) -> None:
    result.known_shape = tensors.shape_from(call.value(0, "shape"))
    result.dtype = _dtype(call, 3 if "random" in call.name else 1, "float32")


@models("tf.fill")
def _fill(frame: Frame, call: Call, result: Tensor) -> None:
    result.known_shape = tensors.shape_from(call.value(0, "dims"))
    result.dtype = tensors.dtype_of(call.value(1, "value"))


@models("tf.zeros_like", "tf.ones_like")
def _filled_like(frame: Frame, call: Call, result: Tensor) -> None:
    result.known_shape = _like(result, _operand(call))
    result.dtype = _dtype(call, 1, result.dtype)


@models("tf.range")
def _range(frame: Frame, call: Call, result: Tensor) -> None:
    bounds = [tensors.dim_from(value) for value in call.positional[:3]]
    size = bounds[0].size if len(call.arguments) == len(bounds) == 1 else Size.unknown()
    size = bounds[1].size - bounds[0].size if len(call.arguments) == len(bounds) == 2 else size
    result.known_shape = Shape((Dim(size, all_static([bound.static for bound in bounds] or [None])),))
    dtypes = {tensors.dtype_of(value) for value in call.positional[:3]}
    result.dtype = _dtype(call, 3, "int32" if dtypes <= {"int32", None} else None)


@models("tf.reshape", "tf.broadcast_to")
def _reshape(frame: Frame, call: Call, result: Tensor) -> None:
    source, shape = _like(result, _operand(call)), tensors.shape_from(call.value(1, "shape"))
    for axis, dim in enumerate(shape.dims):
        if dim.value == -1:
            only = source.dim(0) if source.rank == shape.rank == 1 else None
            is_one = source.rank == 0 and shape.rank == 1
            static = all_static([source.static, *(other.static for other in shape.dims)])
            shape = shape.with_dim(axis, only or (Dim.of(1) if is_one else Dim.unknown(static)))
    result.known_shape = shape


@models("tf.ensure_shape")
def _ensure_shape(frame: Frame, call: Call, result: Tensor) -> None:
    _elementwise(frame, call, result)
    result.known_shape = tensors.with_shape(result, tensors.shape_from(call.value(1, "shape"))).known_shape


@models("tf.concat", "keras.backend.concatenate")
def _concat(frame: Frame, call: Call, result: Tensor) -> None:
    parts, axis = call.value(0, "values", "tensors"), _axis(call, 1, -1)
    result.dtype = tensors.dtype_of(parts)
    if type(parts) is not Items or not parts.items or axis is None:
        return
    shapes = [tensors.shape_of(part) for part in parts.items]
    # The other axes agree, so the shape that says most about them serves for all.
    base = max(shapes, key=lambda shape: (shape.rank is not None, not shape.is_rankless))
    if base.rank is None and parts.items[0] is not UNKNOWN:
        base = next((shape for shape in shapes if shape.dims or shape.static is not None), base)
    for other in range(len(base.dims)):
        base = base.with_dim(other, max((shape.dim(other) for shape in (base, *shapes)), key=_informativeness))
    along = [shape.dim(axis) for shape in shapes]
    result.known_shape = base.with_dim(
        axis, Dim(sum((dim.size for dim in along), Size()), all_static(dim.static for dim in along))
    )
    if all(shape.rank == 1 for shape in shapes) and result.dtype in ("int32", "int64"):
        sizes = [tensors.shape_from(part) for part in parts.items]
        if all(shape.rank is not None for shape in sizes):
            result.content = Shape(tuple(dim for shape in sizes for dim in shape.dims))


def _informativeness(dim: Dim) -> int:
    return {True: 2, None: 1, False: 0}[dim.static]


@models("tf.stack")
def _stack(frame: Frame, call: Call, result: Tensor) -> None:
    parts, axis = call.value(0, "values", "x"), _axis(call, 1, 0)
    shape = _like(result, parts or UNKNOWN)
    if type(parts) is Items and axis is not None:
        result.known_shape = shape.without(0).inserting(axis, shape.dim(0))
        if shape.rank == 1 and not tensors.is_float(result.dtype):
            result.content = tensors.shape_from(parts)


@models("tf.split", "tf.unstack")
def _pieces(frame: Frame, call: Call, result: Tensor) -> Value:
    source = _operand(call)
    shape, axis = _like(result, source), _axis(call, 2, 0)
    given = call.value(1, "num_or_size_splits", "num")
    count = len(given.items) if type(given) is Items and given.items else integer(given)
    if call.name == "tf.unstack" and axis is not None:
        if count is None:
            frame.run.facts.note_static_read(shape.dim(axis))
        result.known_shape, count = shape.without(axis), count or shape.dim(axis).value
    elif axis is not None:
        result.known_shape = shape.with_dim(axis, Dim.unknown())
    if count is None or not 0 < count <= _MOST_OUTPUTS:
        result.is_readable = None
        return frame.run.items("list", None, result)
    pieces = [replace(result) for _ in range(count)]
    for index, piece in enumerate(pieces):
        if type(source) is Tensor and type(source.content) is Shape and call.name == "tf.unstack":
            piece.content = dim = source.content.dim(index)
            piece.is_readable = dim.static and None
    return frame.run.items("list", pieces)


@models("tf.expand_dims")
def _expand_dims(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axis = _like(result, _operand(call)), _axis(call, 1, None)
    result.known_shape = None if axis is None else shape.inserting(axis, Dim.of(1))


@models("tf.squeeze")
def _squeeze(frame: Frame, call: Call, result: Tensor) -> None:
    shape, axis = _like(result, _operand(call)), _axis(call, 1, None)
    if axis is not None:
        result.known_shape = shape.without(axis)
    elif is_none(call.value(1, "axis")) and shape.rank is not None and all(dim.value for dim in shape.dims):
        result.known_shape = Shape(tuple(dim for dim in shape.dims if dim.value != 1))


@models("tf.transpose")
def _transpose(frame: Frame, call: Call, result: Tensor) -> None:
    shape, order = _like(result, _operand(call)), call.value(1, "perm")
    if is_none(order) and shape.rank is not None:
        result.known_shape = Shape(shape.dims[::-1])
    elif isinstance(axes := constant(order), list | tuple) and all(type(axis) is int for axis in axes):
        result.known_shape = Shape(tuple(map(shape.dim, axes)))


@models("tf.tile")
def _tile(frame: Frame, call: Call, result: Tensor) -> None:
    shape, multiples = _like(result, _operand(call)), tensors.shape_from(call.value(1, "multiples", "n"))
    for axis, factor in enumerate(multiples.dims):
        dim = shape.dim(axis)
        size = Size.unknown() if factor.value is None else dim.size.scaled(factor.value)
        shape = shape.with_dim(axis, Dim(size, all_static((dim.static, factor.static))))
    result.known_shape = shape if multiples.rank is not None else None


@models("tf.pad")
def _pad(frame: Frame, call: Call, result: Tensor) -> None:
    shape, paddings = _like(result, _operand(call)), call.value(1, "paddings")
    if (
        type(paddings) is Tensor
        and paddings.producer
        and paddings.producer.name in ("tf.constant", "tf.convert_to_tensor")
    ):
        paddings = _operand(paddings.producer)
    if type(paddings) is Items and paddings.items:
        for axis, row in enumerate(paddings.items):
            parts = [shape.dim(axis), *map(tensors.shape_from(row).dim, (0, 1))]
            shape = shape.with_dim(
                axis, Dim(sum((part.size for part in parts), Size()), all_static(part.static for part in parts))
            )
        result.known_shape = shape


@models("tf.slice")
def _slice(frame: Frame, call: Call, result: Tensor) -> None:
    shape = _like(result, _operand(call))
    begin, sizes = tensors.shape_from(call.value(1, "begin")), tensors.shape_from(call.value(2, "size"))
    for axis, size in enumerate(sizes.dims):
        whole, skipped = shape.dim(axis), begin.dim(axis)
        rest = Dim(whole.size - skipped.size, all_static((whole.static, skipped.static)))
        shape = shape.with_dim(axis, rest if size.value == -1 else size)
    result.known_shape = shape if sizes.rank is not None else None


@models("tf.boolean_mask")
def _boolean_mask(frame: Frame, call: Call, result: Tensor) -> None:
    shape, mask, axis = _like(result, _operand(call)), call.value(1, "mask"), _axis(call, 2, 0)
    if type(mask) is Tensor and mask.rank in (1, None) and axis is not None:
        kept = shape.dim(axis).size - Size.unknown(mask.negates) if mask.negates else Size.unknown(mask)
        result.known_shape = shape.with_dim(axis, Dim(kept, False))


@models("tf.gather")
def _gather(frame: Frame, call: Call, result: Tensor) -> None:
    shape, indices = _like(result, _operand(call)), tensors.shape_of(call.value(1, "indices"))
    axis = _axis(call, 3, 0)
    tensors.note_axis_use(frame, _operand(call))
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
    shape = _like(result, _operand(call))
    result.known_shape, result.may_be_nest = Shape((Dim.unknown(False),)), False
    return _named_pair(frame, y=result, idx=replace(result, dtype="int32", known_shape=shape))


@models("tf.top_k")
def _top_k(frame: Frame, call: Call, result: Tensor) -> Value:
    shape, count = _like(result, _operand(call)), call.value(1, "k")
    result.known_shape = shape.with_dim(-1, Dim.of(1) if count is None else tensors.dim_from(count))
    return _named_pair(frame, values=result, indices=replace(result, dtype="int32"))


def _named_pair(frame: Frame, **fields: Any) -> Value:
    pair = frame.run.items("tuple", list(fields.values()))
    pair.store.update(fields.items())
    return pair


@models("tf.argmax", "tf.argmin")
def _arg_extreme(frame: Frame, call: Call, result: Tensor) -> None:
    axis = _axis(call, 1, 0)
    result.dtype = _dtype(call, 2, "int64", "output_type")
    result.known_shape = None if axis is None else tensors.shape_of(_operand(call)).without(axis)


@models("tf.matmul")
def _matmul(frame: Frame, call: Call, result: Tensor) -> None:
    left, right = _like(result, _operand(call)), tensors.shape_of(call.value(1, "b"))
    if len(call.arguments) == 2:
        result.known_shape = product_shape(left, right)


def product_shape(left: Shape, right: Shape) -> Shape | None:
    return left.with_dim(-1, right.dim(-1)) if right.rank == 2 and left.rank not in (0, 1) else None


@models("tf.image.resize")
def _resize(frame: Frame, call: Call, result: Tensor) -> None:
    shape, size = tensors.shape_of(_operand(call)), tensors.shape_from(call.value(1, "size"))
    if shape.is_rankless:
        frame.run.facts.note_static_read(shape.dim(0))
    result.dtype = "float32" if len(call.arguments) == 2 else None
    if shape.rank in (3, 4) and not call.argument(3, "preserve_aspect_ratio"):
        result.known_shape = shape.with_dim(-3, size.dim(0)).with_dim(-2, size.dim(1))


@models(*[f"tf.nn.{kind}_pool{rank}" for kind in ("avg", "max") for rank in ("", "1d", "2d", "3d")])
def _pool(frame: Frame, call: Call, result: Tensor) -> None:
    shape, window, stride = (
        _like(result, _operand(call)),
        integer(call.value(1, "ksize")),
        integer(call.value(2, "strides")),
    )
    padding = constant(call.value(3, "padding"))
    if shape.rank and window and stride and padding in ("SAME", "VALID") and len(call.arguments) == 4:
        for axis, dim in enumerate(shape.dims[1:-1], 1):
            reach = dim.value and dim.value - (window - 1) * (padding == "VALID")
            shape = shape.with_dim(axis, Dim.of(-(-reach // stride)) if reach else Dim.unknown(dim.static))
        result.known_shape = shape
