"""Evaluate a call, and hand it to whatever knows its callee."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import building, keras_state
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.state import Context, Frame
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    NESTING,
    NO_MARKS,
    UNKNOWN,
    Class,
    Const,
    Either,
    Function,
    Instance,
    Method,
    Partial,
    Record,
    Symbol,
    Table,
    Tensor,
    Traced,
    Unknown,
    Value,
    Wrapped,
    marks_of,
    options,
    tensors_in,
    worked_out,
)
from tfmigrate.analysis.interpreter import (
    classes,
    expressions,
    following,
    functions,
    iteration,
    recorded_calls,
    tracing,
)
from tfmigrate.syntax import nodes

_HOLD_CODE = frozenset({Function, Partial, Traced, *NESTING})


def evaluate_call(frame: Frame, node: nodes.Call) -> Value:
    callee = expressions.evaluate(frame, node.function)
    arguments: list[Argument] = []
    is_open = False
    for argument in node.arguments:
        value = expressions.evaluate(frame, argument.value)
        if not argument.star:
            arguments.append(Argument(argument.keyword, value, argument))
        elif argument.star == "*":
            contents = iteration.contents_of(frame, value, argument.value)
            is_open = is_open or contents.items is None
            spread = contents.items if contents.items is not None else [contents.element] * bool(tensors_in(value))
            arguments.extend([Argument(None, item) for item in spread])
        elif type(value) is Table:
            is_open = is_open or ANY_KEY in value.store
            arguments.extend([Argument(key, item) for key, item in value.store.items() if type(key) is str])
        else:
            is_open = True
    if frame.run.uses_recordings and frame.module.recording.calls:
        callee = recorded_calls.apply_trace(frame, node, callee, arguments)
    return invoke(frame, node, callee, arguments, is_open)


def invoke(
    frame: Frame,
    node: nodes.Node,
    callee: Value,
    arguments: list[Argument],
    is_open: bool = False,
    is_wrapped: bool = False,
    is_indirect: bool = False,
) -> Value:
    if type(callee) is Function:
        return functions.call_function(frame, node, callee, arguments, is_open)
    if type(callee) is Partial:
        given = [Argument(None, value) for value in callee.positional]
        named = {argument.keyword for argument in arguments}
        preset = [Argument(name, value) for name, value in callee.keywords.items() if name not in named]
        return invoke(frame, node, callee.callee, [*given, *arguments, *preset], is_open, is_wrapped, is_indirect)
    if type(callee) is Unknown and callee.later:
        if callee.is_dynamic:
            arguments = building.passed_by_name(frame, node, arguments)
        frame.run.coverage.lose_sight([argument.value for argument in arguments])
        call_it = partial(
            invoke,
            replace(frame),
            node,
            arguments=arguments,
            is_open=is_open,
            is_wrapped=is_wrapped,
            is_indirect=is_indirect,
        )
        if following.carries_something([argument.value for argument in arguments]):
            return call_it(callee=worked_out(callee))
        return Unknown(
            marks_of(arguments[0].value) if arguments else NO_MARKS,
            later=cache(lambda: call_it(callee=worked_out(callee))),
        )
    if type(callee) is Wrapped:
        return invoke(frame, node, callee.inner, arguments, is_open, True, is_indirect)
    if type(callee) is Either:
        choices = [choice for choice in callee.options if type(choice) is not Const]
        frame.run.fork(node, len(choices))
        if frame.context.is_graph and _are_backends(choices):
            frame.run.coverage.lose_sight(choices)
            return UNKNOWN
        return join_all(frame.run, [invoke(frame, node, it, arguments, is_open, is_wrapped, True) for it in choices])

    run = frame.run
    call = Call(
        frame, frame.context, frame.statement, run.entry, node, callee, arguments, is_open, is_wrapped, is_indirect
    )
    if type(record := callee.record if type(callee) is Class else callee) is Record:
        call.result = classes.new_named_tuple(frame, call, record)
    elif type(callee) is Class:
        call.result = classes.instantiate(frame, call, callee)
    elif type(callee) is Instance and (method := classes.own_call(callee)):
        return invoke(frame, node, method, arguments, is_open)
    elif type(callee) in (Symbol, Method, Instance):
        run.facts.add_call(call)
        followed = run.steps
        call.result = run.models.call_library(frame, call)
        if run.steps == followed and _may_hold_code(arguments) and not _calls_later(call):
            run.coverage.lose_sight(call.values)
    elif type(callee) is Traced:
        run.facts.add_call(call)
        call.result = tracing.call_traced(frame, call, callee)
    else:
        if any(type(argument.value) is Tensor for argument in arguments):
            run.facts.add_call(call)
        run.coverage.lose_sight(call.values)
        call.result = building.call_unknown(frame, call)
    return call.result


def _may_hold_code(arguments: list[Argument]) -> bool:
    return not _HOLD_CODE.isdisjoint([type(it.value) for it in arguments])


def _calls_later(call: Call) -> bool:
    """Whether a library's model keeps the functions that it was given, to follow them when they run."""
    made = call.result
    is_lambda = type(made) is Instance and keras_state.FUNCTION in made.store
    given = [it.keyword or "" for it in call.arguments if is_project_code(it.value)]
    are_hooks = bool(given) and all(keyword.endswith(keras_state.WEIGHT_HOOKS) for keyword in given)
    return is_lambda or are_hooks or type(made) in (Traced, Partial) or call.method in ("compile", "append")


def _are_backends(callees: Sequence[Value]) -> bool:
    """One function from several modules: a setting chooses among them, and only one is meant for TensorFlow."""
    functions = [callee for callee in callees if type(callee) is Function]
    return len({it.module for it in functions}) > 1 and len({it.node.name for it in functions}) == 1


def call_back(
    frame: Frame,
    node: nodes.Node,
    callee: Value | None,
    values: Sequence[Value],
    context: Context | None = None,
    is_open: bool = False,
) -> Value:
    """Make the call that a library makes of a function that it was given."""
    if callee is None:
        return UNKNOWN
    outer = frame.context
    frame.context = context.within(outer) if context else outer
    # A bare span, because the call that rules may edit is not written there.
    result = invoke(
        frame, nodes.Node(node.start, node.end), callee, [Argument(None, value) for value in values], is_open
    )
    frame.context = outer
    return result


def is_project_code(value: Value | None) -> bool:
    """Whether calling it may run a function that the project defines."""
    return any(
        type(it) in (Function, Partial, Traced) or (type(it) is Instance and it.cls is not None)
        for it in options(value or UNKNOWN)
    )


def required_parameters(callee: Value | None) -> int:
    """How many positional arguments a callable needs; one if that is not known."""
    if type(callee) is Traced:
        return required_parameters(callee.callee)
    preset, named = (len(callee.positional), callee.keywords) if type(callee) is Partial else (0, {})
    function = callee.callee if type(callee) is Partial else callee
    if type(function) is not Function:
        return 1
    needed = [
        it for it in function.node.parameters if it.kind == "positional" and not it.default and it.name not in named
    ]
    return max(len(needed) - preset, 1)
