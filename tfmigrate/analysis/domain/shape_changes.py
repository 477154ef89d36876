"""How a loop variable's shape after a round differs from its shape before."""

from __future__ import annotations

from tfmigrate.analysis.domain.shapes import (
    HIGHEST_RANK,
    Broadcast,
    Dim,
    Larger,
    Shape,
    Size,
    alternative_shapes,
    alternatives,
)


def changed_axes(before: Shape, after: Shape) -> list[int]:
    """The axes whose static size a loop's body changes or loses."""
    if after.is_rankless or before.is_rankless:
        return [] if before.is_rankless else list(range(before.rank or 1))
    axes = before.axes_shared_with(after)
    if axes is None and not before.axes_gained_by(after):  # another rank would fail as well
        last = [(before.rank or 0) - 1] if after.tail and after.tail.last else []
        axes = [*range(min(len(after.dims), before.rank or len(after.dims))), *last]

    def differs(old: Dim, new: Dim) -> bool:
        return old.static is not False and (new.static is False or (new.size - old.size).has_one_sign)

    def is_changed(old: Dim, new: Dim) -> bool:
        starts = alternatives(old)
        # An axis that may start empty is there to grow.
        telling = [it for it in starts if it.value == 0] or starts
        return new != old and new not in starts and (differs(old, new) or all(differs(it, new) for it in telling))

    changed = [
        axis
        for axis in axes or ()
        if any(is_changed(before.dim(axis), new) for new in alternatives(after.dim_like(before, axis)))
    ]
    grown = [axis for axis in grown_axes(before, after) if before.dim(axis).static is not False]
    return list(dict.fromkeys(changed + grown))


def grown_axes(before: Shape, after: Shape) -> list[int]:
    """The axes that are larger afterwards, whatever was broadcast with them. The rank is taken to be kept."""
    axes = range(before.rank) if before.rank is not None else range(-1, HIGHEST_RANK)
    return [
        axis
        for axis in axes
        if any((least - before.dim(axis).size).is_positive for least in _lower_bounds(after, before, axis))
    ]


def before_broadcasts(before: Shape, after: Shape) -> Shape:
    """The first shape that had the growth."""
    origin = after.tail.origin if after.tail else None
    operands = origin.operands if type(origin) is Broadcast else ()
    grown = [it for operand in operands for it in alternative_shapes(operand) if grown_axes(before, it)]
    return before_broadcasts(before, grown[0]) if grown else after


def _lower_bounds(shape: Shape, like: Shape, axis: int, depth: int = 4) -> list[Size]:
    size, tail = shape.dim_like(like, axis).size, shape.tail
    if like.axes_shared_with(shape) is not None:
        return _parts(size, depth)
    if not depth or not tail or type(origin := tail.origin) is not Broadcast or tail.offset != len(shape.dims):
        return []  # it may have another rank, and then this is another axis
    return [
        size - Size.unknown(symbol) + least
        for symbol, factor in size.terms
        if factor > 0 and symbol in ((origin, axis), (origin, -1))
        for operand in origin.operands
        for branch in alternative_shapes(operand)
        for least in _lower_bounds(branch, like, axis, depth - 1)
    ]


def _parts(size: Size, depth: int) -> list[Size]:
    """The size, and what it would be with only one operand of a broadcast."""
    return [size] + [
        size - Size.unknown(symbol) + least
        for symbol, factor in size.terms
        if depth and factor > 0 and type(symbol) is Larger
        for operand in symbol.operands
        for least in _parts(operand, depth - 1)
    ]
