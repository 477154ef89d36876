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
)
from tfmigrate.analysis.models import support_code, unknown_objects
from tfmigrate.analysis.models.handlers import HANDLERS, handles
from tfmigrate.analysis.models.keras import keras_calls, keras_objects
from tfmigrate.analysis.models.numpy import arrays, random_draws
from tfmigrate.analysis.models.python import builtin_functions, containers, string_functions, version_functions
from tfmigrate.analysis.models.tensorflow import (
    contracting_ops,
    control_flow,
    dataset_sources,
    datasets,
    library_objects,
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
    contracting_ops,
    control_flow,
    dataset_sources,
    making_ops,
    selecting_ops,
    shaping_ops,
)


support_piece = support_code.piece


def attribute(frame: Frame, node: nodes.Node, base: Value, name: str) -> Value | None:
    if type(base) is Instance:
        return keras_objects.attribute(frame, node, base, name)
    if type(base) is Unknown:
        return keras_objects.attribute_of_unknown(frame, node, base, name)
    return tensor_objects.attribute(frame, node, base, name)


def call_library(frame: Frame, call: Call) -> Value:
    result = _call_library(frame, call)
    if type(result) is Items and result.kind == "iterator" and result.node is None:
        result.module, result.node = frame.module, call.node  # which tells it from a generator
    return result


def _call_library(frame: Frame, call: Call) -> Value:
    callee = call.callee
    if type(callee) is Symbol:
        return _call_symbol(frame, call, callee)
    if type(callee) is Method:
        return _call_method(frame, call, callee.receiver)
    assert type(callee) is Instance
    if callee.role in ("layer", "model", "loss", "metric"):
        return keras_calls.call_object(frame, call, callee)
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
    if root.startswith(("tf", "tensorflow")) and name.endswith("Dataset"):
        return Dataset(datasets.some_element(), call)
    if name.rpartition(".")[2][:1].isupper() or role_of(name) != "other":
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
        return library_objects.call_method(frame, call, receiver) or keras_objects.call_method(frame, call, receiver)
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


@handles("tf.init_scope", "contextlib.suppress", "np.random.default_rng")
def _marker_object(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return Instance(None, call.callee, "other", frame.run.store(), call)
