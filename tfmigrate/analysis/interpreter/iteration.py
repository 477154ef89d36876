"""What iterating over a value gives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import PythonUse, Use
from tfmigrate.analysis.domain.lattice import element_of, join, join_all, map_leaves
from tfmigrate.analysis.domain.shapes import SCALAR, Dim
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    CONTENTS,
    UNKNOWN,
    Const,
    Contents,
    Dataset,
    Either,
    Items,
    Kind,
    Range,
    StaticShape,
    Table,
    Tensor,
    Unknown,
    Value,
    options,
    worked_out,
)
from tfmigrate.syntax import nodes

LONGEST_UNROLLED = 4
LONGEST_KEPT = 64


def few(items: Sequence[Value] | None) -> Sequence[Value] | None:
    """The items, if a loop over them is worth following one by one."""
    return items if items and len(items) <= LONGEST_UNROLLED else None


def contents_of(
    frame: Frame, value: Value, node: nodes.Node | None = None, how: Use = "unpack", count: int | None = None
) -> Contents:
    run = frame.run
    if type(value) is Items:
        return value.contents
    if type(value) is Unknown:
        return Contents(None, _part_of(frame, value))
    if type(value) is Tensor:
        if node and (value.kind is Kind.SYMBOLIC or (value.kind is Kind.KERAS and not value.may_be_nest)):
            run.facts.add(PythonUse(frame, frame.context, frame.statement, run.entry, node, value, how, count))
        return Contents(None, tensors.row_of(value))
    if type(value) is StaticShape:
        if value.shape.rank is None:
            return Contents(None, tensors.size_or_shape(value, Dim.unknown()))
        return Contents(tuple(map(tensors.static_size, value.shape.dims)))
    if type(value) is Table:
        return Contents(None) if ANY_KEY in value.store else Contents(tuple([Const(key) for key in value.store]))
    if type(value) is Range:
        if node and how != "for":
            run.facts.add(PythonUse(frame, frame.context, frame.statement, run.entry, node, value, "comprehension"))
        return Contents(None, Tensor(Kind.SYMBOLIC, "int32", SCALAR, content=Dim.unknown(False)))
    if type(value) is Dataset:
        kind = Kind.SYMBOLIC if frame.context.is_graph else Kind.EAGER
        return Contents(None, map_leaves(run, value.element, lambda leaf: tensors.as_kind(leaf, kind)))
    if type(value) is Either:
        choices = [contents_of(frame, option) for option in value.options if type(option) is not Const]
        merged = join_all(run, choices)
        return merged if type(merged) is Contents else Contents(None)
    return Contents(None)


def _part_of(frame: Frame, whole: Unknown, index: int | None = None) -> Value:
    """An item of a result that was put off is put off too."""

    def work_out() -> Value:
        contents = contents_of(frame, worked_out(whole))
        is_there = index is not None and index < len(contents.items or ())
        return (contents.items or ())[index or 0] if is_there else element_of(frame.run, contents)

    return replace(whole, later=cache(work_out)) if whole.later else whole


def unpack(frame: Frame, target: nodes.Display, value: Value) -> list[Value]:
    """A value for each name on the left of `a, b, *c = value`."""
    count = len(target.items)
    star = next((index for index, item in enumerate(target.items) if type(item) is nodes.Starred), None)
    statement = frame.statement
    source = statement.value if type(statement) is nodes.Assign and target in statement.targets else target
    contents = contents_of(frame, value, source, "unpack", count if star is None else None)
    items = contents.items
    if star is None and type(value) is StaticShape:
        return [tensors.size_or_shape(value, value.shape.dim(axis)) for axis in range(count)]
    if star is None and type(value) is Unknown and value.later:
        return [_part_of(frame, value, index) for index in range(count)]
    if star is None and items is not None and len(items) == count:
        return list(items)
    if star is not None and items is not None and len(items) >= count - 1:
        end = len(items) - (count - star - 1)
        return [*items[:star], frame.run.items("list", items[star:end]), *items[end:]]
    element = element_of(frame.run, contents)
    if type(element) is Tensor:
        parts: list[Value] = [tensors.as_kind(element, element.kind) for _ in range(count)]
    else:
        parts = [element] * count
    if star is not None:
        parts[star] = frame.run.items("list", None, element)
    return parts


def concatenated(frame: Frame, left: Contents, right: Contents) -> Contents:
    if left.items is not None and right.items is not None and len(left.items) + len(right.items) <= LONGEST_KEPT:
        return Contents(left.items + right.items)
    sides = [element_of(frame.run, side) for side in (left, right) if side.items != ()]
    return Contents(None, sides[0] if len(sides) == 1 else join(frame.run, *sides[:2]))  # type: ignore[arg-type]


def extend(frame: Frame, target: Items, addition: Contents) -> None:
    frame.run.write(target.store, CONTENTS, concatenated(frame, target.contents, addition))


def forget_order(frame: Frame, value: Value) -> None:
    """After items are removed or moved, only what they may be is still known."""
    for option in options(value):
        if type(option) is Items:
            element = element_of(frame.run, option.contents) if option.items != () else UNKNOWN
            frame.run.write(option.store, CONTENTS, Contents(None, element))
