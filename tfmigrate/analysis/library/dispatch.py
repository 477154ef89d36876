"""Choose the model for a call of something outside the project."""

from __future__ import annotations

import sys

from tfmigrate.analysis import classes
from tfmigrate.analysis.facts import Call
from tfmigrate.analysis.library import (  # noqa: F401  (some only register their handlers)
    arrays,
    building,
    containers,
    control_flow,
    datasets,
    keras_calls,
    keras_objects,
    ops,
    python,
    random_draws,
    records,
    strings,
    tensors,
    tracing,
    type_tests,
    versions,
)
from tfmigrate.analysis.library.handlers import HANDLERS, handles
from tfmigrate.analysis.naming import role_of
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import (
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
    Value,
    Wrapped,
    constant,
)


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
        return ops.call_op(frame, call)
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
        return strings.call_method(frame, call, receiver)
    if type(receiver) is Dataset:
        return datasets.call_method(frame, call, receiver)
    if type(receiver) is Tensor or type(receiver) is StaticShape:
        return tensors.call_method(frame, call, receiver)
    return building.call_method_of_unknown(frame, call)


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
