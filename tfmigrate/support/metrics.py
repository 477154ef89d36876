"""Metrics and losses that count as they did in Keras 2."""

from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .ports import _port


@_port
class Keras2SparseCategoricalCrossentropy(tf.keras.metrics.SparseCategoricalCrossentropy):
    """The metric, whose mean leaves the ignored class out."""

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        if sample_weight is None:
            sample_weight = tf.ones(tf.shape(y_pred)[:-1])
        return super().update_state(y_true, y_pred, sample_weight)


def per_element(metric: Any) -> Any:
    """Make a mean count each element once. Keras 3 counts each sample once, however long it is."""
    if not _KERAS_3:
        return metric

    def update_state(*values: Any, sample_weight: Any = None) -> Any:
        is_pair = isinstance(metric, tf.keras.metrics.MeanMetricWrapper)
        if sample_weight is None and len(values) == 1 + is_pair:
            shape = tf.shape(values[-1])
            sample_weight = tf.cast(tf.reduce_prod(shape[1:-1] if is_pair else shape[1:]), metric.dtype)
            values = tuple(map(tf.identity, values))  # with a weight, a mask would count too
        return type(metric).update_state(metric, *values, *[sample_weight][: sample_weight is not None])

    metric.update_state = update_state
    return metric


def keras2_binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> Any:
    """The mean over the last axis, which Keras 3 does not take."""
    y_pred = tf.convert_to_tensor(y_pred)
    is_right = tf.cast(y_true, y_pred.dtype) == tf.cast(y_pred > threshold, y_pred.dtype)
    return tf.reduce_mean(tf.cast(is_right, tf.keras.backend.floatx()), -1)


def keras2_metric(identifier: Any) -> Any:
    """Like keras.metrics.get, but the name of a function gives that function, and no running mean."""
    found = tf.keras.metrics.get(identifier)
    is_function = isinstance(identifier, str) and (identifier.islower() or identifier.isupper())
    return getattr(found, "_fn", found) if is_function and _KERAS_3 else found


def broadcasting(loss: Any) -> Any:
    """The loss, which pairs every target of shape (n,) with every prediction of shape (n, 1), or the reverse."""

    def call(y_true: Any, y_pred: Any, *args: Any, **options: Any) -> Any:
        if isinstance(loss, tf.keras.losses.Loss) and tf.is_tensor(y_true) and tf.is_tensor(y_pred):
            return loss(y_true, y_pred, *args, **options)
        shape = tf.broadcast_dynamic_shape(tf.shape(y_true), tf.shape(y_pred))
        return loss(tf.broadcast_to(y_true, shape), tf.broadcast_to(y_pred, shape), *args, **options)

    return call


@tf.keras.utils.register_keras_serializable("keras2")
class MeanTensor(tf.keras.metrics.Metric):
    """The mean of each element by itself."""

    def __init__(self, name: str = "mean_tensor", dtype: Any = None, shape: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        self.total = self.count = None
        if shape is not None:
            self._make_sums(shape)

    def _make_sums(self, shape: Any) -> None:
        with tf.init_scope():
            self.total, self.count = [
                self.add_weight(name=it, shape=tuple(shape), initializer="zeros") for it in ("total", "count")
            ]

    def update_state(self: Any, values: Any, sample_weight: Any = None) -> None:
        values, weights = (
            tf.cast(values, self.dtype),
            tf.cast(1 if sample_weight is None else sample_weight, self.dtype),
        )
        if self.total is None:
            self._make_sums(values.shape)
        weights = tf.reshape(weights, [*weights.shape, *[1] * (values.shape.rank - weights.shape.rank)])
        self.total.assign_add(values * weights)
        self.count.assign_add(tf.ones_like(values) * weights)

    def result(self) -> Any:
        return tf.math.divide_no_nan(self.total, self.count)

    def reset_state(self) -> None:
        for variable in self.variables:
            variable.assign(tf.zeros_like(variable))
