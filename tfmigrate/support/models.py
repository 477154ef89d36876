"""How Keras 2 listed a model's layers, and matched and named its results."""

from typing import Any

import numpy as np
import tensorflow as tf

from .op_layers import _KERAS_3


def keras2_layers(model: Any) -> Any:
    """The layers of a model, with an entry for each operator such as `+` between them."""
    found = list(getattr(model, "operations", model.layers))
    for operation in found:
        if not isinstance(operation, tf.keras.layers.Layer):
            for name in ("weights", "trainable_weights", "non_trainable_weights"):
                setattr(operation, name, ())
            operation.get_weights, operation.trainable = list, getattr(operation, "trainable", True)
    return found


def metrics_names(model: Any) -> Any:
    """The name of each number that evaluate() returns."""
    if not _KERAS_3:
        return model.metrics_names
    if model._compile_metrics is not None and not model._compile_metrics.built:
        return []
    return tf.nest.flatten(model._flatten_metrics_in_order({name: name for name in model.get_metrics_result()}))


def name_logs_after_layers(model: Any) -> None:
    """Log the loss and metrics of each output in a dict under the name of its layer, not under its key."""
    if not _KERAS_3:
        return
    names = {key: tensor._keras_history[0].name for key, tensor in model._outputs_struct.items()}

    def results() -> Any:
        for key, name in names.items():
            for tracker in getattr(model._compile_loss, "metrics", ()):
                tracker.name = f"{name}_loss" if tracker.name == f"{key}_loss" else tracker.name
            for kind in ("_flat_metrics", "_flat_weighted_metrics"):
                for group in filter(None, getattr(model._compile_metrics, kind, ())):
                    group.output_name = name if group.output_name == key else group.output_name
        return type(model).get_metrics_result(model)

    model.get_metrics_result = results


def log_outputs_as_keras2(model: Any) -> None:
    """Weigh each output's logged loss by the size of the batch, and list the results output by output."""
    if not _KERAS_3:
        return
    loss, tracker = model._compile_loss, model._loss_tracker
    for inner in model._flatten_layers(include_self=False):
        model._metrics.extend(it for it in inner._metrics if it not in model.metrics)
    if loss is None:  # without targets, Keras 2 did not know the size
        tracker.update_state = lambda value, **_: type(tracker).update_state(tracker, value)

    def compute(y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        vars(loss)["_batch_size"] = tf.shape(tf.nest.flatten(y_pred)[0])[0]
        return type(loss).call(loss, y_true, y_pred, sample_weight)

    def build(y_true: Any, y_pred: Any) -> None:
        type(loss).build(loss, y_true, y_pred)
        if not loss.metrics and len(tf.nest.flatten(y_pred)) > 1:
            loss.metrics.append(tf.keras.metrics.Mean(name=f"{loss._flat_losses[0].name}_loss"))
        for mean in loss.metrics:
            mean.update_state = lambda value, it=mean, **_: type(it).update_state(it, value, loss._batch_size)

    def in_order(logs: Any) -> Any:
        metrics = model._compile_metrics
        names = [*(it.name for it in model.metrics), *(metrics.result() if metrics and metrics.built else ()), *logs]
        results = [logs[name] for name in dict.fromkeys(names) if name in logs]
        return results[0] if len(results) == 1 else results

    if hasattr(loss, "_flat_losses"):
        loss.call, loss.build = compute, build
    model._flatten_metrics_in_order = in_order


def per_output(model: Any, values: Any, default: Any = None) -> Any:
    """One value for each output, from a dict that may leave some out, or from a list that may be too long."""
    if not _KERAS_3:
        return values
    keyed = getattr(model, "_outputs_struct", model)
    is_stack = isinstance(model, tf.keras.Sequential)
    names = list(keyed) if isinstance(keyed, dict) else [model.layers[-1].name] if is_stack else model.output_names
    if isinstance(values, (list, tuple)):
        return list(values)[: len(names)]
    if not isinstance(values, dict):
        return values
    if default is not None and (sizes := [np.shape(it)[:1] for it in values.values() if np.ndim(it)]):
        default = np.full(sizes[0], default, "float32")
    if isinstance(keyed, dict):
        return {name: values.get(name, default) for name in names}
    return [values.get(name, default) for name in names] if len(names) > 1 else values.get(names[0], default)


def class_weighted(targets: Any, class_weight: Any) -> Any:
    """The weight of each target's class, for one-hot or integer targets with any number of axes."""
    targets = np.asarray(targets)
    classes = targets.argmax(-1) if targets.shape[-1] > 1 else targets[..., 0].round().astype(int)
    return np.array([class_weight[index] for index in range(len(class_weight))], "float32")[classes]


def predict_classes(model: Any, x: Any, batch_size: Any = 32, verbose: Any = 0) -> Any:
    scores = model.predict(x, batch_size=batch_size, verbose=verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")
