"""Functions of Keras 2's `backend` module that Keras 3 lacks."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .variables import tf_variables


def backend_function(inputs: Any, outputs: Any) -> Callable[[Any], Any]:
    """Compute these tensors of a model as NumPy arrays, as Keras 2's backend.function did."""
    inputs = tf.nest.flatten(inputs)
    phase = next((index for index, it in enumerate(inputs) if it is learning_phase), None)
    model = tf.keras.Model([it for it in inputs if it is not learning_phase], tf.nest.flatten(outputs))

    def compute(values: Any) -> Any:
        arrays = list(values) if isinstance(values, (list, tuple)) else tf.nest.flatten(values)
        training = phase is not None and bool(arrays.pop(phase))
        results = model([tf.convert_to_tensor(array) for array in arrays], training=training)
        return tf.nest.pack_sequence_as(outputs, [result.numpy() for result in tf.nest.flatten(results)])

    return compute


def learning_phase() -> Any:
    """Among the inputs of backend_function, the place of the flag that turns training mode on."""
    return learning_phase


def gradients(loss: Any, variables: Any) -> Any:
    """The gradients of a functional model's tensor, as tensors of that model."""
    sources = tf.keras.utils.get_source_inputs(loss)
    return _Gradients(tf.nest.flatten(sources), loss, tf.nest.flatten(variables))(tf.nest.flatten(sources))


class _Gradients(tf.keras.layers.Layer):
    def __init__(self, sources: Any, loss: Any, variables: Any) -> None:
        super().__init__()
        # In this order, a tensor of the model stands for itself and a weight for None.
        self.__dict__["_weights_asked"] = [it if hasattr(it, "assign") else None for it in variables]
        self.model = tf.keras.Model(sources, [loss, *(it for it in variables if not hasattr(it, "assign"))])

    def call(self, inputs: Any, training: Any = None) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([it for it in (*inputs, *tf_variables(self.model.weights)) if it.dtype.is_floating])
            loss, *tensors = tf.nest.flatten(self.model(inputs, training=training))
        asked = [tensors.pop(0) if it is None else tf_variables(it) for it in self._weights_asked]
        return [tf.convert_to_tensor(it) for it in tape.gradient(loss, asked, unconnected_gradients="zero")]


def in_train_phase(x: Any, alt: Any, training: Any) -> Any:
    """Choose x in training and alt otherwise, calling it if it is a function."""
    chosen = x if training else alt
    return chosen() if callable(chosen) else chosen


def placeholder(shape: Any = None, ndim: Any = None, dtype: Any = None, sparse: bool = False, name: Any = None) -> Any:
    shape = (None,) * ndim if shape is None else tuple(shape)
    return tf.keras.Input(batch_shape=shape, dtype=dtype, sparse=sparse, name=name)
