"""Call an op: find the kind of its result, and the model that gives its dtype and shape."""

from __future__ import annotations

from functools import cache, partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import building, keras_state, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Kind, Tensor, Value, marks_of, options, tensors_in
from tfmigrate.analysis.models.handlers import MODELS, Model
from tfmigrate.analysis.models.tensorflow import computing_ops, records, tabled_ops
from tfmigrate.knowledge import op_shapes, tables
from tfmigrate.knowledge.ops import modelled_as


@cache
def _model_for(name: str) -> Model | None:
    if name in tables.ops().scalar_only and name not in MODELS:
        return records.decoded
    if signature := op_shapes.signatures().get(name):
        return partial(tabled_ops.describe, signature)
    return MODELS.get(name) or computing_ops.model_of_group(name)


def describe(frame: Frame, call: Call, name: str, result: Tensor) -> Value:
    model = _model_for(name)
    if model is None:
        result.may_be_nest = True
        return result
    found = model(frame, call, result) or result
    if type(found) is Tensor and not found.batched_by and found.known_shape and (first := found.known_shape.dims[:1]):
        batches = (it for it in tensors_in(*call.values) if it.batched_by and it.shape.dim(0).size is first[0].size)
        found.batched_by = next((it.batched_by for it in batches), None)
    return found


def call_op(frame: Frame, call: Call) -> Value:
    name = modelled_as(call.name)
    return join_all(frame.run, [describe(frame, it, name, result_of(frame, call)) for it in _for_each_layout(call)])


def _for_each_layout(call: Call) -> list[Call]:
    """An operand that is dense for one setting and sparse for another gives a result that is too."""
    choices = options(call.arguments[0].value) if call.arguments else ()
    if len({it.layout for it in choices if type(it) is Tensor}) < 2:
        return [call]
    return [replace(call, arguments=[replace(call.arguments[0], value=it), *call.arguments[1:]]) for it in choices]


def result_of(frame: Frame, call: Call) -> Tensor:
    """The op's result, as far as its arguments' kinds decide it."""
    if frame.module.assumes_keras_tensors:
        building.assume_arguments(frame, call)
    operands = tensors_in(*call.values)
    result = tensors.derived(frame, tensors.dominant(operands))
    result.producer = call
    # A parameter's name follows only the first argument: the others are as often sizes and options.
    result.marks = marks_of(call.first())
    for operand in operands:
        if operand.marks and not operand.marks <= result.marks:
            result.marks |= {mark for mark in operand.marks if type(mark) is not str}
    result.marks = keras_state.unmasked(result.marks)
    if result.kind is Kind.SYMBOLIC and result.trail is None:
        result.trail = frame.trail(call.node, "the tensor is computed there")
    return result
