"""Loops that become one graph op. The body is traced once, and its state must come out as it went in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain import nests, tensors
from tfmigrate.analysis.domain.branching import NOTHING, Outcome, attempt, merge
from tfmigrate.analysis.domain.facts import Call, GraphLoop, LoopState, LoopVariable, Overwrite, Step
from tfmigrate.analysis.domain.lattice import join
from tfmigrate.analysis.domain.shape_changes import changed_axes
from tfmigrate.analysis.domain.shapes import Dim, Shape, alternative_shapes
from tfmigrate.analysis.domain.state import Context, Frame
from tfmigrate.analysis.domain.values import (
    Dataset,
    Instance,
    Items,
    Kind,
    StaticShape,
    Table,
    Tensor,
    Value,
    is_none,
    is_symbolic,
    tensors_in,
)
from tfmigrate.analysis.interpreter import expressions, statements, tracing
from tfmigrate.syntax import nodes


def begin(frame: Frame, node: nodes.Node, context: Context, call: Call | None = None) -> GraphLoop:
    run = frame.run
    run.clock += 1
    visited = len(run.visits.expressions)
    loop = GraphLoop(frame, context, frame.statement, run.entry, node, run.clock, run.facts.count, visited, call)
    run.facts.add(loop)
    run.graph_loops.append(loop)
    return loop


def carry(loop: GraphLoop, name: str, start: Value, target: nodes.Expression | None = None) -> LoopState:
    before = nests.map_paths(loop.frame.run, start, lambda _, leaf: tensors.as_loop_variable(leaf))
    state = LoopState(name, start, before, target, _copy(loop, before))
    loop.states.append(state)
    return state


def _copy(loop: GraphLoop, nest: Value) -> Value:
    return nests.map_paths(loop.frame.run, nest, lambda _, leaf: leaf)


def declare(loop: GraphLoop, state: LoopState, invariants: Value) -> None:
    """Give the state the shapes of its invariants."""

    def relaxed(path: nests.Path, leaf: Value) -> Value:
        invariant = nests.at(loop.frame.run, invariants, path)
        if type(leaf) is not Tensor or is_none(invariant):
            return leaf
        return replace(leaf, known_shape=_declared(loop.frame, invariant, leaf.shape))

    state.invariants, state.before = invariants, nests.map_paths(loop.frame.run, state.before, relaxed)
    state.entered = _copy(loop, state.before)


def _declared(frame: Frame, invariant: Value, start: Shape) -> Shape:
    """What an invariant says. A size that cannot be read from it is taken to be free."""
    if type(invariant) is Instance:
        invariant = tracing.from_specs(frame, invariant, None)
    shape = invariant.shape if isinstance(invariant, StaticShape | Tensor) else Shape.unknown()
    if shape == start or shape.is_rankless:
        return shape
    dims = [
        own if (own := start.dim(axis)).size == dim.size else dim if dim.value is not None else Dim.of(None)
        for axis, dim in enumerate(shape.dims)
    ]
    is_as_started = shape.tail is None or (start.tail and shape.tail.origin == start.tail.origin)
    return Shape(tuple(dims), shape.tail if is_as_started else Shape.unknown(False).tail)


def compare(loop: GraphLoop, state: LoopState, after: Value) -> Value:
    """Note what a round makes of the state. Returns the state after the loop, as it will be once that is repaired."""
    run, results = loop.frame.run, {}
    for path in dict.fromkeys(path for path, leaf in nests.walk(after) if type(leaf) is Tensor):
        old, new = nests.at(run, state.before, path), nests.at(run, after, path)
        if type(old) is Tensor and type(new) is Tensor and is_symbolic(old):
            branches = [it for it in alternative_shapes(new.shape) if changed_axes(old.shape, it)]
            new = replace(new, known_shape=branches[0]) if branches and branches[0] != new.shape else new
            invariant = state.invariants and nests.at(run, state.invariants, path)
            variable = LoopVariable(state, path, old, new, None if is_none(invariant) else invariant)
            variable.result = results[path] = replace(old, known_shape=_shape_after(old.shape, new.shape))
            loop.variables.append(variable)

    def final(path: nests.Path, leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return join(run, leaf, nests.at(run, after, path))
        return results.get(path) or replace(leaf, known_shape=Shape.unknown())

    return nests.map_paths(run, state.before, final)


def _shape_after(before: Shape, after: Shape) -> Shape:
    axes, changed = before.axes_shared_with(after), changed_axes(before, after)
    if after.is_rankless or (axes is None and not changed):
        return Shape.rankless() if after.is_rankless else Shape.unknown()
    for axis in [*range(len(before.dims)), *changed] if axes is None else axes:
        if before.dim(axis).size != after.dim_like(before, axis).size:
            before = before.with_dim(axis, Dim.unknown(False if axis in changed else None))
    return before


def end(loop: GraphLoop) -> None:
    loop.last_call = loop.frame.run.facts.count
    loop.frame.run.graph_loops.pop()


def run_statement(frame: Frame, node: nodes.Loop, subject: Value, run_body: Callable[[], object]) -> None:
    context, frame.statement = frame.context, node
    loop = begin(frame, node, context)
    loop.relaxes_shapes = type(subject) is Dataset and not subject.is_iterator
    for name, target in _carried(frame, node):
        if not is_none(start := _read(frame, target)):
            enter(loop, carry(loop, name, start, target))
    results: list[Value] = []

    def one_round() -> None:
        run_body()
        results.extend(compare(loop, state, _read(frame, state.target)) for state in loop.states if state.target)

    frame.context = replace(context, loop=loop)
    outcome = attempt(frame.run, one_round)
    frame.context = context
    merge(frame, [Outcome(None, outcome.changes), NOTHING])
    for state, result in zip(loop.states, results, strict=True):
        state.entered = result
        enter(loop, state)
    end(loop)


def enter(loop: GraphLoop, state: LoopState) -> None:
    """Put the state where the body of a `for` or `while` finds it."""
    assert state.target is not None and state.entered is not None
    loops, loop.frame.run.graph_loops = loop.frame.run.graph_loops, []
    _unobserved(loop.frame, partial(statements.store, loop.frame, state.target, state.entered))
    loop.frame.run.graph_loops = loops


def _read(frame: Frame, target: nodes.Expression) -> Value:
    found: Value = _unobserved(frame, partial(expressions.evaluate, frame, target))
    return found


def _unobserved(frame: Frame, action: Callable[[], Any]) -> Any:
    """AutoGraph's own reads and writes are no runs of the code."""
    visits = frame.run.visits.expressions
    count, result = len(visits), action()
    del visits[count:]
    return result


def _carried(frame: Frame, loop: nodes.Loop) -> Iterator[tuple[str, nodes.Expression]]:
    """AutoGraph goes by the loop's own text: names, and places such as `cache["keys"]` or `self.state`."""
    names = [it for it in loop.assigned if it in {*frame.scope.store, *(frame.scope.shared or ())}]
    live = [name for name in names if _is_read_later(frame, loop, name)]
    yield from ((name, nodes.Name(loop.start, loop.start, name)) for name in live)
    index, local = frame.module.index, {*loop.assigned, *nodes.names_bound_by(loop)}.difference(live)
    assignments = [*index.of(nodes.Assign, loop), *index.of(nodes.AugmentedAssign, loop)]
    places = {
        name: part
        for statement in assignments
        if index.function_around(statement) is (frame.function and frame.function.node)
        for target in getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        for part in getattr(target, "items", [target])
        if type(part) is not nodes.Name
        and (name := nodes.place_name(part))
        and local.isdisjoint(it.id for it in index.of(nodes.Name, part))
    }
    yield from ((name, place) for name, place in places.items() if tensors_in(_read(frame, place)))


def _is_read_later(frame: Frame, node: nodes.Loop, name: str) -> bool:
    """In a later round, or by later code."""
    if node.target is None and _mentions(node.subject, name):
        return True
    first = next((statement for statement in node.body if _mentions(statement, name)), None)
    if type(first) is not nodes.Assign or _mentions(first.value, name) or name not in nodes.names_bound_by(first):
        return True
    function = frame.function.node if frame.function else frame.module.tree
    return any(type(it) is nodes.Name and it.id == name and it.start > node.end for it in nodes.walk(function))


def _mentions(node: nodes.Node, name: str) -> bool:
    return any(type(it) is nodes.Name and it.id == name for it in nodes.walk(node))


def note_step(frame: Frame, node: nodes.Node, value: Value) -> None:
    step = Step(frame, frame.context, frame.statement, frame.run.entry, node, value)
    for loop in frame.run.graph_loops:
        loop.steps.append(step)


def note_overwrite(frame: Frame, node: nodes.Node, container: Instance | Items | Table, old: Value, new: Value) -> None:
    """The next round would have to find the new tensor where this one read the old."""
    run, loop = frame.run, frame.run.graph_loops[-1]
    replaced = {tensor for tensor in tensors_in(old) if tensor.kind is not Kind.VARIABLE}.difference(tensors_in(new))
    is_carried = any(replaced.intersection(tensors_in(state.before)) for state in loop.states)
    if container.store.born < loop.began and replaced and not is_carried and any(map(is_symbolic, tensors_in(new))):
        read = [value for _, value in run.visits.expressions[loop.first_visit :]]
        # Under a computed key, any reading of the container counts, other than for this assignment.
        if read.count(container) > 1 if old is container else not replaced.isdisjoint(read):
            run.facts.add(Overwrite(frame, frame.context, frame.statement, run.entry, node, loop, container))
