"""Evaluate expressions to abstract values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.branching import add_result
from tfmigrate.analysis.domain.lattice import element_of, join, join_all
from tfmigrate.analysis.domain.state import Frame, Scope
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    UNKNOWN,
    Const,
    Deferred,
    Either,
    Items,
    Lazy,
    Symbol,
    Table,
    Value,
)
from tfmigrate.analysis.interpreter import (
    attributes,
    calls,
    conditions,
    functions,
    imports,
    iteration,
    operators,
    sightings,
    statements,
    subscripts,
)
from tfmigrate.syntax import nodes

_ELLIPSIS = Const(...)
_INDIRECT = frozenset({Lazy, Deferred, Either})


def evaluate(frame: Frame, node: nodes.Expression) -> Value:
    value = _HANDLERS[type(node)](frame, node)
    if frame.run.uses_recordings:
        value = sightings.refined(frame, node, value)
    frame.run.visits.expressions.append((node, value))
    return value


def _name(frame: Frame, node: nodes.Name) -> Value:
    scope, name = frame.scope, node.id
    while (value := scope.store.get(name)) is None:
        if scope.parent is None:
            frame.module.index.asked.add(name)
            starred = imports.from_stars(frame, scope, name) if scope.stars else None
            if type(starred) is Symbol:
                imports.note_use(frame, node, starred)
            return starred or imports.builtin(name)
        scope = scope.parent
    if type(value) in _INDIRECT:
        value = imports.resolved(frame, value)
    if type(value) is Const and scope.parent is None and frame.function and name in frame.module.index.reassigned:
        return Either((value, UNKNOWN))
    return value


def _literal(frame: Frame, node: nodes.Literal) -> Value:
    return Const(node.value, frame.module, node)


def _text(frame: Frame, node: nodes.Text) -> Value:
    parts = [evaluate(frame, part) for part in node.parts]
    for part, value in zip(node.parts, parts, strict=True):
        conditions.note_use(frame, part, value, "format")
    return strings.joined(frame, node, parts or [UNKNOWN])


def _attribute(frame: Frame, node: nodes.Attribute, is_whole: bool = True) -> Value:
    inner = node.base
    base = _attribute(frame, inner, False) if type(inner) is nodes.Attribute else _HANDLERS[type(inner)](frame, inner)
    if type(base) is not Symbol:
        if frame.run.uses_recordings:
            base = sightings.refined(frame, inner, base)
        frame.run.visits.expressions.append((inner, base))
    known = type(base) is Symbol and not frame.run.patches and base.members.get(node.name)
    value = known or attributes.read(frame, node, base, node.name)
    if is_whole and type(value) is Symbol and value.name.startswith(imports.WATCHED):
        imports.note_use(frame, node, value)
    return value


def _conditional(frame: Frame, node: nodes.Conditional) -> Value:
    holds = conditions.test(frame, node.test, "ifexp")
    if holds is not None:
        return evaluate(frame, node.body if holds else node.orelse)
    body = conditions.evaluate_given(frame, node.test, True, node.body)
    return join(frame.run, body, conditions.evaluate_given(frame, node.test, False, node.orelse))


def _display(frame: Frame, node: nodes.Display) -> Value:
    items: list[Value] = []
    is_counted = True
    for item in node.items:
        if type(item) is nodes.Starred:
            contents = iteration.contents_of(frame, evaluate(frame, item.value), item.value, "unpack")
            is_counted = is_counted and contents.items is not None
            items.extend((contents.element,) if contents.items is None else contents.items)
        else:
            items.append(evaluate(frame, item))
    run = frame.run
    result = run.items(node.kind, items) if is_counted else run.items(node.kind, None, join_all(run, items))
    result.module, result.node = frame.module, node
    return result


def _dict(frame: Frame, node: nodes.DictDisplay) -> Value:
    table = frame.run.table({})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is not None:
            subscripts.put(frame, table, evaluate(frame, key), evaluate(frame, value))
        elif type(spread := evaluate(frame, value)) is Table:
            table.store.update(spread.store)
        else:
            subscripts.put(frame, table, UNKNOWN, UNKNOWN)
    return table


def _comprehension(frame: Frame, node: nodes.Comprehension) -> Value:
    outer = frame.scope
    frame.scope = Scope(frame.run.store(), outer)
    produced: list[tuple[Value, Value]] = []
    is_counted = _produce(frame, node, 0, produced)
    frame.scope = outer
    if node.key is None:
        values = [value for _, value in produced]
        element = UNKNOWN if is_counted else join_all(frame.run, values)
        made = frame.run.items("list", values if is_counted else None, element)
        if node.is_generator:
            made.kind, made.module, made.node = "iterator", frame.module, node
            statements.note_result(frame, node.value, values[0] if values else UNKNOWN)
        return made
    table = frame.run.table({} if is_counted else {ANY_KEY: join_all(frame.run, [value for _, value in produced])})
    for key, value in produced if is_counted else ():
        subscripts.put(frame, table, key, value)
    return table


def _produce(frame: Frame, node: nodes.Comprehension, level: int, produced: list[tuple[Value, Value]]) -> bool:
    """Run the clauses from `level` on, and return whether `produced` holds exactly the results."""
    if level == len(node.clauses):
        produced.append((evaluate(frame, node.key) if node.key else UNKNOWN, evaluate(frame, node.value)))
        return True
    clause = node.clauses[level]
    contents = iteration.contents_of(frame, evaluate(frame, clause.iterable), clause.iterable, "comprehension")
    unrolled = iteration.few(contents.items) if level == 0 else None
    is_counted = unrolled is not None
    for item in (element_of(frame.run, contents),) if unrolled is None else unrolled:
        statements.assign(frame, clause.target, item)
        outcomes = [conditions.test(frame, condition, "filter") for condition in clause.conditions]
        if False not in outcomes:
            for condition in clause.conditions:
                conditions.narrow(frame, condition, True)
            is_counted &= _produce(frame, node, level + 1, produced) and None not in outcomes
    return is_counted


def _walrus(frame: Frame, node: nodes.Walrus) -> Value:
    value = evaluate(frame, node.value)
    statements.assign(frame, node.target, value)
    return value


def _slice(frame: Frame, node: nodes.Slice) -> Value:
    for part in (node.lower, node.upper, node.step):
        if part:
            evaluate(frame, part)
    return UNKNOWN


def _opaque(frame: Frame, node: nodes.Opaque) -> Value:
    values = [evaluate(frame, child) for child in node.children]
    if node.kind == "yield" and values:
        statements.note_result(frame, node.children[0], values[0])
        add_result(frame, values[0])
    return _ELLIPSIS if node.kind == "ellipsis" else UNKNOWN


def _starred(frame: Frame, node: nodes.Starred) -> Value:
    value = evaluate(frame, node.value)
    return element_of(frame.run, value.contents) if type(value) is Items else UNKNOWN


_HANDLERS: dict[type, Callable[[Frame, Any], Value]] = {
    nodes.Name: _name,
    nodes.Literal: _literal,
    nodes.Text: _text,
    nodes.Attribute: _attribute,
    nodes.Call: lambda frame, node: calls.evaluate_call(frame, node),
    nodes.Slice: _slice,
    nodes.Subscript: lambda frame, node: subscripts.read(frame, node),
    nodes.Chain: lambda frame, node: operators.evaluate_chain(frame, node),
    nodes.Unary: lambda frame, node: operators.evaluate_unary(frame, node),
    nodes.Conditional: _conditional,
    nodes.Starred: _starred,
    nodes.Display: _display,
    nodes.DictDisplay: _dict,
    nodes.Comprehension: _comprehension,
    nodes.Walrus: _walrus,
    nodes.Opaque: _opaque,
    nodes.Function: lambda frame, node: functions.define(frame, node),
}
