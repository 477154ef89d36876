"""What a model's own train_step and test_step used in Keras 2."""

import functools
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3


def compiled_loss(
    model: Any, y_true: Any, y_pred: Any, sample_weight: Any = None, regularization_losses: Any = None
) -> Any:
    """The loss given to compile(), plus only these penalties. It is logged as "loss"."""
    if not _KERAS_3:
        return model.compiled_loss(y_true, y_pred, sample_weight, regularization_losses)
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    parts = [tf.reduce_sum(tf.cast(it, tf.keras.backend.floatx())) / replicas for it in regularization_losses or ()]
    if y_true is not None and model._compile_loss is not None:
        parts.append(model._compile_loss(y_true, y_pred, sample_weight))
    if type(model).compute_loss is not tf.keras.Model.compute_loss:
        model._loss_tracker.update_state = lambda *_, **__: None  # Keras 2 did not log the result of compute_loss
    return _logged(model, tf.add_n(parts), y_pred) if parts else None


def compute_loss(model: Any, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None) -> Any:
    """The model's compute_loss(), logged as "loss"."""
    loss = model.compute_loss(x, y, y_pred, sample_weight)
    return _logged(model, loss, y_pred) if _KERAS_3 else loss


def _logged(model: Any, loss: Any, y_pred: Any) -> Any:
    size, replicas = tf.shape(tf.nest.flatten(y_pred)[0])[0], tf.distribute.get_strategy().num_replicas_in_sync
    tf.keras.metrics.Mean.update_state(model._loss_tracker, tf.reduce_mean(loss) * replicas, size)
    return loss


def compiled_metrics(model: Any) -> Any:
    """The metrics given to compile(), as one object with update_state()."""
    if not _KERAS_3:
        return model.compiled_metrics
    return model._compile_metrics or _NoMetrics()


class _NoMetrics:
    metrics = ()

    def update_state(self, *_: Any, **__: Any) -> None:
        pass


def logging_own_loss(step: Any) -> Any:
    """Log the "loss" that a step returns. Keras 3 would log that of a tracker which the step never updates."""

    @functools.wraps(step)
    def run(model: Any, data: Any) -> Any:
        logs = step(model, data)
        if _KERAS_3:
            model._loss_tracker.reset_state()
            model._loss_tracker.update_state(logs.get("loss", 0.0))
        return logs

    return run
