"""Run statements over abstract values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.branching import Exit, Outcome, add_result, attempt, merge
from tfmigrate.analysis.domain.facts import Operand
from tfmigrate.analysis.domain.naming import WRAPPERS, names_keras_ops, symbol
from tfmigrate.analysis.domain.state import EAGER, Frame
from tfmigrate.analysis.domain.values import NONE, UNKNOWN, Instance, Items, Value
from tfmigrate.analysis.interpreter import (
    attributes,
    classes,
    conditions,
    expressions,
    functions,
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
    if type(target) is nodes.Name:
        bind(frame, target.id, value)
        if frame.context.loop:
            loops.note_assignment(frame, target.id, value)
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
    add_result(frame, value)
    return Exit.RETURN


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
        for earlier in failed[-_MOST_REMEMBERED_TESTS:]:
            conditions.narrow(frame, earlier, False)
        if test:
            conditions.narrow(frame, test, True)
        return execute(frame, body)

    last = node.orelse
    for branch in node.branches:
        frame.statement = branch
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


def _with(frame: Frame, node: nodes.With) -> Exit | None:
    context = frame.context
    for manager, target in zip(node.managers, node.targets, strict=True):
        value = expressions.evaluate(frame, manager)
        library = value.library.name if type(value) is Instance and value.library else ""
        if library == "tf.init_scope":
            frame.context = EAGER
        elif library == "contextlib.suppress":
            frame.context = context.guarded()
        if target:
            assign(frame, target, value if library else UNKNOWN)
    exit_ = execute(frame, node.body)
    frame.context = context
    return None if exit_ is Exit.RAISE else exit_  # the manager may swallow it


_FALLBACK_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"}
_CATCH_ALL = {"Exception", "BaseException"}
_LONGEST_PROBE = 3


def _try(frame: Frame, node: nodes.Try) -> Exit | None:
    context = frame.context
    imported = _imported_keras(node.body)
    if _is_fallback(node, imported):
        frame.context = context.guarded()
    if len(node.body) <= _LONGEST_PROBE and any(
        _caught(it) & {"ValueError", *_CATCH_ALL} and _takes_another_way(it) for it in node.handlers
    ):
        frame.context = replace(frame.context, survives_errors=True)
    if any(map(symbols.is_missing, imported)) and frame.context.is_guarded and frame.run.library.keras_version == 3:
        frame.context = context
        exit_ = execute(frame, node.handlers[0].body)
    else:
        exit_ = execute(frame, node.body)
        # Where what is tried works on Keras 3, the handlers are for other versions.
        is_current = imported or any(names_keras_ops(frame.module.index.paths(it)) for it in node.body)
        handlers = () if is_current and frame.context.is_guarded else node.handlers
        frame.context = replace(frame.context, survives_errors=context.survives_errors)
        outcomes = [attempt(frame.run, partial(_handle, frame, handler)) for handler in handlers]
        frame.context = context
        exit_ = merge(frame, [attempt(frame.run, lambda: exit_ or execute(frame, node.orelse)), *outcomes])
    return execute(frame, node.final) or exit_


def _handle(frame: Frame, handler: nodes.Handler) -> Exit | None:
    if handler.target:
        assign(frame, handler.target, UNKNOWN)
    return execute(frame, handler.body)


def _imported_keras(body: Sequence[nodes.Statement]) -> list[str]:
    paths = [
        alias.name if statement.module is None else statement.bound_path(alias).removesuffix(".*")
        for statement in body
        if type(statement) is nodes.Import
        for alias in statement.names
    ]
    return [path for path in paths if symbol(path).name.partition(".")[0] in ("keras", "tf", "tfa")]


def _caught(handler: nodes.Handler) -> set[str]:
    return {it.id for it in nodes.walk(handler.caught) if type(it) is nodes.Name} if handler.caught else _CATCH_ALL


def _takes_another_way(handler: nodes.Handler) -> bool:
    last = handler.body[-1]
    return isinstance(last, nodes.Assign | nodes.Return) and type(last.value) is nodes.Call


def _is_fallback(node: nodes.Try, imported: list[str]) -> bool:
    """Whether the `try` probes for one version's API, and has another way if that fails."""
    for handler in node.handlers:
        last = handler.body[-1]
        if type(last) is nodes.Simple and last.keyword == "raise":
            continue
        caught = _caught(handler)
        if imported and caught & (_FALLBACK_ERRORS | _CATCH_ALL):
            return True
        if len(node.body) <= _LONGEST_PROBE and caught & _FALLBACK_ERRORS:
            return True
    return False


def _function(frame: Frame, node: nodes.Function) -> None:
    is_wrapper = node.name in WRAPPERS and "OpLayer" in frame.module.index.definitions  # as in a notebook's own cell
    bind(frame, node.name, WRAPPERS[node.name] if is_wrapper else functions.define(frame, node))


def _class(frame: Frame, node: nodes.Class) -> None:
    bind(frame, node.name, classes.define(frame, node))


_HANDLERS: dict[type, Callable[[Frame, Any], Exit | None]] = {
    nodes.Evaluate: _evaluate,
    nodes.Assign: _assign,
    nodes.Declare: _declare,
    nodes.AugmentedAssign: _augmented_assign,
    nodes.Return: _return,
    nodes.Simple: _simple,
    nodes.If: _if,
    nodes.Loop: lambda frame, node: loops.execute_loop(frame, node),
    nodes.With: _with,
    nodes.Try: _try,
    nodes.Import: lambda frame, node: imports.execute_import(frame, node),
    nodes.Function: _function,
    nodes.Class: _class,
}
