"""Activations that Keras 3 lacks, or defines differently."""

from typing import Any

import tensorflow as tf


@tf.keras.utils.register_keras_serializable("keras2")
def keras2_hard_sigmoid(x: Any) -> Any:
    """hard_sigmoid with the slope of Keras 2; that of Keras 3 is 1/6."""
    return (tf.keras.ops.clip if hasattr(tf.keras, "ops") else tf.clip_by_value)(0.2 * x + 0.5, 0.0, 1.0)


@tf.keras.utils.register_keras_serializable("Addons")
def approximate_gelu(x: Any, approximate: bool = True) -> Any:
    """GELU with the default of TensorFlow Addons."""
    return tf.keras.activations.gelu(x, approximate=approximate)


@tf.keras.utils.register_keras_serializable("Addons")
def hardshrink(x: Any, lower: float = -0.5, upper: float = 0.5) -> Any:
    return tf.where((x < lower) | (x > upper), x, tf.zeros_like(x))


@tf.keras.utils.register_keras_serializable("Addons")
def lisht(x: Any) -> Any:
    return x * tf.tanh(x)


@tf.keras.utils.register_keras_serializable("Addons")
def snake(x: Any, frequency: float = 1) -> Any:
    return x + (1 - tf.cos(2 * frequency * x)) / (2 * frequency)


@tf.keras.utils.register_keras_serializable("Addons")
def softshrink(x: Any, lower: float = -0.5, upper: float = 0.5) -> Any:
    return x - tf.clip_by_value(x, lower, upper)


@tf.keras.utils.register_keras_serializable("Addons")
def tanhshrink(x: Any) -> Any:
    return x - tf.tanh(x)


@tf.keras.utils.register_keras_serializable("Addons")
def rrelu(
    x: Any, lower: float = 0.125, upper: float = 1 / 3, training: Any = None, seed: Any = None, rng: Any = None
) -> Any:
    x, slope = tf.convert_to_tensor(x), (lower + upper) / 2
    if training:
        draw = rng.uniform if rng else lambda *args: tf.random.uniform(*args, seed=seed)
        slope = draw(tf.shape(x), lower, upper, x.dtype)
    return tf.where(x >= 0, x, slope * x)


@tf.keras.utils.register_keras_serializable("Addons")
def sparsemax(logits: Any, axis: int = -1) -> Any:
    """Martins and Astudillo 2016: the nearest point of the simplex."""
    logits = tf.convert_to_tensor(logits)
    ordered = tf.sort(logits, axis, "DESCENDING")
    bounds = (tf.cumsum(ordered, axis) - 1) / tf.cumsum(tf.ones_like(ordered), axis)
    return tf.maximum(logits - tf.reduce_max(bounds, axis, True), 0)
