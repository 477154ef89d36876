"""Where no flow proves a KerasTensor: the signs that code builds a functional model."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain import kept_tensors, keras_state, tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.naming import role_of
from tfmigrate.analysis.domain.state import Frame, Mode
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Class,
    Kind,
    Tensor,
    Trail,
    Unknown,
    Value,
    is_symbolic,
    leaves,
    marks_of,
    tensors_in,
)
from tfmigrate.syntax import nodes

FROM_SYMBOLIC = ("from a symbolic tensor",)
"""The mark of what unread code makes of one."""


def likely(trail: Trail) -> Tensor:
    return Tensor(Kind.KERAS, trail=trail, is_likely=True, may_be_nest=True)


def unfollowed(frame: Frame, node: nodes.Node, values: Sequence[Value]) -> Value:
    """The result of code that is not followed. What is given a KerasTensor usually returns one."""
    source = tensors.dominant(tensors_in(*values))
    if source and source.kind is Kind.KERAS and not frame.context.is_graph:
        return keras_state.made_from(
            likely(frame.trail(node, "this call likely returns one too", source.trail)), values
        )
    return Unknown(frozenset({FROM_SYMBOLIC})) if is_symbolic(source) else UNKNOWN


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
    if (
        entry
        and entry.owner
        and _is_layer(entry.owner)
        and not re.search("build|__init__|__call__|model", entry.node.name)
    ):
        return False  # its helpers run in call(), if only through a base class
    return any(type(leaf) is Unknown or keras_state.is_of_unknown_origin(leaf) for leaf in leaves(value))


def _is_layer(cls: Class) -> bool:
    return cls.library is not None and role_of(cls.library.name) == "layer"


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
