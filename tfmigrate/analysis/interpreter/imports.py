"""Resolve imports: to the project's modules, which run when they are first needed, or to outside symbols."""

from __future__ import annotations

import builtins
import os
from collections.abc import Sequence

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import SymbolUse
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.naming import WITH_KERAS2_ONLY, is_support_module, symbol
from tfmigrate.analysis.domain.state import EAGER, Frame, Module, Run, Scope
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Deferred, Either, Lazy, ModuleRef, Symbol, Value
from tfmigrate.analysis.interpreter import statements
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes

_BUILTINS = {name: symbol(f"builtins.{name}") for name in dir(builtins)}
WATCHED = (
    *WITH_KERAS2_ONLY,
    "keras",
    "tfa",
    "np.",
    *(name for name, it in tables.legacy_libraries().items() if it.needs_variable),
)
"""The libraries whose symbols have moved."""
_LONGEST_REEXPORT = 50


def run_module(run: Run, module: Module) -> Scope:
    if scope := run.scopes.get(module.path):
        return scope
    scope = run.scopes[module.path] = Scope(run.store(), None)
    scope.store["__name__"] = Const("__main__" if module is run.root else "imported")
    if module is run.root:
        _execute_at_top(run, module, scope, module.tree.body)
    else:
        scope.store.update(module.deferred.items())
        _execute_at_top(run, module, scope, list(module.index.outline.immediate.values()))
    return scope


def _execute_at_top(run: Run, module: Module, scope: Scope, body: Sequence[nodes.Statement]) -> None:
    """An import happens once, whichever function or branch the analysis is in when it first needs the module."""
    entry, began, run.branch_began = run.entry, run.branch_began, 0
    run.enter(None)
    frame = Frame(run, module, scope, EAGER, module.index.tree, hops=2 * (module is not run.root))
    run.facts.top = run.facts.top or frame
    statements.execute(frame, body)
    run.enter(entry)
    run.branch_began = began


def define_now(run: Run, deferred: Deferred) -> Value:
    name, scope = deferred.name, run.scopes[deferred.module.path]
    current = scope.store.get(name)
    if deferred not in run.defined_late:
        deferred.module.index.asked.add(name)
        run.defined_late[deferred] = UNKNOWN
        scope.store.pop(name, None)  # `name = wrap(name)` must not find itself
        _execute_at_top(run, deferred.module, scope, [deferred.statement])
        run.defined_late[deferred] = scope.store.get(name, UNKNOWN)
    found = run.defined_late[deferred]
    scope.store[name] = found if current is deferred or current is None else current
    return found


def execute_import(frame: Frame, node: nodes.Import) -> None:
    for alias in node.names:
        if node.module is None:
            value = module_named(frame, node.bound_path(alias))
            named = module_named(frame, alias.name)
        else:
            source = module_named(frame, node.module)
            value = named = source if alias.name == "*" else _imported_member(frame, source, alias.name)
            if is_support_module(node.module) and type(source) is not ModuleRef:
                value = support(frame, alias.name) or value
        if type(named) is Symbol:
            note_use(frame, alias, named)
        if alias.name == "*":
            frame.scope.stars += ((value, frame.run.branch_began > 0),)
        else:
            statements.bind(frame, node.bound_name(alias), value)


def support(frame: Frame, piece: str) -> Value | None:
    """A project's copy need not be written yet, or be up to date, so tfmigrate's own code is read in its place."""
    location = frame.run.library.locate_support(piece)
    return frame.run.models.support_piece(piece, frame.module.is_on_tf_keras) or (
        Lazy(ModuleRef(location), piece) if location else None
    )


def note_use(frame: Frame, node: nodes.Node, used: Symbol) -> None:
    if used.name.startswith(WATCHED) and frame.module is frame.run.root:
        frame.run.facts.add(SymbolUse(frame, frame.context, frame.statement, frame.run.entry, node, used))


def module_named(frame: Frame, dotted: str) -> Value:
    if location := frame.run.library.locate(frame.module.path, dotted):
        return ModuleRef(location)
    return UNKNOWN if dotted.startswith(".") else outside(frame, dotted)


def outside(frame: Frame, path: str) -> Symbol:
    is_all_old = frame.run.library.keras_release[0] == 2 or (frame.module.is_support and frame.run.root.is_on_tf_keras)
    found = symbol(path, is_all_old, frame.module.on_keras2)
    if not is_all_old and (
        found.is_keras2 or frame.module.on_keras2 or path.partition(".")[0] in tables.legacy_libraries()
    ):
        frame.run.facts.has_keras2 = True
    return found


def _imported_member(frame: Frame, source: Value, name: str) -> Value:
    if type(source) is ModuleRef:
        return Lazy(source, name)
    return outside(frame, f"{source.path}.{name}") if type(source) is Symbol else UNKNOWN


def member(frame: Frame, package: ModuleRef, name: str, depth: int = 0) -> Value | None:
    """What `package.name` is: something that the module binds, or else a submodule."""
    module = frame.run.library.module_at(package.location)
    found = None
    if module:
        module.index.asked.add(name)
        found = _global(frame, run_module(frame.run, module), name, depth + 1)
    if found is None and frame.run.library.has(location := os.path.join(package.location, name)):
        return ModuleRef(location)
    return found


def _global(frame: Frame, scope: Scope, name: str, depth: int) -> Value | None:
    if depth > _LONGEST_REEXPORT:
        return None
    found = scope.store.get(name)
    if type(found) is Deferred:
        found = define_now(frame.run, found)
    if type(found) is Lazy:
        # `from . import part` in a package's own __init__ names the submodule.
        is_circular = found.name == name and frame.run.scopes.get(os.path.join(found.module.location, "__init__.py"))
        return None if is_circular is scope else member(frame, found.module, found.name, depth)
    return from_stars(frame, scope, name, depth) if found is None else resolved(frame, found, depth)


def resolved(frame: Frame, value: Value, depth: int = 0) -> Value:
    if type(value) is Deferred:
        value = define_now(frame.run, value)
    if type(value) is Lazy:
        return member(frame, value.module, value.name, depth) or UNKNOWN
    if type(value) is Either and any(type(option) in (Lazy, Deferred) for option in value.options):
        return join_all(frame.run, [resolved(frame, option, depth) for option in value.options])
    return value


def from_stars(frame: Frame, scope: Scope, name: str, depth: int = 0) -> Value | None:
    stars, scope.stars = scope.stars, ()  # so that modules which star-import each other are searched once
    try:
        candidates = []
        for source, is_conditional in reversed(stars):
            found: Value | None = member(frame, source, name, depth) if type(source) is ModuleRef else None
            if type(source) is Symbol and _exports(source.name, name):
                found = outside(frame, f"{source.path}.{name}")
            if found:
                candidates.append(found)
                if not is_conditional:
                    break
        return join_all(frame.run, candidates) if candidates else None
    finally:
        scope.stars = stars


def _exports(namespace: str, name: str) -> bool:
    if namespace.partition(".")[0] == "tf":
        return name in tables.tensorflow_names().get(namespace, ())
    return symbols.exports(namespace, name)


def builtin(name: str) -> Value:
    return _BUILTINS.get(name, UNKNOWN)
