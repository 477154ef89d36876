"""Analyse one module: its body, then each function as code outside the project might call it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from tfmigrate.analysis.domain.branching import attempt
from tfmigrate.analysis.domain.lattice import join, join_all
from tfmigrate.analysis.domain.state import UNCALLED, Context, Frame, Library, Module, Run, Store, Watch
from tfmigrate.analysis.domain.strings import path_parts
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    Class,
    Const,
    Function,
    Instance,
    Kind,
    Partial,
    Python,
    Tensor,
    Traced,
    Trail,
    Unknown,
    Value,
    leaves,
)
from tfmigrate.analysis.interpreter import classes, following, functions, hints, imports, sightings, tracing
from tfmigrate.analysis.models import dispatch
from tfmigrate.analysis.models.keras import keras_calls
from tfmigrate.syntax import nodes


class _Entry(NamedTuple):
    node: nodes.Function | nodes.Class
    enter: Callable[[], None]


def analyse(
    library: Library, root: Module, known_keys: dict[str, Trail], watch: Watch | None, uses_recordings: bool
) -> Run:
    run = Run(library, dispatch, root, known_keys)
    run.watch, run.uses_recordings = watch, uses_recordings
    frame = Frame(run, root, imports.run_module(run, root), UNCALLED, root.tree)
    _drain(run)
    while run.defined:
        # An inner function waits, since it needs no guess if one of the outer ones turns out to call it.
        wave = [value for value in run.defined if not _is_inner(value)] or list(run.defined)
        contexts = {value: run.defined.pop(value) for value in wave}
        _enter_all(run, [entry for value in wave if (entry := _entry(frame, value, contexts[value]))])
    return run


def _is_inner(value: Value) -> bool:
    return type(value) is Function and value.closure.parent is not None


def _entry(frame: Frame, value: Value, context: Context) -> _Entry | None:
    if type(value) is Class:
        return _Entry(value.node, partial(_enter_class, frame, value))
    given: list[Value] = []
    if type(value) is Traced and type(model := value.callee) is Instance:
        value = Traced(value.tracing, classes.bound(model, "__call__"))
    named: dict[str, Value] = {}
    while type(value) is Traced and type(method := value.callee) is Partial:
        value, given, named = (
            Traced(value.tracing, method.callee),
            [*method.positional, *given],
            method.keywords | named,
        )
    if named and type(value) is Traced and type(value.callee) is Function:
        value = Traced(value.tracing, replace(value.callee, defaults=value.callee.defaults | named))
    function = _function_of(value)
    if function is None or (_is_inner(value) and function.node in frame.run.has_run):
        return None
    if not function.closure.parent:
        context = keras_calls.as_keras_would_call_function(frame, function)
    return _Entry(function.node, partial(_enter, frame, value, given, context))


def _enter_all(run: Run, entries: list[_Entry]) -> None:
    """Callers may come in any order. So each entry runs from the same state, and again if it reads what one stored."""
    stored = _enter_each(run, entries)
    readers: list[_Entry] = []
    while stored:
        found = [it for it in entries if it not in readers and stored & run.root.index.words(it.node)]
        readers += found
        stored = {it.node.name for it in found}
    _enter_each(run, readers)


def _enter_each(run: Run, entries: list[_Entry]) -> set[Hashable]:
    """Returns the names under which they stored something that may matter."""
    written: defaultdict[tuple[int, Hashable], list[tuple[Store, Value]]] = defaultdict(list)
    for entry in entries:
        for place, change in attempt(run, entry.enter).changes.items():
            written[place].append(change)
    stored = set()
    for (_, key), changes in written.items():
        value = join_all(run, [value for _, value in changes])
        run.write(changes[0][0], key, value)
        if any(
            type(leaf) is not Unknown and (type(leaf) not in (Const, Python) or path_parts(leaf))
            for leaf in leaves(value)
        ):
            stored.add(key)
    return stored


def _drain(run: Run) -> None:
    while run.pending:
        run.pending.pop(0)()


def _function_of(value: Value | None) -> Function | None:
    while type(value) is Traced:
        value = value.callee
    return value if type(value) is Function else None


def _enter_class(frame: Frame, cls: Class) -> None:
    instance = classes.new_instance(frame, cls)
    if initializer := classes.lookup(cls.lineage, "__init__"):
        _enter(frame, initializer, [instance], UNCALLED)
    methods = {
        str(name): _Entry(function.node, partial(_enter_method, frame, instance, str(name), member))
        for name, member in (_tracing_overrides(instance, cls) | cls.scope.store).items()
        if name != "__init__" and (function := _function_of(member))
    }
    for name in ("build", "setUp"):
        if first := methods.pop(name, None):
            first.enter()
    _enter_all(frame.run, list(methods.values()))


def _tracing_overrides(instance: Instance, cls: Class) -> dict[Hashable, Value]:
    """The inherited methods that may trace one of the class's own. The base class's analysis cannot see those."""
    inherited = {name: it for base in reversed(cls.lineage[1:]) for name, it in base.scope.store.items()}
    words = {
        name: function.module.index.words(function.node)
        for name, member in inherited.items()
        if name not in cls.scope.store and (function := _function_of(member))
    }
    leading: set[Hashable] = {name for name, member in cls.scope.store.items() if _function_of(member)} - {"__init__"}
    while found := {name for name in words if name not in leading and not words[name].isdisjoint(leading)}:
        leading |= found
    return {
        name: _for_heir(inherited[name], f" for {cls.module.key_of(cls.node)}")
        for name in words
        if name in leading
        and (
            type(inherited[name]) is Traced
            or keras_calls.is_traced_method(instance, str(name))
            or not words[name].isdisjoint(following.TRACING_NAMES)
        )
    }


def _for_heir(member: Value, heir: str) -> Value:
    if type(member) is Traced and member.callee:
        return Traced(member.tracing, _for_heir(member.callee, heir))
    return replace(member, heir=heir) if type(member) is Function else member


def _enter_method(frame: Frame, instance: Instance, name: str, member: Value) -> None:
    function = _function_of(member)
    assert function is not None and instance.cls is not None
    given: list[Value] = {"staticmethod": [], "classmethod": [instance.cls]}.get(function.binding, [instance])  # type: ignore[assignment]
    context, arguments = keras_calls.as_keras_would_call(frame, instance, name, function)
    _enter(frame, member, given + arguments, context)


def _enter(frame: Frame, value: Value, given: list[Value], context: Context) -> None:
    run, function = frame.run, _function_of(value)
    if function is None:
        return
    if type(value) is Traced:
        given = given + list(value.tracing.signature or ()) if len(given) <= 1 else given
        context = tracing.context_of(frame, value.tracing, context)
    elif context.is_graph and function.closure.parent and not function.owner:
        context = replace(context, is_certain=False)  # it may be handed to py_function, for all we know
    is_open = run.uses_recordings and not (context.is_graph and context.is_certain)
    run.enter(function)
    for way in sightings.contexts_of(frame, function, context) if is_open else [context]:
        for _ in range(2):
            assumed = dict(run.building_parameters)
            variables = _parameters(frame, function, given, way, assumed.get)
            functions.run_function(frame, function, variables, way, 0)
            _drain(run)
            if run.building_parameters.keys() <= assumed.keys():
                break
    run.enter(None)
    run.building_parameters = {}


def _parameters(
    frame: Frame, function: Function, given: list[Value], context: Context, evidence: Callable[[str], Trail | None]
) -> dict[str, Value]:
    run = frame.run
    variables: dict[str, Value] = {}
    for index, parameter in enumerate(function.node.parameters):
        name = parameter.name
        value: Value = Unknown(frozenset({name}))
        if trail := evidence(name):
            note = f"so the parameter {name} is likely a KerasTensor"
            value = Tensor(
                Kind.KERAS, trail=Trail(function.module, parameter, note, trail), is_likely=True, may_be_nest=True
            )
        if index < len(given) and parameter.kind == "positional":
            value = given[index]
        elif parameter.annotation and (
            declared := hints.declared(replace(frame, context=context), function, parameter)
        ):
            value = declared
        elif name in function.defaults:
            value = join(run, function.defaults[name], value)
        variables[name] = _packed(frame, parameter, value)
    return variables


def _packed(frame: Frame, parameter: nodes.Parameter, value: Value) -> Value:
    if parameter.kind == "*":
        return frame.run.items("tuple", None, value)
    return frame.run.table({ANY_KEY: value}) if parameter.kind == "**" else value
