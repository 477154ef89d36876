"""Where no flow proves a KerasTensor: the signs that code builds a functional model."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis import calls, iteration, kept_tensors, statements
from tfmigrate.analysis.facts import Argument, Call
from tfmigrate.analysis.library import datasets, keras_calls, keras_objects, ops, tensors
from tfmigrate.analysis.naming import symbol
from tfmigrate.analysis.state import Frame, Mode
from tfmigrate.analysis.values import (
    DYNAMIC,
    UNKNOWN,
    Const,
    Function,
    Instance,
    Kind,
    Partial,
    Symbol,
    Tensor,
    Trail,
    Unknown,
    Value,
    constant,
    leaves,
    marks_of,
    options,
    tensors_in,
)
from tfmigrate.syntax import nodes


def likely(trail: Trail) -> Tensor:
    return Tensor(Kind.KERAS, trail=trail, is_likely=True, may_be_nest=True)


def unfollowed(frame: Frame, node: nodes.Node, values: Sequence[Value]) -> Value:
    """The result of code that is not followed. What is given a KerasTensor usually returns one."""
    source = tensors.dominant(tensors_in(*values))
    if source and source.kind is Kind.KERAS and not frame.context.is_graph:
        return likely(frame.trail(node, "this call likely returns one too", source.trail))
    return UNKNOWN


def call_unknown(frame: Frame, call: Call) -> Value:
    callee = call.callee
    if type(callee) is Unknown and callee.is_dynamic:
        for value in call.values:
            kept_tensors.keep(frame, call.node, None, value)
    first = call.value(0, "inputs", "x")
    if first is None:
        return UNKNOWN
    result = unfollowed(frame, call.node, [first])
    if result is UNKNOWN and frame.context.mode is Mode.UNKNOWN and (marks := marks_of(first)):
        return Unknown(marks)
    return result


def passed_by_name(frame: Frame, node: nodes.Node, arguments: list[Argument]) -> list[Argument]:
    """The arguments as each candidate for a computed name gets them: it may never be the one."""
    for argument in arguments:
        kept_tensors.keep(frame, node, None, argument.value)
    return [
        Argument(it.keyword, replace(it.value, is_likely=True), it.node) if type(it.value) is Tensor else it
        for it in arguments
    ]


def call_method_of_unknown(frame: Frame, call: Call) -> Value:
    name, receiver = call.method, call.receiver
    key = constant(call.first())
    if name in ("get", "pop") and type(key) is str:
        return kept_tensors.recall(frame, call.node, f"[{key}", UNKNOWN)
    if name in ("setdefault", "update", "append", "extend", "add"):
        for value in call.values:
            kept_tensors.keep(frame, call.node, f"[{key}" if type(key) is str else None, value)
        return UNKNOWN
    if name in ("items", "values") and (marks := marks_of(receiver)):
        return frame.run.items(
            "iterator", None, frame.run.items("tuple", [UNKNOWN, Unknown(marks)]) if name == "items" else Unknown(marks)
        )
    if name == "run" and type(call.first()) in (Function, Partial):  # a distribution strategy's
        given = iteration.contents_of(frame, call.value(1, "args") or UNKNOWN).items
        calls.call_back(frame, call.node, call.first(), given or (), is_open=True)
        return UNKNOWN
    if name == "get_layer":
        return keras_objects.some_layer(frame, None)
    if name == "compile" and call.argument(None, "loss", "metrics", "optimizer"):
        return keras_calls.compile_model(frame, call, None)
    if name in ("get", "pop"):
        return DYNAMIC
    return datasets.call_method_of_unknown(frame, call)


def suppose(frame: Frame, node: nodes.Node, value: Value, note: str) -> Tensor:
    """The value is used as a KerasTensor is. The parameters that it came from are analysed again as such."""
    trail = frame.trail(node, note)
    for mark in marks_of(value):
        if type(mark) is str and mark:
            frame.run.building_parameters.setdefault(mark, trail)
    return likely(trail)


def may_be_building(frame: Frame, value: Value) -> bool:
    """Whether the value is one that nothing is known about, in code that may run while a model is built."""
    if frame.context.mode is not Mode.UNKNOWN or frame.run.root.is_test:
        return False
    entry = frame.run.entry
    if entry and entry.owner and entry.node.name in ("call", "forward", "train_step", "test_step", "predict_step"):
        return False
    return any(
        type(leaf) is Unknown or (type(leaf) is Tensor and leaf.kind is Kind.EAGER and leaf.marks)
        for leaf in leaves(value)
    )


def note_eager_use(frame: Frame, tensor: Tensor) -> None:
    """Code that asks a supposed KerasTensor for its value was written for real tensors."""
    if tensor.kind is Kind.KERAS and tensor.is_likely and frame.run.entry and frame.function is frame.run.entry:
        frame.run.settled.add(frame.run.entry.key)


def assume_arguments(frame: Frame, call: Call) -> None:
    """In a module that the user says builds models, an op's unknown operand is a KerasTensor."""
    if frame.context.is_graph or any(tensor.kind is Kind.KERAS for tensor in tensors_in(*call.values)):
        return
    for argument in call.arguments:
        if argument.keyword not in ("name", "dtype", "axis", "seed") and any(
            type(leaf) is Unknown for leaf in leaves(argument.value)
        ):
            trail = frame.trail(call.node, "its module is assumed to work on KerasTensors")
            argument.value = Tensor(Kind.KERAS, trail=trail, is_likely=True, may_be_nest=True)
            return


def apply_trace(frame: Frame, node: nodes.Call, callee: Value, arguments: list[Argument]) -> Value:
    """Where a recorded run saw this call receive KerasTensors, take that as proven. Returns the callee."""
    code = frame.module.code
    line, end_line = code.count("\n", 0, node.start) + 1, code.count("\n", 0, node.end) + 1
    end_column = len(code[code.rfind("\n", 0, node.end) + 1 : node.end].encode())
    for traced in frame.module.traced:
        op = symbol(traced.op.replace("tf.", "tensorflow.", 1) if traced.op.startswith("tf.") else traced.op)
        if traced.span:
            is_here = traced.span[2:] == (end_line, end_column)
        else:
            is_here = line <= traced.line <= end_line and _may_name(callee, op)
        if is_here and not frame.context.is_graph:
            _prove_arguments(frame, node, arguments, traced.arguments)
            return callee if type(callee) is Symbol and ops.is_op(callee.name) else op
    return callee


def _may_name(callee: Value, op: Symbol) -> bool:
    """Without columns, a call is told by its callee."""
    if type(callee) is Symbol:
        return callee.name.rpartition(".")[2] in (op.name.rpartition(".")[2], "computed_name")
    return any(type(choice) not in (Function, Instance, Const, Partial) for choice in options(callee))


def _prove_arguments(frame: Frame, node: nodes.Call, arguments: list[Argument], places: Sequence[int | str]) -> None:
    trail = frame.trail(node, "a recorded run passed a KerasTensor there")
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
