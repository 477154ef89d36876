"""What layers and models could do in Keras 2."""

import functools
import inspect
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .variables import _paired


def input_shape_of(layer: Any) -> Any:
    """The shape of a layer's input, or of each one, as Keras 2's input_shape gave it."""
    return _shapes_at(layer, "input")


def output_shape_of(layer: Any) -> Any:
    """The shape of a layer's output, or of each one, as Keras 2's output_shape gave it."""
    return _shapes_at(layer, "output")


def _shapes_at(layer: Any, end: str) -> Any:
    if isinstance(layer, tf.keras.Model):
        return getattr(layer, f"{end}_shape")
    tensors = [layer.output] if isinstance(layer, tf.keras.layers.InputLayer) else getattr(layer, end)
    return tf.nest.map_structure(lambda tensor: tuple(tensor.shape), tensors)


def reset_states(model: Any) -> None:
    """Clear the state of a model's stateful layers."""
    for layer in model.layers:
        if isinstance(layer, tf.keras.Model):
            reset_states(layer)
        elif getattr(layer, "stateful", False):
            layer.reset_states()


def get_initial_state(cell: Any, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
    if "dtype" in inspect.signature(cell.get_initial_state).parameters:
        return cell.get_initial_state(inputs=inputs, batch_size=batch_size, dtype=dtype)
    states = cell.get_initial_state(batch_size if inputs is None else tf.shape(inputs)[0])
    return states[0] if len(states) == 1 and not hasattr(cell, "cells") else states


def add_weight(layer: Any, name: Any = None, shape: Any = None, *, experimental_autocast: bool, **options: Any) -> Any:
    return add_weight_as_keras2(layer, name, shape, experimental_autocast=experimental_autocast, **options)


def add_weight_as_keras2(owner: Any, name: Any = None, shape: Any = None, *args: Any, **options: Any) -> Any:
    """add_weight of a layer or metric, with the options of a tf.Variable."""
    if not _KERAS_3:
        return owner.add_weight(name, () if shape is None else shape, *args, **options)
    if isinstance(owner, tf.keras.metrics.Metric):
        options.setdefault("initializer", "zeros")
    options.update((it, args[index]) for index, it in enumerate(_WEIGHT_OPTIONS[: len(args)]))
    if "experimental_autocast" in options:
        options["autocast"] = options.pop("experimental_autocast")
    if hasattr(options.get("aggregation"), "name"):
        options["aggregation"] = options["aggregation"].name.lower()
    if options.get("dtype") == "string":  # Keras's initializers make only numbers
        text = getattr(options.get("initializer"), "value", "")
        options["initializer"] = lambda shape, dtype=None: tf.broadcast_to(text, shape)
    taken = inspect.signature(owner.add_weight).parameters
    kept = {key: it for key, it in options.items() if key in taken and it is not None}
    return owner.add_weight(name=name and name.replace("/", "_"), shape=() if shape is None else tuple(shape), **kept)


_WEIGHT_OPTIONS = "dtype initializer regularizer trainable constraint".split()


def with_weights(layer: Any, weights: Any) -> Any:
    """Give a layer these values once it is built, as weights= did."""
    if weights is None or not _KERAS_3:
        layer._initial_weights = weights
        return layer
    build = layer.build

    @functools.wraps(build)
    def build_and_set(*args: Any, **options: Any) -> None:
        build(*args, **options)
        for weight, value in _paired(layer, weights):
            if weight._value is None:  # it is made when the trace that builds the layer ends
                weight._initializer = tf.keras.initializers.Constant(value)
            else:
                with tf.init_scope():
                    weight.assign(value)

    layer.build = build_and_set
    return layer


def add_weight_from(layer: Any, initial_value: Any, dtype: Any = None, **options: Any) -> Any:
    """Add a weight that starts at this value. Keras 3 would not train or save a tf.Variable."""
    with tf.init_scope():
        value = tf.convert_to_tensor(initial_value() if callable(initial_value) else initial_value, dtype)
    return layer.add_weight(shape=value.shape, dtype=value.dtype.name, initializer=lambda *_, **__: value, **options)


def reset_states_to(layer: Any, states: Any) -> None:
    """Give a stateful recurrent layer these states, or zeros for None."""
    layer.reset_states()
    for index, value in enumerate(tf.nest.flatten([] if states is None else states)):
        tf.nest.flatten(layer.states)[index].assign(value)


def add_update(layer: Any, updates: Any, inputs: Any = None) -> None:
    """Run the updates that are functions, unless the layer is frozen. The others have run already."""
    for update in tf.nest.flatten(updates):
        if callable(update) and layer.trainable:
            update()


def once_built(traced: Any) -> Any:
    """For a layer's tf.function: keep no trace that Keras 3 makes while the weights are only stand-ins."""
    if not _KERAS_3:
        return traced
    from keras.src.backend.common.stateless_scope import in_stateless_scope

    @functools.wraps(traced.python_function)
    def run(layer: Any, *args: Any, **options: Any) -> Any:
        function = tf.function(traced.python_function) if in_stateless_scope() else traced
        return function.__get__(layer, type(layer))(*args, **options)

    return run


def build_input_shape(layer: Any) -> Any:
    """The shape that a layer or model was built for."""
    return layer.get_build_config()["input_shape"] if _KERAS_3 else layer._build_input_shape


def deserialize_layer(config: Any, custom_objects: Any = None, **options: Any) -> Any:
    """Like keras.layers.deserialize, which in Keras 3 finds its own layers only if the config names their module."""
    if not _KERAS_3:
        return tf.keras.layers.deserialize(config, custom_objects, **options)
    name = config["class_name"]
    known = {**vars(tf.keras.models), **vars(tf.keras.layers), **tf.keras.utils.get_custom_objects()}
    found = {name: known[name]} if name in known and "module" not in config else {}
    return tf.keras.layers.deserialize(config, {**found, **(custom_objects or {})})


def deserialize_object(config: Any, custom_objects: Any = None, *, module_objects: Any, **options: Any) -> Any:
    """Like deserialize_keras_object, which in Keras 3 looks in module_objects only for a config without a module."""
    if _KERAS_3 and module_objects:
        custom_objects = {**{name: it for name, it in module_objects.items() if callable(it)}, **(custom_objects or {})}
    return tf.keras.utils.deserialize_keras_object(config, custom_objects, module_objects=module_objects, **options)
