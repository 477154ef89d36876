"""Decide tests where that is possible, and learn from them where it is not."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import PythonUse, Use
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.truth import is_surely_none, truth
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Either,
    Function,
    Symbol,
    Tensor,
    Value,
    is_symbolic,
    options,
)
from tfmigrate.analysis.interpreter import expressions, functions, type_tests
from tfmigrate.syntax import nodes

_LONGEST_PREDICATE = 3


def note_use(frame: Frame, node: nodes.Node, value: Value, how: Use) -> None:
    if is_symbolic(value):
        frame.run.facts.add(PythonUse(frame, frame.context, frame.statement, frame.run.entry, node, value, how))


def test(frame: Frame, node: nodes.Expression, how: Use) -> bool | None:
    value = expressions.evaluate(frame, node)
    note_use(frame, node, value, how)
    return truth(value)


def narrow(frame: Frame, node: nodes.Expression, holds: bool) -> None:
    """Drop what the tested variables cannot be, given the test's outcome."""
    for name, value in _narrowed(frame, node, holds):
        frame.run.write(frame.scope.store, name, value)


def enter_branch(frame: Frame, node: nodes.Expression, holds: bool) -> None:
    """A branch for callers that pass arrays is only guessed to be traced, since those may all run eagerly."""
    narrow(frame, node, holds)
    if frame.context.is_graph and any(_rules_out_tensors(frame, *it) for it in nodes.implied_by(node, holds)):
        frame.context = replace(frame.context, is_certain=False)


def _rules_out_tensors(frame: Frame, test: nodes.Expression, holds: bool) -> bool:
    index = frame.module.index
    name = index.name_of(test.function) if type(test) is nodes.Call else None
    if name == "isinstance":
        return ("ndarray" if holds else "Tensor") in index.words(test)
    return name == "is_tensor" and not holds


def evaluate_given(frame: Frame, condition: nodes.Expression, holds: bool, node: nodes.Expression) -> Value:
    store = frame.scope.store
    narrowed = dict(_narrowed(frame, condition, holds))
    saved = {name: store[name] for name in narrowed}
    store.update(narrowed.items())
    value = expressions.evaluate(frame, node)
    store.update(saved.items())
    return value


def _narrowed(frame: Frame, test: nodes.Expression, outcome: bool) -> Iterator[tuple[str, Value]]:
    for node, holds in nodes.implied_by(test, outcome):
        if type(subject := _subject(node)) is nodes.Name:
            value = frame.scope.store.get(subject.id)
            is_open = type(value) is Either or (type(value) is Tensor and value.is_likely)
            if value and is_open and (judge := _judge(frame, node)):
                kept = [option for option in options(value) if judge(option) in (holds, None)]
                if len(kept) < len(options(value)):
                    yield subject.id, join_all(frame.run, kept) if kept else UNKNOWN


def _subject(node: nodes.Expression) -> nodes.Expression:
    if type(node) is nodes.Chain:
        return node.operands[0]
    return node.arguments[0].value if type(node) is nodes.Call and node.arguments else node


def _judge(frame: Frame, node: nodes.Expression) -> Callable[[Value], bool | None] | None:
    """The test as a function of its subject's value."""
    if type(node) is nodes.Name:
        return truth
    if type(node) is nodes.Chain and node.operators in (("is",), ("is not",), ("==",), ("!=",)):
        other = node.operands[1]
        if type(other) is nodes.Literal and other.value is None:
            expected = node.operators[0] in ("is", "==")
            return lambda value: None if (answer := is_surely_none(value)) is None else answer == expected
    if type(node) is nodes.Call and _is_plain(node.function) and all(_is_plain(it.value) for it in node.arguments):
        callee = expressions.evaluate(frame, node.function)
        if type(callee) is Symbol and callee.name in type_tests.TESTS:
            rest = [expressions.evaluate(frame, argument.value) for argument in node.arguments[1:]]
            return lambda value: type_tests.TESTS[callee.name](value, rest[0] if rest else UNKNOWN)
        if type(callee) is Function and len(node.arguments) == 1 and _is_predicate(frame, callee):
            name, context = callee.node.parameters[0].name, frame.context
            # Not as a call, whose summary would serve for all values.
            return lambda value: truth(functions.run_function(frame, callee, {name: value}, context, frame.hops))
    return None


def _is_predicate(frame: Frame, function: Function) -> bool:
    """Whether it only gives a name to type tests of its one parameter."""
    node, index = function.node, function.module.index
    if len(node.parameters) != 1 or len(node.body) > _LONGEST_PREDICATE or node in frame.run.active:
        return False
    tests = {name.rpartition(".")[2] for name in type_tests.TESTS}
    return all(index.name_of(call.function) in tests for call in index.of(nodes.Call, node))


def _is_plain(node: nodes.Expression) -> bool:
    """Whether it can be evaluated again without running anything."""
    if type(node) is nodes.Display:
        return all(map(_is_plain, node.items))
    return _is_plain(node.base) if type(node) is nodes.Attribute else type(node) in (nodes.Name, nodes.Literal)
