"""Take the calls that `tfmigrate trace` let through as observed."""

from __future__ import annotations

from collections.abc import Sequence

from tfmigrate.analysis.domain.facts import Argument
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    Const,
    Function,
    Instance,
    Kind,
    Partial,
    Symbol,
    Tensor,
    Trail,
    Value,
    options,
    tensors_in,
)
from tfmigrate.analysis.interpreter import statements
from tfmigrate.knowledge import ops
from tfmigrate.syntax import nodes


def apply_trace(frame: Frame, node: nodes.Call, callee: Value, arguments: list[Argument]) -> Value:
    """Where a recorded run saw this call receive KerasTensors, take that as given. Returns the callee."""
    (line, _), (end_line, end_column) = map(frame.module.position, (node.start, node.end))
    for traced in sorted(frame.module.recording.calls, key=repr):
        op = symbol(traced.op.replace("tf.", "tensorflow.", 1) if traced.op.startswith("tf.") else traced.op)
        if traced.span:
            is_here = traced.span[2:] == (end_line, end_column)
        else:
            is_here = line <= traced.line <= end_line and _may_name(callee, op)
        if is_here and not frame.context.is_graph:
            _prove_arguments(frame, node, arguments, traced.arguments)
            is_named = type(callee) is Symbol and ops.is_op(callee.name) and not callee.name.endswith("computed_name")
            return callee if is_named else op
    return callee


def _may_name(callee: Value, op: Symbol) -> bool:
    """Without columns, a call is told by its callee."""
    if type(callee) is Symbol:
        return callee.name.rpartition(".")[2] in (op.name.rpartition(".")[2], "computed_name")
    return any(type(choice) not in (Function, Instance, Const, Partial) for choice in options(callee))


def _prove_arguments(frame: Frame, node: nodes.Call, arguments: list[Argument], places: Sequence[int | str]) -> None:
    trail = Trail(frame.module, node, "a recorded run passed a KerasTensor there", is_observed=True)
    positional = [argument for argument in arguments if argument.keyword is None]
    named = [it for it in arguments if it.keyword in places] + [
        it for index, it in enumerate(positional) if index in places
    ]
    for argument in named:
        if not any(tensor.kind is Kind.KERAS and not tensor.is_likely for tensor in tensors_in(argument.value)):
            argument.value = Tensor(Kind.KERAS, trail=trail)
            if argument.node and type(argument.node.value) is nodes.Name:
                statements.bind(frame, argument.node.value.id, argument.value)
    if not named:  # it is inside a list, or comes through `*`
        arguments.append(Argument("", Tensor(Kind.KERAS, trail=trail)))
