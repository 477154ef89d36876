"""Read and write `container[index]`."""

from __future__ import annotations

from functools import cache

from msgspec.structs import replace

from tfmigrate.analysis.domain import kept_tensors, strings, tensors
from tfmigrate.analysis.domain.facts import Argument, Indexing
from tfmigrate.analysis.domain.lattice import element_of, join, join_all
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    CONTENTS,
    DYNAMIC,
    NONE,
    UNKNOWN,
    Const,
    Contents,
    DType,
    Instance,
    Items,
    Python,
    StaticShape,
    Table,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    constant,
    integer,
    is_none,
    is_symbolic,
    option,
    options,
    tensors_in,
    worked_out,
)
from tfmigrate.analysis.interpreter import calls, classes, expressions, graph_loops, indexing, statements
from tfmigrate.analysis.interpreter.indexing import Bounds, Index, sliced_shape
from tfmigrate.syntax import nodes


def _evaluate_index(frame: Frame, node: nodes.Expression) -> Index:
    if type(node) is nodes.Slice:
        return Bounds(*[expressions.evaluate(frame, it) if it else NONE for it in (node.lower, node.upper, node.step)])
    return expressions.evaluate(frame, node)


def read(frame: Frame, node: nodes.Subscript) -> Value:
    base = expressions.evaluate(frame, node.base)
    indices = [_evaluate_index(frame, index) for index in node.indices]
    parts = indexing.parts_of(indices)
    if type(base) is Wrapped:
        base = base.inner
    elif tensors_in(*parts) or (type(base) is Table and option(parts[0], DType)):
        frame.run.facts.add(Indexing(frame, frame.context, frame.statement, frame.run.entry, node, base, parts))
    choices = [choice for choice in options(base) if not is_none(choice)]
    return join_all(frame.run, [item_of(frame, node, choice, indices) for choice in choices])


def item_of(frame: Frame, node: nodes.Node, base: Value, indices: list[Index]) -> Value:
    index = indices[0] if len(indices) == 1 else UNKNOWN
    if type(base) is Tensor:
        return indexing.index_tensor(frame, base, indices)
    if type(base) is Items:
        return _from_items(frame, base, index)
    if type(base) is Python and base.type == "int" and base.parts:
        base = base.parts[0]
    if type(base) is StaticShape:
        return _from_shape(frame, base, index)
    if isinstance(index, Bounds):
        return (
            Const(base.value[known])
            if type(base) is Const and type(base.value) is str and (known := index.known())
            else (base if type(base) is Unknown else UNKNOWN)
        )
    if type(base) is Table:
        return get(frame, node, base, index)
    if type(base) is Unknown:
        if base.later:
            whole, base = base, replace(base, later=cache(lambda: item_of(frame, node, worked_out(whole), indices)))
        if type(index) is Const and type(index.value) is str:
            return kept_tensors.recall(frame, node, f"[{index.value}", base)
        return base if base.marks else DYNAMIC
    if type(base) is Instance and (method := classes.bound(base, "__getitem__")):
        return calls.invoke(frame, node, method, [Argument(None, index)])
    if type(base) is Const and type(base.value) is str and (position := integer(index)) is not None:
        return Const(base.value[position : position + 1 or None])
    return UNKNOWN


def _from_items(frame: Frame, base: Items, index: Index) -> Value:
    items = base.items
    if isinstance(index, Bounds):
        if items is not None and (known := index.known()):
            return frame.run.items(base.kind, items[known])
        return frame.run.items(base.kind, None, element_of(frame.run, base.contents))
    position = integer(index)
    if items is not None and position is not None and -len(items) <= position < len(items):
        return items[position]
    return element_of(frame.run, base.contents)


def _from_shape(frame: Frame, base: StaticShape, index: Index) -> Value:
    if isinstance(index, Bounds):
        return replace(base, shape=sliced_shape(base.shape, index))
    if base.is_likely and type(constant(index)) is str:
        return base
    axis = integer(index)
    if axis is None:
        return tensors.size_or_shape(base, Shape.unknown().dim(0))
    frame.run.facts.note_static_read(base.shape.dim(axis), is_explicit=True)
    return tensors.size_or_shape(base, base.shape.dim(axis))


def get(frame: Frame, node: nodes.Node, table: Table, key: Value) -> Value:
    store = table.store
    if type(key) is not Const:
        return join_all(frame.run, store.values()) if store else DYNAMIC
    found = store.get(key.value) or store.get(ANY_KEY)
    if type(found) is Tensor and is_symbolic(found) and found.may_be_nest and key.value not in store:
        return indexing.index_tensor(frame, found, [key])
    if found and type(found) is not Unknown:
        return found
    return kept_tensors.recall(frame, node, f"[{key.value}", found or DYNAMIC)


def put(frame: Frame, table: Table, key: Value, value: Value) -> None:
    run, store = frame.run, table.store
    if type(key) is Const:
        run.write(store, key.value, value)
    else:
        run.write(store, ANY_KEY, join(run, store[ANY_KEY], value) if ANY_KEY in store else value)
        table.some_key = key


def write(frame: Frame, node: nodes.Subscript, value: Value) -> None:
    run = frame.run
    bases = options(expressions.evaluate(frame, node.base))
    indices = [_evaluate_index(frame, index) for index in node.indices]
    key = indices[0] if len(indices) == 1 and not isinstance(indices[0], Bounds) else UNKNOWN
    for base in bases:
        if run.graph_loops and isinstance(base, Table | Items):
            graph_loops.note_overwrite(
                frame, node, base, item_of(frame, node, base, [key]) if type(key) is Const else base, value
            )
        if type(base) is Table:
            put(frame, base, key, value)
        elif is_symbolic(base) and strings.is_text(key) and type(node.base) is nodes.Name:
            put(frame, table := run.table({ANY_KEY: base}), key, value)  # so that nest is a dict
            statements.bind(frame, node.base.id, table)
        elif type(base) is Items:
            items, position = base.items, integer(key)
            if items is not None and position is not None and -len(items) <= position < len(items):
                changed = list(items)
                changed[position] = value
                run.write(base.store, CONTENTS, Contents(tuple(changed)))
            else:
                run.write(base.store, CONTENTS, Contents(None, join(run, element_of(run, base.contents), value)))
        elif type(base) is Unknown:
            kept_tensors.keep(
                frame, node, f"[{key.value}" if type(key) is Const and type(key.value) is str else None, value
            )
