"""Functions of Keras 2's `backend` module that Keras 3 lacks."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def backend_function(inputs: Any, outputs: Any) -> Callable[[Any], Any]:
    """Compute these tensors of a model as NumPy arrays, as Keras 2's backend.function did."""
    model = tf.keras.Model(tf.nest.flatten(inputs), tf.nest.flatten(outputs))

    def compute(values: Any) -> Any:
        arrays = values if isinstance(values, (list, tuple)) else tf.nest.flatten(values)
        results = model([tf.convert_to_tensor(array) for array in arrays])
        return tf.nest.pack_sequence_as(outputs, [result.numpy() for result in tf.nest.flatten(results)])

    return compute


def in_train_phase(x: Any, alt: Any, training: Any) -> Any:
    """Choose x in training and alt otherwise, calling it if it is a function."""
    chosen = x if training else alt
    return chosen() if callable(chosen) else chosen
