"""Losses and metrics that a model adds itself, and what Keras 2 passed to the others."""

from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3


def add_loss(layer: Any, loss: Any) -> None:
    """Add a loss that is a function without arguments, or a tensor of a functional model."""
    if not _KERAS_3:
        layer.add_loss(loss)
    elif callable(loss):
        earlier = layer._get_own_losses
        layer._get_own_losses = lambda: [*earlier(), loss()]
    else:
        for tensor in tf.nest.flatten(loss):
            if isinstance(tensor, tf.keras.KerasTensor):
                _compute_too(layer, _Tally(), tensor)
            else:
                layer.add_loss(tensor)


def add_metric(layer: Any, value: Any, name: Any = None, aggregation: Any = "mean") -> None:
    """Log the mean of a value: in a layer's call(), or of a tensor of a functional model."""
    if not _KERAS_3:
        layer.add_metric(value, name=name, aggregation=aggregation)
    elif isinstance(value, tf.keras.KerasTensor):
        _compute_too(layer, _Tally(name), value)
    else:
        if not any(metric.name == name for metric in layer._metrics):
            with tf.init_scope():
                layer._metrics.append(tf.keras.metrics.Mean(name=name))
        next(metric for metric in layer._metrics if metric.name == name).update_state(value)


@tf.keras.utils.register_keras_serializable("keras2")
class _Tally(tf.keras.layers.Layer):
    """Hands on its first input, and adds the second to the loss, or to a metric."""

    def __init__(self, metric_name: Any = None, **options: Any) -> None:
        options.setdefault("name", "add_metric" if metric_name else "add_loss")
        super().__init__(**{**options, "autocast": False})
        self.mean = tf.keras.metrics.Mean(name=metric_name) if metric_name else None

    def call(self, inputs: Any) -> Any:
        if self.mean:
            self.mean.update_state(inputs[1])
        else:
            self.add_loss(logged_as_mean(inputs[1]))
        return inputs[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None

    def get_config(self) -> Any:
        return {**super().get_config(), "metric_name": self.mean.name if self.mean else None}


def _compute_too(model: Any, tally: Any, tensor: Any) -> None:
    """Keras 3 runs only what leads to an output, so the first output is led through the layer."""
    graph = getattr(model, "_functional", model)
    if not hasattr(graph, "operations"):
        return  # a subclass runs call() on symbols only to show itself, and adds the tensor when it really runs
    tally.name += f"_{len(model.layers)}"
    first, *others = graph.outputs
    outputs = tf.nest.pack_sequence_as(graph._outputs_struct, [tally([first, tensor]), *others])
    extended = tf.keras.Model(graph._inputs_struct, outputs)
    for part in ("_outputs", "_outputs_struct", "_nodes", "_nodes_by_depth", "_operations", "_operations_by_depth"):
        vars(graph)[part] = vars(extended)[part]
    for layer in extended.layers:
        if layer not in model._layers and (graph is model or layer is tally):
            model._layers.append(layer)


def logged_as_mean(losses: Any) -> Any:
    """A number with the mean of the losses as its value, and the gradient of their sum."""
    total = tf.reduce_sum(losses)
    return tf.stop_gradient(tf.reduce_mean(losses)) + (total - tf.stop_gradient(total))


def count_frozen_penalties(model: Any) -> Any:
    """Keep the regularizers of frozen layers in the loss."""
    if _KERAS_3:
        model._get_regularization_losses = lambda: [it.regularizer(it) for it in model.weights if it.regularizer]
    return model


def keras2_targets(y_true: Any, y_pred: Any) -> Any:
    """Targets of shape (n,) as (n, 1), for predictions with two axes."""
    return tf.expand_dims(y_true, -1) if len(y_true.shape) == 1 and len(y_pred.shape) == 2 else y_true


def masked_weights(sample_weight: Any, y_pred: Any) -> Any:
    """The sample weights, with zero where the predictions are masked."""
    mask = getattr(y_pred, "_keras_mask", None)
    if mask is None or not _KERAS_3:
        return sample_weight
    mask = tf.cast(mask, y_pred.dtype)
    if sample_weight is None:
        return mask
    weights = tf.cast(sample_weight, mask.dtype)
    return mask * (weights[..., None] if len(weights.shape) < len(mask.shape) else weights)


def registered(names: Any) -> Any:
    """The loss, activation or the like that is registered under a name, or under each of a nest of them."""

    def find(name: Any) -> Any:
        found = tf.keras.utils.get_registered_object(name) if isinstance(name, str) else None
        return found() if isinstance(found, type) else found or name

    return names if isinstance(names, dict) and "class_name" in names else tf.nest.map_structure(find, names)
