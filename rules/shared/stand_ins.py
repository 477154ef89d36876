"""Code that takes the place of a symbol which Keras 3 has no name for."""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes


def for_keras(module: Module, node: nodes.Node, name: str) -> Fix | None:
    """`name` is the removed symbol's, relative to `keras`."""
    call = module.index.call_of(node)
    keywords = {argument.keyword for argument in call.arguments} if call else set()
    if port := tables.keras_successors().ports.get(name):
        return _plain(module, node, "use a port of it", edits.support(port))
    if name == "layers.experimental.SyncBatchNormalization":
        return _synchronized(module, node, call)
    if call is None or any(argument.star for argument in call.arguments):
        return None
    if name == "backend.function" and len(call.arguments) == 2:
        return _plain(module, node, "compute the tensors with a model", edits.support("backend_function"))
    if name == "backend.in_train_phase" and (len(call.arguments) == 3 or "training" in keywords):
        return _plain(module, node, "choose by the value of training", edits.support("in_train_phase"))
    if name == "backend.learning_phase" and _is_default_of_training(module, call):
        return Fix("default to inference, as Keras passes training itself", (edits.replace(module, call, "False"),))
    if name == "backend.learning_phase" and _is_input_of_function(module, call):
        return _plain(module, node, "mark the place of the training flag", edits.support("learning_phase"))
    if name == "backend.learning_phase":
        return _with_training(module, call, edits.replace(module, call, "bool(training)"))
    if name == "backend.in_train_phase":
        renamed = edits.replace(module, node, edits.support("in_train_phase"))
        return _with_training(module, call, renamed, edits.add_argument(module, call, "training=training"))
    return None


def _is_input_of_function(module: Module, call: nodes.Call) -> bool:
    outer = next((it for it in module.index.around(call) if type(it) is nodes.Call), None)
    return outer is not None and module.index.name_of(outer.function) in ("function", "backend_function")


def _with_training(module: Module, node: nodes.Node, *changes: Edit) -> Fix | None:
    """Make edits that need the `training` of a layer's `call`."""
    function = module.index.function_around(node)
    if function is None or function.name != "call":
        return None
    if not any(it.name == "training" for it in function.parameters):
        if module.index.uses("training", function):
            return None
        changes = (edits.add_parameter(module, function, "training=None"), *changes)
    return Fix("choose by the training argument of call()", changes)


def _synchronized(module: Module, node: nodes.Node, call: nodes.Call | None) -> Fix:
    layer, title = f"{edits.KERAS}.layers.BatchNormalization", "use BatchNormalization with synchronized=True"
    if call:
        return Fix(title, (edits.replace(module, node, layer), edits.add_argument(module, call, "synchronized=True")))
    return _plain(module, node, "use a port of it", edits.support("SyncBatchNormalization"))


def _is_default_of_training(module: Module, call: nodes.Call) -> bool:
    """Whether this is `training = K.learning_phase()` in a `call` that takes `training`."""
    statement, function = module.index.parent(call), module.index.function_around(call)
    return (
        type(statement) is nodes.Assign
        and nodes.dotted(statement.targets[0]) == "training"
        and function is not None
        and function.name == "call"
        and any(parameter.name == "training" for parameter in function.parameters)
    )


def for_addons(module: Module, node: nodes.Node, name: str) -> Fix | None:
    """`name` is relative to `tensorflow_addons`. It may lead through inner modules, and on to an attribute."""
    addons, (area, *parts) = tables.addons(), name.split(".")
    ports = addons.ports.get(area, tables.Pairs())
    for part in reversed(parts):
        equivalent = addons.equivalents.get(f"{area}.{part}")
        if equivalent and (fix := _with_equivalent(module, node, equivalent)):
            return fix
        if part in ports:
            return _plain(module, node, "use a port of it", edits.support(ports[part] or part))
        if type(node) is not nodes.Attribute:
            break
        node = node.base
    return None


def _with_equivalent(module: Module, node: nodes.Node, equivalent: tables.AddonEquivalent) -> Fix | None:
    title, path = f"use keras.{equivalent.path}", f"{edits.KERAS}.{equivalent.path}"
    call, preset = module.index.call_of(node), equivalent.arguments
    if call is None:
        return None if preset else _plain(module, node, title, path)
    count = sum(argument.keyword is None for argument in call.arguments if not argument.star)
    if count > equivalent.most_positional or (preset and any(it.star or it.keyword in preset for it in call.arguments)):
        return None
    added = ", ".join(f"{keyword}={value}" for keyword, value in preset.items() if count < 2)
    return Fix(title, (edits.replace(module, node, path), *[edits.add_argument(module, call, added)] * bool(added)))


def _plain(module: Module, node: nodes.Node, title: str, path: str) -> Fix:
    return Fix(title, (edits.replace(module, node, path),))
