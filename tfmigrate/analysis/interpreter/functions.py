"""Define the project's functions, and follow calls into them.

A function is run for each call, so that what it is given decides what it does. Cost stays bounded because, past the
first few, calls that look alike share a summary, and because only tensors and datasets are followed far into other
modules.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cache, partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import building, keras_state, strings, tensors
from tfmigrate.analysis.domain.branching import Exit
from tfmigrate.analysis.domain.facts import Argument
from tfmigrate.analysis.domain.lattice import join, widen
from tfmigrate.analysis.domain.state import Context, Frame, Mode, Scope
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    IN_GRAPH,
    NONE,
    UNKNOWN,
    Const,
    Function,
    Instance,
    Kind,
    Partial,
    Symbol,
    Tensor,
    Traced,
    Unknown,
    Value,
    keras_tensor_in,
    option,
)
from tfmigrate.analysis.interpreter import calls, classes, expressions, following, hints, statements
from tfmigrate.syntax import nodes

DEEPEST_CALL = 100
MOST_STEPS = 400_000
_TRACING_WORDS = re.compile("function|convert|compile|jit|trace|graph")
_LEAVE_GRAPH = frozenset({"py_function", "numpy_function", "py_func", "init_scope", "executing_eagerly"})
_BINDINGS = {
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
    "builtins.property": "property",
    "functools.cached_property": "property",
}


def define(frame: Frame, node: nodes.Function) -> Value:
    run, context = frame.run, frame.context
    defaults = {it.name: expressions.evaluate(frame, it.default) for it in node.parameters if it.default}
    closure = frame.scope.parent if frame.defining and frame.scope is frame.defining.scope else frame.scope
    function = Function(node, frame.module, closure or frame.scope, defaults, frame.defining)
    function.is_converted = context.is_graph and context.autograph
    if frame.module is run.root and node not in run.seen:
        hints.note_symbols(frame, node)
    result: Value = function
    for decorator in reversed(node.decorators):
        if type(decorator) is nodes.Attribute and decorator.name in ("setter", "deleter"):
            return expressions.evaluate(frame, decorator.base)
        result = _decorate(frame, decorator, function, result)
    if frame.module is run.root and not frame.defining and following.is_new_closure(run, function):
        run.defined[result] = context
    return result


def _decorate(frame: Frame, node: nodes.Expression, function: Function, value: Value) -> Value:
    """Apply the decorators that change how a function runs. Any other is taken to pass its arguments on."""
    is_local = frame.module.index.is_own_decorator(node)
    is_foreign_factory = frame.module is not frame.run.root and type(node) is nodes.Call
    if is_foreign_factory and not is_local and not any(map(_TRACING_WORDS.search, frame.module.index.words(node))):
        return value  # running it costs much and changes nothing
    decorator = expressions.evaluate(frame, node)
    if type(decorator) is Symbol and decorator.name in _BINDINGS:
        function.binding = _BINDINGS[decorator.name]  # type: ignore[assignment]
    elif _may_trace(decorator) or is_local:
        decorated = calls.invoke(frame, node, decorator, [Argument(None, value)])
        value = option(decorated, Traced) or value
    if type(value) is not Traced:
        _note_wrapping(frame, function, decorator)
    return value


def _note_wrapping(frame: Frame, function: Function, decorator: Value) -> None:
    """What a decorator that is not followed may do to its function."""
    if type(decorator) is Function:
        index = decorator.module.index
        function.may_run_eagerly |= not index.words(decorator.node).isdisjoint(_LEAVE_GRAPH)
        function.may_be_skipped |= any(isinstance(it, nodes.If | nodes.Try) for it in nodes.walk(decorator.node))
    elif type(decorator) is Symbol:
        function.may_be_skipped |= "cache" in decorator.name
        return
    else:
        function.may_be_skipped = True
    frame.run.coverage.unread[function.key] += 1


def _may_trace(decorator: Value) -> bool:
    if type(decorator) is Partial:
        return _may_trace(decorator.callee)
    if type(decorator) is Function:
        return any(word.endswith("function") for word in decorator.module.index.words(decorator.node))
    return type(decorator) is Traced or (type(decorator) is Symbol and decorator.name.startswith("tf."))


def call_function(
    frame: Frame,
    node: nodes.Node,
    function: Function,
    arguments: list[Argument],
    is_open: bool,
    creates: Instance | None = None,
    is_needed: bool = False,
) -> Value:
    run = frame.run
    values = [argument.value for argument in arguments]
    hops = 0 if function.module is run.root else frame.hops + (function.module is not frame.module)
    unread = run.coverage.unread
    unread[function.key] += 1
    if function.node in run.active:
        return building.unfollowed(frame, node, values)
    if not is_needed and not following.is_worth_following(frame, function, values, hops):
        where = replace(frame, hops=0)

        def follow() -> Value:
            unread[function.key] -= 1
            return call_function(where, node, function, arguments, is_open, creates, True)

        run.coverage.lose_sight(values)
        return Unknown(later=cache(follow))
    key, is_coarse = following.summary_key(frame, function, arguments)
    if not following.runs_anyway(run, function) and key in run.summaries:
        summary = run.summaries[key]
        is_setting = not arguments and type(summary) is Const and function.module is not run.root
        is_setting |= bool(function.owner and len(arguments) == 1 and strings.path_parts(summary))
        return summary if is_setting else keras_state.made_from(_reuse(frame, summary, creates), values)
    if is_coarse:  # this run stands for calls with other constants, so it takes every branch
        arguments = [
            Argument(it.keyword, widen(run, it.value) if type(it.value) is Const else it.value) for it in arguments
        ]
    tensor = keras_tensor_in(*values)
    if run.steps > MOST_STEPS:
        run.give_up(run.root, run.root.tree, f"calls were not followed beyond {MOST_STEPS:,} steps of analysis")
        return building.unfollowed(frame, node, values)

    is_telling = tensor or (values and frame.context.is_graph and frame.context.is_certain)
    if is_telling and type(values[0]) is Instance and values[0] is not creates:
        classes.ensure_initialized(run, values[0], is_needed=True)
    unread[function.key] -= 1
    variables = _bind(frame, node, function, arguments, is_open)
    _note_caller(frame, function, tensor)
    inner = _context_for(frame, node, function)
    if frame.depth >= DEEPEST_CALL:
        run.give_up(function.module, function.node, f"results of calls more than {DEEPEST_CALL} deep were not followed")
        run.pending.append(partial(run_function, replace(frame, depth=0), function, variables, inner, hops))
        return building.unfollowed(frame, node, values)
    result = run_function(frame, function, variables, inner, hops)
    run.summaries[key] = creates or result
    if type(result) is Tensor and result.kind is Kind.KERAS and not tensor:
        return replace(result, trail=frame.trail(node, f"it is returned by {function.label}", result.trail))
    return result


def _reuse(frame: Frame, summary: Value, creates: Instance | None) -> Value:
    if creates is not None and type(summary) is Instance:
        creates.store.update([(name, widen(frame.run, value)) for name, value in summary.store.items()])
    return widen(frame.run, summary)


def _note_caller(frame: Frame, function: Function, tensor: Tensor | None) -> None:
    """Record what this call settles about a function that is otherwise analysed on guesses."""
    run, context = frame.run, frame.context
    is_real_use = function.module is run.root or not run.root.is_test  # tests show only some of a library's uses
    if is_real_use:
        run.coverage.called.add(function.key)
    if tensor:
        if not tensor.is_likely:
            run.given_keras_tensors.add(function.key)
    elif context.is_graph or (context.mode is Mode.EAGER and is_real_use):
        run.settled.add(function.key)
        if context.is_certain:
            run.settled.add(function.key + IN_GRAPH)


def _context_for(frame: Frame, node: nodes.Node, function: Function) -> Context:
    context = frame.context
    if not context.is_graph:
        return context
    autograph = context.autograph or function.is_converted
    if autograph and not function.node.name and not function.is_converted and _has_twin(function):
        autograph = False
    is_direct = type(node) is nodes.Call and (context.trail is None or context.trail.node is not node)
    trail = frame.trail(node, f"{function.label} is called there", context.trail) if is_direct else context.trail
    return replace(
        context,
        autograph=autograph,
        trail=trail,
        is_certain=context.is_certain and not function.may_run_eagerly,
        is_conditional=context.is_conditional or function.may_be_skipped,
    )


def _has_twin(function: Function) -> bool:
    """AutoGraph cannot tell two lambdas with the same parameters on one line apart, and converts neither."""
    node, others = function.node, function.module.index.of(nodes.Function)

    def line_of(it: nodes.Node) -> int:
        return function.module.position(it.start)[0]

    first, last = (bisect_left(others, line_of(node) + it, key=line_of) for it in (0, 1))
    names = [parameter.name for parameter in node.parameters]
    return any(
        it is not node and not it.name and [of.name for of in it.parameters] == names for it in others[first:last]
    )


def _bind(
    frame: Frame, node: nodes.Node, function: Function, arguments: list[Argument], is_open: bool
) -> dict[str, Value]:
    run = frame.run
    positional = [argument.value for argument in reversed(arguments) if argument.keyword is None]
    keywords: dict[str, Value] = {argument.keyword: argument.value for argument in arguments if argument.keyword}
    variables: dict[str, Value] = {}
    for parameter in function.node.parameters:
        name = parameter.name
        value: Value
        if parameter.kind == "*":
            rest, positional = positional[::-1], []
            value = run.items("tuple", rest)
            if is_open:
                value = join(run, value, run.items("tuple", None))
        elif parameter.kind == "**":
            value = table = run.table(keywords)
            table.store.update([(ANY_KEY, UNKNOWN)] * is_open)
        elif positional and parameter.kind == "positional":
            value = positional.pop()
        elif name in keywords:
            value = keywords.pop(name)
        else:
            value = function.defaults.get(name, UNKNOWN)
            # A decorator may supply the argument, as dependency injectors do.
            value = join(run, value, UNKNOWN) if is_open or function.node.decorators else value
        if type(value) is Tensor and value.kind is Kind.KERAS:
            trail = frame.trail(node, f"it is passed to {function.label}", value.trail)
            value = replace(value, trail=trail, dtype=None if value.dtype == tensors.SOME_FLOAT else value.dtype)
        elif type(value) is Unknown and parameter.annotation:
            value = hints.declared(frame, function, parameter) or value
        variables[name] = value
    return variables


def run_function(caller: Frame, function: Function, variables: dict[str, Value], context: Context, hops: int) -> Value:
    run, node = caller.run, function.node
    scope = Scope(run.store(), function.closure)
    scope.store.update(variables.items())
    frame = Frame(run, function.module, scope, context, node, function, caller, caller.depth + 1, hops)
    frame.receiver = variables[node.parameters[0].name] if function.owner and node.parameters else None
    frame.arguments, frame.called_at, frame.entered_in_graph = variables, caller.statement, context.is_graph
    for parameter in node.parameters if run.watch else ():
        run.watch(frame, parameter, parameter.name, variables[parameter.name])  # type: ignore[misc]
    run.has_run.add(node)
    run.active.add(node)
    loop_depth, run.loop_depth = run.loop_depth, 0
    exit_ = statements.execute(frame, node.body)
    run.loop_depth = loop_depth
    run.active.discard(node)
    if node.is_generator:
        return replace(run.items("iterator", None, frame.result or UNKNOWN), module=function.module, node=node)
    if frame.result is None:
        # An empty or raising body is usually a placeholder for a subclass's.
        return UNKNOWN if exit_ is Exit.RAISE or function.owner else NONE
    return frame.result
