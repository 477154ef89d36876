"""The shape of `tensor[...]`.

A slice's length is the difference of its bounds, so `x[:a]`, `x[a:b]` and `x[b:]` add up to the length of `x`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfmigrate.analysis.domain import keras_state, nests, tensors
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape, Size, all_static
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    Const,
    Kind,
    Python,
    Symbol,
    Tensor,
    Value,
    constant,
    integer,
    is_none,
    tensors_in,
)


class Bounds(NamedTuple):
    """A slice."""

    lower: Value
    upper: Value
    step: Value

    def known(self) -> slice | None:
        if all(is_none(part) or integer(part) is not None for part in self) and integer(self.step) != 0:
            return slice(*map(integer, self))
        return None


Index = Value | Bounds


def parts_of(indices: Sequence[Index]) -> list[Value]:
    """Every index and slice bound."""
    return [part for index in indices for part in (index if isinstance(index, Bounds) else (index,))]


def index_tensor(frame: Frame, base: Tensor, indices: Sequence[Index]) -> Tensor:
    result = tensors.derived(frame, tensors.dominant([base, *tensors_in(*parts_of(indices))]), is_op=False)
    result.marks = keras_state.unmasked(base.marks)
    first = indices[0]
    if base.may_be_nest and len(indices) == 1:
        result.may_be_nest = True
        if not isinstance(first, tuple) and type(constant(first)) is str:
            result.batched_by = base.batched_by
            result.known_shape = nests.member(base, constant(first)).known_shape
            if base.batched_by:
                result.known_shape = result.shape.with_dim(0, base.shape.dim(0))
        return result
    if not _is_ellipsis(first) and not _is_new_axis(first):
        tensors.note_axis_use(frame, base)
    result.dtype, result.stands_for = base.dtype, base.stands_for
    result.known_shape = _indexed_shape(tensors.shape_of(base), indices)
    if isinstance(first, tuple) or _is_ellipsis(first):
        result.batched_by = base.batched_by
    if type(base.content) is Shape and len(indices) == 1:
        _carry_sizes(result, base.content, first)
    return result


def _carry_sizes(result: Tensor, sizes: Shape, index: Index) -> None:
    if isinstance(index, tuple):
        result.content = sliced_shape(sizes, index)
        return
    axis = integer(index)
    result.content = dim = Dim.unknown(sizes.static or None) if axis is None else sizes.dim(axis)
    result.known_shape = SCALAR
    result.is_readable = dim.static if result.kind is Kind.SYMBOLIC else None


def _is_ellipsis(index: Index) -> bool:
    return type(index) is Const and index.value is ...


def _is_new_axis(index: Index) -> bool:
    return (type(index) is Const and index.value is None) or (type(index) is Symbol and index.name.endswith(".newaxis"))


def _indexed_shape(shape: Shape, indices: Sequence[Index]) -> Shape:
    axis = 0
    for position, index in enumerate(indices):
        if isinstance(index, tuple):
            shape = shape.with_dim(axis, _sliced(shape.dim(axis), index))
            axis += 1
        elif _is_new_axis(index):
            shape = shape.inserting(axis, Dim.of(1))
            axis += 1
        elif _is_ellipsis(index):
            remaining = sum(not _is_new_axis(later) for later in indices[position + 1 :])
            axis = -max(remaining, 1) if shape.rank is None else shape.rank - remaining
        elif _is_position(index):
            shape = shape.without(axis)
        elif (
            type(index) is Tensor
            and index.kind is Kind.NUMPY
            and index.dtype == "int64"
            and index.rank == 1 == len(indices)
        ):
            shape = shape.with_dim(axis, index.shape.dim(0))
        else:
            return Shape.unknown()
    return shape


def _is_position(index: Value) -> bool:
    if type(index) is Tensor:
        return index.rank == 0 or (index.rank is None and index.dtype != "bool" and index.kind is Kind.SYMBOLIC)
    return integer(index) is not None or type(index) is Python


def _sliced(dim: Dim, bounds: Bounds) -> Dim:
    known = bounds.known()
    if known and dim.value is not None:
        return Dim.of(len(range(dim.value)[known]))
    if is_none(bounds.lower) and is_none(bounds.upper) and constant(bounds.step, 0) in (None, 1, -1):
        return dim
    given = [tensors.dim_from(bound) for bound in bounds if not is_none(bound)]
    static = all_static([dim.static, *(bound.static for bound in given)])
    if not is_none(bounds.step):
        return Dim.unknown(static)
    return Dim(_offset(dim, bounds.upper, dim.size) - _offset(dim, bounds.lower, Size()), static)


def _offset(dim: Dim, bound: Value, default: Size) -> Size:
    if is_none(bound):
        return default
    size = tensors.dim_from(bound).size
    counts_from_end = size.scaled(-1).is_positive
    return dim.size + size if counts_from_end else size


def sliced_shape(shape: Shape, bounds: Bounds) -> Shape:
    known = bounds.known()
    if known and shape.rank is not None:
        return Shape(shape.dims[known])
    if known and known.step is None and 0 <= (lower := known.start or 0) < 8:
        if known.stop is None:
            return shape.spliced(0, lower)
        if 0 <= known.stop < 8:
            return Shape(tuple([shape.dim(axis) for axis in range(lower, known.stop)]))
    return Shape.unknown()
