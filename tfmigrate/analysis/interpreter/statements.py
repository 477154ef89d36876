"""Run statements over abstract values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain.branching import Exit, Outcome, add_result, attempt, merge
from tfmigrate.analysis.domain.facts import Operand, Result
from tfmigrate.analysis.domain.naming import SUPPORT_MAKER
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import NONE, UNKNOWN, Items, Value
from tfmigrate.analysis.interpreter import (
    attributes,
    classes,
    conditions,
    expressions,
    functions,
    graph_loops,
    guarding,
    imports,
    iteration,
    loops,
    operators,
    subscripts,
)
from tfmigrate.syntax import nodes


def execute(frame: Frame, body: Sequence[nodes.Statement]) -> Exit | None:
    frame.run.steps += len(body)
    for statement in body:
        frame.statement = statement
        frame.run.visits.statements.append((statement, frame.module))
        if frame.run.watch:
            frame.run.watch(frame, statement, None, None)
        if exit_ := _HANDLERS[type(statement)](frame, statement):
            return exit_
    return None


def bind(frame: Frame, name: str, value: Value) -> None:
    scope = frame.scope
    if scope.shared:
        scope = scope.shared.get(name, scope)
    frame.run.write(scope.store, name, value)


def assign(frame: Frame, target: nodes.Expression, value: Value) -> None:
    if frame.run.watch and (name := nodes.dotted(target)):
        frame.run.watch(frame, target, name, value)
    if frame.run.graph_loops and type(target) is not nodes.Display:
        graph_loops.note_step(frame, target, value)
    store(frame, target, value)


def store(frame: Frame, target: nodes.Expression, value: Value) -> None:
    if type(target) is nodes.Name:
        bind(frame, target.id, value)
    elif type(target) is nodes.Attribute:
        attributes.write(frame, target, expressions.evaluate(frame, target.base), target.name, value)
    elif type(target) is nodes.Subscript:
        subscripts.write(frame, target, value)
    elif type(target) is nodes.Starred:
        assign(frame, target.value, value)
    elif type(target) is nodes.Display:
        for item, part in zip(target.items, iteration.unpack(frame, target, value), strict=True):
            assign(frame, item, part)


def _evaluate(frame: Frame, node: nodes.Evaluate) -> None:
    expressions.evaluate(frame, node.value)


def _assign(frame: Frame, node: nodes.Assign) -> None:
    value = expressions.evaluate(frame, node.value)
    for target in node.targets:
        assign(frame, target, value)


def _declare(frame: Frame, node: nodes.Declare) -> None:
    if type(node.target) is nodes.Name:
        bind(frame, node.target.id, frame.scope.store.get(node.target.id, UNKNOWN))


def _augmented_assign(frame: Frame, node: nodes.AugmentedAssign) -> None:
    left, right = (Operand(expressions.evaluate(frame, it), it.start, it.end, it) for it in (node.target, node.value))
    if type(left.value) is Items and left.value.kind == "list" and node.operator == "+":
        iteration.extend(frame, left.value, iteration.contents_of(frame, right.value))
    else:
        assign(frame, node.target, operators.apply(frame, node, node.operator, left, right))


def _return(frame: Frame, node: nodes.Return) -> Exit:
    value = expressions.evaluate(frame, node.value) if node.value else NONE
    if frame.run.watch:
        frame.run.watch(frame, node, "return", value)
    if frame.run.graph_loops:
        graph_loops.note_step(frame, node, value)
    if node.value and frame.function and frame.function.node.name in _ASKED_BY_KERAS:
        note_result(frame, node.value, value)
    add_result(frame, value)
    return Exit.RETURN


def note_result(frame: Frame, node: nodes.Node, value: Value) -> None:
    frame.run.facts.add(Result(frame, frame.context, frame.statement, frame.run.entry, node, value))


def _simple(frame: Frame, node: nodes.Simple) -> Exit | None:
    if node.keyword in ("global", "nonlocal"):
        _share(frame, node)
    elif node.keyword == "assert":
        conditions.test(frame, node.values[0], "assert")
        conditions.narrow(frame, node.values[0], True)
    elif node.keyword == "del":
        for target in node.values:
            if type(target) is nodes.Subscript:
                iteration.forget_order(frame, expressions.evaluate(frame, target.base))
    else:
        for value in node.values:
            expressions.evaluate(frame, value)
        return {"raise": Exit.RAISE, "break": Exit.BREAK, "continue": Exit.CONTINUE}.get(node.keyword)
    return None


def _share(frame: Frame, node: nodes.Simple) -> None:
    for name in map(nodes.dotted, node.values):
        home = frame.scope.parent
        while home and home.parent and (node.keyword == "global" or name not in home.store):
            home = home.parent
        if home:
            frame.scope.shared = {**(frame.scope.shared or {}), name: home}


def _if(frame: Frame, node: nodes.If) -> Exit | None:
    outcomes: list[Outcome] = []
    failed: list[nodes.Expression] = []
    context = frame.context

    def run_branch(test: nodes.Expression | None, body: Sequence[nodes.Statement]) -> Exit | None:
        outer = frame.context
        for earlier in failed[-_MOST_REMEMBERED_TESTS:]:
            conditions.enter_branch(frame, earlier, False)
        if test:
            conditions.enter_branch(frame, test, True)
        ending, frame.context = execute(frame, body), outer
        return ending

    last = node.orelse
    for branch in node.branches:
        frame.statement = branch
        frame.run.visits.statements.append((branch, frame.module))
        holds = conditions.test(frame, branch.test, "if")
        if holds:
            last = branch.body
            break
        if holds is None:
            if context.is_graph and not frame.context.is_conditional:
                frame.context = replace(context, is_conditional=True)
            outcomes.append(attempt(frame.run, partial(run_branch, branch.test, branch.body)))
            failed.append(branch.test)
    if not outcomes:
        return execute(frame, last)
    outcomes.append(attempt(frame.run, partial(run_branch, None, last)))
    if not any(outcome.exit is Exit.RETURN for outcome in outcomes):
        frame.context = context
    return merge(frame, outcomes)


_MOST_REMEMBERED_TESTS = 4
_ASKED_BY_KERAS = ("__getitem__", "train_step", "test_step")


def _function(frame: Frame, node: nodes.Function) -> None:
    bind(frame, node.name, _as_support(frame, node.name) or functions.define(frame, node))


def _class(frame: Frame, node: nodes.Class) -> None:
    bind(frame, node.name, _as_support(frame, node.name) or classes.define(frame, node))


def _as_support(frame: Frame, name: str) -> Value | None:
    """A definition in a file's own copy of the support code, as a notebook has one."""
    if frame.function and frame.function.node.name.startswith(SUPPORT_MAKER):
        return imports.resolved(frame, imports.support(frame, name) or UNKNOWN)
    is_wrapper = name in ("as_layer", "sliceable") and frame.module.index.defines("OpLayer")
    return imports.support(frame, name) if is_wrapper else None


_HANDLERS: dict[type, Callable[[Frame, Any], Exit | None]] = {
    nodes.Evaluate: _evaluate,
    nodes.Assign: _assign,
    nodes.Declare: _declare,
    nodes.AugmentedAssign: _augmented_assign,
    nodes.Return: _return,
    nodes.Simple: _simple,
    nodes.If: _if,
    nodes.Loop: lambda frame, node: loops.execute_loop(frame, node),
    nodes.With: lambda frame, node: guarding.execute_with(frame, node),
    nodes.Try: lambda frame, node: guarding.execute_try(frame, node),
    nodes.Import: lambda frame, node: imports.execute_import(frame, node),
    nodes.Function: _function,
    nodes.Class: _class,
}
