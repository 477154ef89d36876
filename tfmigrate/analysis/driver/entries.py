"""Analyse one module: its body, then each function as code outside the project might call it."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from tfmigrate.analysis.domain.lattice import join
from tfmigrate.analysis.domain.state import UNCALLED, Context, Frame, Library, Module, Run
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    Class,
    Function,
    Instance,
    Kind,
    Partial,
    Tensor,
    Traced,
    Trail,
    Unknown,
    Value,
    keras_tensor_in,
)
from tfmigrate.analysis.interpreter import classes, functions, hints, imports, tracing
from tfmigrate.analysis.models import dispatch
from tfmigrate.analysis.models.keras import keras_calls
from tfmigrate.syntax import nodes


def analyse(library: Library, root: Module, known_keys: dict[str, Trail]) -> Run:
    run = Run(library, dispatch, root, known_keys)
    frame = Frame(run, root, imports.run_module(run, root), UNCALLED, root.tree)
    _drain(run)
    for value in run.defined:  # grows as nested definitions are met
        if type(value) is Class:
            _enter_class(frame, value)
        elif type(value) is Traced and type(method := value.callee) is Partial and not method.keywords:
            _enter(frame, Traced(value.tracing, method.callee), list(method.positional), UNCALLED)
        elif function := _function_of(value):
            if function.closure.parent is None:
                _enter(frame, value, [], UNCALLED)
            elif function.node not in run.has_run or type(value) is Traced:
                _enter(frame, value, [], run.defined_in.get(function.node, UNCALLED))
    return run


def _drain(run: Run) -> None:
    while run.pending:
        run.pending.pop(0)()


def _function_of(value: Value | None) -> Function | None:
    while type(value) is Traced:
        value = value.callee
    return value if type(value) is Function else None


def _enter_class(frame: Frame, cls: Class) -> None:
    instance = classes.new_instance(frame, cls)
    own = {name: member for name, member in cls.scope.store.items() if _function_of(member)}
    if initializer := classes.lookup(cls.lineage, "__init__"):
        _enter(frame, initializer, [instance], UNCALLED)
    methods = sorted((name for name in own if name != "__init__"), key=lambda name: name not in ("build", "setUp"))
    for _ in range(2):
        held = _keras_attributes(instance)
        for name in methods:
            _enter_method(frame, instance, str(name), own[name])
        # A method may read a KerasTensor that a later one stores.
        if _keras_attributes(instance) <= held:
            break


def _keras_attributes(instance: Instance) -> set[object]:
    return {name for name, value in instance.store.items() if keras_tensor_in(value)}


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
    run.entry, run.building_parameters = function, {}
    for _ in range(2):
        assumed = dict(run.building_parameters)
        variables = _parameters(frame, function, given, context, assumed.get)
        result = functions.run_function(frame, function, variables, context, 0)
        _drain(run)
        if run.building_parameters.keys() <= assumed.keys():
            break
    if context is UNCALLED and not run.building_parameters and function.closure.parent is None:
        run.entry_results[function.node] = result, given[0] if given else None
    run.entry, run.building_parameters = None, {}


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
