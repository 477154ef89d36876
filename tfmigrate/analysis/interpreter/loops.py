"""Run `for` and `while` as Python does, unless AutoGraph makes a graph loop of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.branching import Exit, Outcome, attempt, maybe, merge
from tfmigrate.analysis.domain.lattice import element_of, join, signature
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    Contents,
    Dataset,
    Python,
    Range,
    Tensor,
    Value,
    constant,
    is_symbolic,
    leaves,
)
from tfmigrate.analysis.interpreter import conditions, expressions, graph_loops, iteration, statements
from tfmigrate.syntax import nodes

_DEEPEST_REPEATED_LOOP = 3


def execute_loop(frame: Frame, node: nodes.Loop) -> Exit | None:
    if node.target is None:
        _forget_constants(frame, node)
    subject = expressions.evaluate(frame, node.subject)
    element = UNKNOWN
    items = None
    if node.target:
        contents = iteration.contents_of(frame, subject, node.subject, "for")
        element, items = element_of(frame.run, contents), iteration.few(contents.items)
    else:
        conditions.note_use(frame, node.subject, subject, "while")

    frame.run.loop_depth += 1
    if frame.context.is_graph and frame.context.autograph and _is_staged(subject):
        graph_loops.run_statement(frame, node, subject, partial(_step, frame, node, element))
    elif (
        items
        and frame.run.loop_depth <= 2
        and not all(type(item) is Const and type(item.value) is int for item in items)
    ):
        _unrolled(frame, node, items)
    elif node.target or truth(subject) is not False:
        _repeated(frame, node, element)
    frame.run.loop_depth -= 1
    if node.orelse:
        maybe(frame, partial(statements.execute, frame, node.orelse))
    return None


def _is_staged(subject: Value) -> bool:
    return type(subject) in (Range, Dataset) or (
        type(subject) is Tensor and is_symbolic(subject) and not subject.may_be_nest and not subject.is_likely
    )


def _step(frame: Frame, node: nodes.Loop, element: Value) -> Exit | None:
    frame.statement = node
    if node.target:
        statements.assign(frame, node.target, element)
    return statements.execute(frame, node.body)


def _unrolled(frame: Frame, node: nodes.Loop, items: Sequence[Value]) -> None:
    may_stop = any(type(it) is nodes.Simple and it.keyword == "break" for it in nodes.walk(node))
    for item in items:
        if may_stop:
            maybe(frame, partial(_step, frame, node, item))
        else:
            _step(frame, node, item)


def _repeated(frame: Frame, node: nodes.Loop, element: Value) -> None:
    """Run the body once, and again if that leaves another kind of value for the next round."""
    _forget_constants(frame, node)
    for _ in range(2 if frame.run.loop_depth <= _DEEPEST_REPEATED_LOOP else 1):
        outcome = attempt(frame.run, partial(_step, frame, node, element))
        is_settled = not _brings_news(outcome)
        merge(
            frame,
            [Outcome(None if outcome.exit is not Exit.RAISE else outcome.exit, outcome.changes), Outcome(None, {})],
        )
        if is_settled:
            break
    _forget_sizes(frame, node, outcome)


def _brings_news(outcome: Outcome) -> bool:
    for (_, key), (store, value) in outcome.changes.items():
        old = store.get(key)
        if old is not None and signature(old) != signature(value):
            parts = [value.element, *(value.items or ())] if isinstance(value, Contents) else [value]
            if any(type(leaf) in (Tensor, Dataset) for part in parts for leaf in leaves(part)):
                return True
    return False


def _forget_constants(frame: Frame, node: nodes.Loop) -> None:
    """A constant that the body assigns holds for the first round only."""
    store = frame.scope.store
    for name in node.assigned:
        value = store.get(name)
        if type(value) is Const or type(value) is Python:
            number = type(value) is Python or type(constant(value)) in (int, float)
            frame.run.write(store, name, tensors.python_number(value) if number else join(frame.run, value, UNKNOWN))


def _forget_sizes(frame: Frame, node: nodes.Loop, outcome: Outcome) -> None:
    """A count that the body changes is not the same after any number of rounds."""
    store = frame.scope.store
    for name in node.assigned:
        if type(value := store.get(name)) is Tensor and value.content and (id(store), name) in outcome.changes:
            frame.run.write(store, name, replace(value, content=None, known_shape=value.shape))
