"""Run `try` and `with`, which decide what becomes of a fault inside them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import symbols, versions
from tfmigrate.analysis.domain.branching import Exit, attempt, merge
from tfmigrate.analysis.domain.naming import names_keras_ops, symbol
from tfmigrate.analysis.domain.state import EAGER, Context, Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Instance
from tfmigrate.analysis.interpreter import expressions, statements
from tfmigrate.syntax import nodes

_PROBED_ERRORS = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"})
"""What code catches to learn that an API is missing."""
_CATCH_ALL = frozenset({"Exception", "BaseException"})
_GIVING_UP = re.compile(r"print\w*|exit|quit|debug|info|warn\w*|error|exception|critical|fatal|log|write|fail|skip\w*")
_LONGEST_PROBE = 3


def execute_with(frame: Frame, node: nodes.With) -> Exit | None:
    context = frame.context
    for manager, target in zip(node.managers, node.targets, strict=True):
        value = expressions.evaluate(frame, manager)
        library = value.library.name if type(value) is Instance and value.library else ""
        if library == "tf.init_scope":
            frame.context = EAGER.within(frame.context)
        elif type(manager) is nodes.Call and library == "contextlib.suppress":
            frame.context = _catching(frame.context, _names_in(manager) & _PROBED_ERRORS or _imports_only(node.body))
        elif type(manager) is nodes.Call and "raises" in frame.module.index.name_of(manager.function).lower():
            frame.context = _catching(frame.context, _names_in(*manager.arguments[:1]))
        if target:
            statements.assign(frame, target, value if library else UNKNOWN)
    exit_ = statements.execute(frame, node.body)
    frame.context = context
    return None if exit_ is Exit.RAISE else exit_  # the manager may swallow it


def execute_try(frame: Frame, node: nodes.Try) -> Exit | None:
    context, imported = frame.context, _imported_keras(node.body)
    caught = frozenset[str]().union(*[_answered(frame, node, handler, imported) for handler in node.handlers])
    if caught and imported and _only_puts_off_the_error(frame, node, imported):
        return statements.execute(frame, node.body)
    is_fallback = bool(caught & _PROBED_ERRORS or (imported and caught & _CATCH_ALL))
    if is_fallback and imported:
        versions.note_probe(frame)
    if is_fallback and any(map(symbols.is_missing, imported)) and frame.run.library.keras_release[0] == 3:
        exit_ = statements.execute(frame, node.handlers[0].body)
    else:
        frame.context = _catching(context, caught)
        exit_ = statements.execute(frame, node.body)
        # Where what is tried works on Keras 3, the handlers are for other versions.
        is_current = imported or any(names_keras_ops(frame.module.index.paths(it)) for it in node.body)
        handlers = () if is_current and is_fallback else node.handlers
        frame.context = context.guarded() if caught else context
        outcomes = [attempt(frame.run, partial(_handle, frame, handler)) for handler in handlers]
        frame.context = context
        exit_ = merge(frame, [attempt(frame.run, lambda: exit_ or statements.execute(frame, node.orelse)), *outcomes])
    return statements.execute(frame, node.final) or exit_


def _only_puts_off_the_error(frame: Frame, node: nodes.Try, imported: list[str]) -> bool:
    """Whether a name that has merely moved is set to None, and the code raises an error where it finds that."""
    last = node.handlers[0].body[-1]
    losses = [loss for it in imported if (loss := symbols.loss_of(it, True))]
    if type(last) is not nodes.Assign or not nodes.is_literal(last.value, None) or not losses:
        return False
    index, name = frame.module.index, nodes.dotted(last.targets[0])
    tests = [test for it in index.of(nodes.Simple) if it.keyword == "raise" for test, _ in index.conditions(it)]
    return all(it.successor for it in losses) and any(index.uses(name, test) for test in tests)


def _catching(context: Context, names: frozenset[str]) -> Context:
    return replace(context, caught=context.caught | names) if names else context


def _handle(frame: Frame, handler: nodes.Handler) -> Exit | None:
    if handler.target:
        statements.assign(frame, handler.target, UNKNOWN)
    return statements.execute(frame, handler.body)


def _imported_keras(body: Sequence[nodes.Statement]) -> list[str]:
    paths = [
        alias.name if statement.module is None else statement.bound_path(alias).removesuffix(".*")
        for statement in body
        if type(statement) is nodes.Import
        for alias in statement.names
    ]
    return [path for path in paths if symbol(path).name.partition(".")[0] in ("keras", "tf", "tfa")]


def _imports_only(body: Sequence[nodes.Statement]) -> frozenset[str]:
    return _PROBED_ERRORS if all(type(it) is nodes.Import for it in body) else frozenset()


def _names_in(*parts: nodes.Node) -> frozenset[str]:
    found = [it for part in parts for it in nodes.walk(part) if isinstance(it, nodes.Name | nodes.Attribute)]
    return frozenset(nodes.dotted(it).rpartition(".")[2] for it in found)


def _answered(frame: Frame, node: nodes.Try, handler: nodes.Handler, imported: list[str]) -> frozenset[str]:
    """The exceptions after which the program still does its job. Logging one and going on only hides the fault."""
    last, caught = handler.body[-1], _names_in(handler.caught) if handler.caught else _CATCH_ALL
    if (type(last) is nodes.Simple and last.keyword == "raise") or not (imported or len(node.body) <= _LONGEST_PROBE):
        return frozenset()
    done = last.value if isinstance(last, nodes.Assign | nodes.Return | nodes.Evaluate) else None
    takes_another_way = type(done) is nodes.Call and not _GIVING_UP.fullmatch(frame.module.index.name_of(done.function))
    return caught if imported or takes_another_way else caught & _PROBED_ERRORS
