"""Choose the model for a call of something outside the project."""

from __future__ import annotations

import sys

from tfmigrate.analysis.domain import building
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.naming import role_of
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    Dataset,
    Instance,
    Items,
    Method,
    Python,
    StaticShape,
    Symbol,
    Table,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    constant,
)
from tfmigrate.analysis.interpreter import classes
from tfmigrate.analysis.models import unknown_objects
from tfmigrate.analysis.models.handlers import HANDLERS, handles
from tfmigrate.analysis.models.keras import keras_calls, keras_objects
from tfmigrate.analysis.models.numpy import arrays, random_draws
from tfmigrate.analysis.models.python import builtin_functions, containers, string_functions, version_functions
from tfmigrate.analysis.models.tensorflow import (
    control_flow,
    datasets,
    making_ops,
    op_results,
    selecting_ops,
    shaping_ops,
    tensor_objects,
)
from tfmigrate.knowledge import ops
from tfmigrate.syntax import nodes

# Imported only for the handlers that they register.
_REGISTERED = (
    builtin_functions,
    version_functions,
    control_flow,
    making_ops,
    selecting_ops,
    shaping_ops,
)


def attribute(frame: Frame, node: nodes.Node, base: Value, name: str) -> Value | None:
    if type(base) is Instance:
        return keras_objects.attribute(frame, node, base, name)
    if type(base) is Unknown:
        return keras_objects.attribute_of_unknown(frame, node, base, name)
    return tensor_objects.attribute(frame, node, base, name)


def call_library(frame: Frame, call: Call) -> Value:
    callee = call.callee
    if type(callee) is Symbol:
        return _call_symbol(frame, call, callee)
    if type(callee) is Method:
        return _call_method(frame, call, callee.receiver)
    assert type(callee) is Instance
    if callee.role in ("layer", "model", "loss", "metric"):
        return keras_calls.call_object(frame, call, callee)
    if callee.library and callee.library.name == "collections.namedtuple" and callee.created:
        return _named_tuple(frame, call, callee.created)
    return building.call_unknown(frame, call)


def _call_symbol(frame: Frame, call: Call, callee: Symbol) -> Value:
    name = callee.name
    if handler := HANDLERS.get(name):
        return handler(frame, call)
    if ops.is_op(name):
        return op_results.call_op(frame, call)
    root = name.partition(".")[0]
    if root == "np":
        return arrays.call_numpy(frame, call)
    if name.rpartition(".")[2][:1].isupper():
        return keras_objects.create(frame, call, callee, role_of(name))
    if root == "random":
        return random_draws.draw(frame, call)
    if root == "keras":
        return keras_calls.call_function(frame, call)
    if root in sys.stdlib_module_names or root == "tf":
        return UNKNOWN
    return building.call_unknown(frame, call)


def _call_method(frame: Frame, call: Call, receiver: Value) -> Value:
    if type(receiver) is Instance:
        if receiver.library and receiver.library.name.startswith("np."):
            return random_draws.draw(frame, call) if receiver.library.name.startswith("np.random.") else UNKNOWN
        return keras_objects.call_method(frame, call, receiver)
    if type(receiver) is Items:
        return containers.call_sequence_method(frame, call, receiver)
    if type(receiver) is Table:
        return containers.call_dict_method(frame, call, receiver)
    if type(receiver) is Const or type(receiver) is Python:
        return string_functions.call_method(frame, call, receiver)
    if type(receiver) is Dataset:
        return datasets.call_method(frame, call, receiver)
    if type(receiver) is Tensor or type(receiver) is StaticShape:
        return tensor_objects.call_method(frame, call, receiver)
    return unknown_objects.call_method(frame, call)


@handles("wrapper")
def _wrapper(frame: Frame, call: Call) -> Value:
    return Wrapped(call.first())


@handles("tf.init_scope", "contextlib.suppress", "collections.namedtuple", "np.random.default_rng")
def _marker_object(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return Instance(None, call.callee, "other", frame.run.store(), call)


def _named_tuple(frame: Frame, call: Call, definition: Call) -> Value:
    fields = constant(definition.value(1, "field_names"), ())
    instance = Instance(None, None, "other", frame.run.store(), call)
    classes.fill_fields(
        frame, instance, fields.replace(",", " ").split() if isinstance(fields, str) else fields or (), call
    )
    return instance
