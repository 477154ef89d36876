"""Ops whose results `knowledge/op_shapes.toml` describes."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape, Tail, best_known, broadcast
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Record, Tensor, Value, is_none
from tfmigrate.knowledge.op_shapes import Signature

_Bindings = dict[str, Shape]
"""What each letter and run stands for. A letter's shape has one axis."""


def describe(signature: Signature, frame: Frame, call: Call, result: Tensor) -> Value:
    bound: _Bindings = {}
    dtypes: dict[str, str | None] = {"_": None}
    unlisted = sum(it.keyword != "name" for it in call.arguments) + call.is_open
    fits = True
    for position, (name, kind, axes) in enumerate(signature.parameters):
        value = call.value(position if position < signature.positional else None, name)
        unlisted -= value is not None
        if kind == "dtype":
            dtypes[name] = (None if call.is_open else axes[0]) if is_none(value) else tensors.dtype_from(value)
        elif kind == "tensor":
            dtypes[name] = tensors.dtype_of(value)
            fits &= _bind(bound, axes, tensors.shape_of(value))
            if type(value) is Tensor and value.layout == "ragged" and signature.results[0].layout == "dense":
                result.layout = "ragged"
        elif value and not is_none(value) and kind != "other":
            fits &= _bind(
                bound, axes, tensors.shape_from(value) if kind == "sizes" else Shape((tensors.dim_from(value),))
            )
    made = []
    for field, layout, dtype, axes in signature.results:
        one = replace(result, dtype=dtypes.get(dtype, None if unlisted else dtype))
        one.known_shape = _shape(bound, axes) if fits and not unlisted else None
        if layout != "dense":
            one.layout = layout  # type: ignore[assignment]
            tensors.note_sparse_rank(frame, call.node, one)
        made.append((field, one))
    if made[0][0]:
        return frame.run.named_tuple(Record(tuple(dict(made))), dict(made))
    return made[0][1] if len(made) == 1 else frame.run.items("tuple", [one for _, one in made])


def _bind(bound: _Bindings, pattern: Sequence[str], shape: Shape) -> bool:
    """Returns whether the shape may fit."""
    run = next((index for index, name in enumerate(pattern) if name[0] == "*"), None)
    rank, after = shape.rank, 0 if run is None else len(pattern) - run - 1
    if shape.is_rankless or rank is not None and (rank != len(pattern) if run is None else rank < len(pattern) - 1):
        return False
    for index, name in enumerate(pattern):
        if index != run:
            dim = shape.dim(index if run is None or index < run else index - len(pattern))
            bound[name] = Shape((best_known([*bound.get(name, Shape(())).dims, dim]),))
            continue
        if rank is not None:
            axes = Shape(shape.dims[index : rank - after])
        else:
            axes = Shape.unknown() if after else shape.spliced(0, index)
        bound[name] = broadcast(bound[name], axes) if name in bound else axes
    return True


def _shape(bound: _Bindings, pattern: Sequence[str]) -> Shape:
    parts = [_axes(bound, name) for name in pattern]
    dims: tuple[Dim, ...] = ()
    for part in parts:
        dims += part.dims
        if part.tail:
            last = parts[-1].dims[-1] if parts[-1].rank else None
            return Shape(dims, part.tail if part is parts[-1] else Tail(object(), 0, None, last))
    return Shape(dims)


def _axes(bound: _Bindings, name: str) -> Shape:
    if name.isdigit() or name == "?":
        return Shape.of(None if name == "?" else int(name))
    found = bound.get(name.removeprefix("~")) or (Shape.unknown() if "*" in name else Shape((Dim.unknown(),)))
    return found.loosened() if name[0] == "~" else found
