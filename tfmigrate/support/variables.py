"""Weights as Keras 2 had them: TensorFlow variables with whole names, in its order."""

import re
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3


def tf_variables(variables: Any) -> Any:
    """The tf.Variable inside a weight, or inside each of a nest of them."""
    return tf.nest.map_structure(lambda it: it.value if hasattr(it, "path") else it, variables)


def variable_name(variable: Any) -> Any:
    """The name with its layers, such as "dense/kernel:0". That of Keras 3 is "kernel"."""
    return re.sub(r"^sequential(_\d+)?/", "", variable.path) + ":0" if hasattr(variable, "path") else variable.name


def set_keras2_weights(layer: Any, arrays: Any) -> None:
    """Like set_weights, for arrays in the order in which Keras 2 listed the weights."""
    for weight, array in _paired(layer, arrays):
        weight.assign(array)
    _finalize(layer)


def _paired(layer: Any, arrays: Any) -> Any:
    weights = {id(weight): weight for weight in (_in_keras2_order(layer) if _KERAS_3 else layer.weights)}
    if len(weights) != len(arrays):
        raise ValueError(f"{layer.name} has {len(weights)} weights, and was given {len(arrays)} arrays.")
    return [(weight, arrays[index]) for index, weight in enumerate(weights.values())]


def set_weights(layer: Any, arrays: Any) -> None:
    """Set the weights, and make each Normalization layer use its new ones."""
    layer.set_weights(arrays)
    _finalize(layer)


def _finalize(layer: Any) -> None:
    for part in layer._flatten_layers():
        if isinstance(part, tf.keras.layers.Normalization):
            part.finalize_state()


def _in_keras2_order(layer: Any) -> Any:
    if isinstance(layer, tf.keras.metrics.Metric):
        return layer.variables
    if not isinstance(layer, tf.keras.Model):
        return layer.trainable_weights + layer.non_trainable_weights
    parts = layer.layers
    if not isinstance(layer, tf.keras.Sequential) and not hasattr(layer, "operations"):
        kept = [it for name, it in vars(layer).items() if not re.match(_BOOKKEEPING, name)]
        parts = [it for it in tf.nest.flatten(kept) if isinstance(it, (tf.keras.layers.Layer, tf.keras.metrics.Metric))]
    inner = [weight for part in parts for weight in _in_keras2_order(part)]
    return inner + layer._trainable_variables + layer._non_trainable_variables


_BOOKKEEPING = "_(layers|metrics|loss_tracker|compile_metrics|self_.*)$"


def tracked_by(layer: Any, module: Any) -> Any:
    """Make a tf.Variable, or those that a tf.Module has by now, weights of the layer."""
    if not _KERAS_3:
        return module
    from keras.src.backend.common import global_state

    known = {id(it._value) for it in layer.variables}
    scope = global_state.get_global_attribute("stateless_scope")
    global_state.set_global_attribute("stateless_scope", None)  # there a weight could not have its value at once
    try:
        for variable in (it for it in getattr(module, "variables", [module]) if id(it) not in known):
            name = variable.name.partition(":")[0].rpartition("/")[2]
            with tf.init_scope():
                weight = tf.keras.Variable(
                    variable.numpy(), dtype=variable.dtype.name, trainable=variable.trainable, name=name
                )
            weight._value = variable
            layer._track_variable(weight)
    finally:
        global_state.set_global_attribute("stateless_scope", scope)
    return module


class ModuleWithLayers(tf.Module):
    """A tf.Module whose variables include those of its Keras layers."""

    @property
    def variables(self) -> Any:
        found = self._flatten(predicate=lambda it: isinstance(it, (tf.Variable, tf.keras.layers.Layer)))
        each = [weight for it in found for weight in tf_variables(getattr(it, "variables", [it]))]
        return tuple({id(variable): variable for variable in each}.values())

    @property
    def trainable_variables(self) -> Any:
        layers = self._flatten(predicate=lambda it: isinstance(it, tf.keras.layers.Layer))
        frozen = {id(it) for layer in layers for it in tf_variables(layer.non_trainable_variables)}
        return tuple(it for it in self.variables if it.trainable and id(it) not in frozen)

    @property
    def non_trainable_variables(self) -> Any:
        trainable = set(map(id, self.trainable_variables))
        return tuple(it for it in self.variables if id(it) not in trainable)
