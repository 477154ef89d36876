"""Layers that Keras 3 has too, and that compute something else there."""

from typing import Any

import tensorflow as tf

from .ports import _port


class _DropsEachStep:
    """Where it could use cuDNN, Keras 2 drew the input's dropout anew for each step."""

    def inner_loop(self: Any, sequences: Any, initial_state: Any, mask: Any, training: Any = False) -> Any:
        cell, functions = self.cell, tf.keras.activations
        is_plain = (cell.activation, cell.recurrent_activation) == (functions.tanh, functions.sigmoid)
        is_plain = is_plain and cell.use_bias and getattr(cell, "reset_after", True) and not self.unroll
        if training and cell.dropout and is_plain and not cell.recurrent_dropout:
            sequences, training = tf.keras.random.dropout(sequences, cell.dropout, seed=cell.seed_generator), False
        return super().inner_loop(sequences, initial_state, mask, training)  # type: ignore[misc]


@_port
class Keras2LSTM(_DropsEachStep, tf.keras.layers.LSTM):
    pass


@_port
class Keras2GRU(_DropsEachStep, tf.keras.layers.GRU):
    pass


@_port
class Keras2SimpleRNN(tf.keras.layers.SimpleRNN):
    """Applies its activity_regularizer."""

    def __init__(self, *args: Any, activity_regularizer: Any = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.activity_regularizer = tf.keras.regularizers.get(activity_regularizer)


def _by_shape(initializer: Any) -> Any:
    """Keras 3 tells an initializer which axes are inputs, but it cannot tell a function."""
    return lambda shape, dtype=None: initializer(shape, dtype=dtype)


@_port
class Keras2EinsumDense(tf.keras.layers.EinsumDense):
    """Scales its first kernel as that of a convolution."""

    def _update_kernel_initializer(self, *_: Any) -> Any:
        return _by_shape(self.kernel_initializer)


@_port
class Keras2MultiHeadAttention(tf.keras.layers.MultiHeadAttention):
    """Scales its first kernels as those of convolutions, and regularizes only its output's activity."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.activity_regularizer = self._activity_regularizer

    def _get_common_kwargs_for_sublayer(self) -> Any:
        options = super()._get_common_kwargs_for_sublayer()
        return {**options, "kernel_initializer": _by_shape(options["kernel_initializer"]), "activity_regularizer": None}


@_port
class Keras2TimeDistributed(tf.keras.layers.TimeDistributed):
    """Calls its layer once, with all steps as one batch."""

    compute_output_shape = tf.keras.layers.Layer.compute_output_shape

    def __init__(self, layer: Any, **options: Any) -> None:
        super().__init__(layer, **options)
        self.supports_masking = True

    def build(self, input_shape: Any) -> None:
        pass

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        first = tf.nest.flatten(inputs)[0]

        def joined(steps: Any, steps_mask: Any = None) -> Any:
            rows = tf.reshape(steps, [-1, *_sizes(steps)[2:]])
            if steps_mask is not None:
                rows._keras_mask = joined(steps_mask)
            return rows

        def parted(rows: Any) -> Any:
            steps = tf.reshape(rows, [*_sizes(first)[:2], *_sizes(rows)[1:]])
            if getattr(rows, "_keras_mask", None) is not None:
                steps._keras_mask = parted(rows._keras_mask)
            return steps

        rows = tf.nest.map_structure(joined, inputs, *[mask][: mask is not None])
        return tf.nest.map_structure(parted, self.layer(rows))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = tf.nest.flatten(mask)[0]
        if mask is not None and len(mask.shape) > 2:
            return tf.keras.ops.any(mask, axis=tuple(range(2, len(mask.shape))))
        return self.layer.compute_mask(inputs) if getattr(self.layer, "mask_zero", False) else mask


def _sizes(tensor: Any) -> Any:
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]


@_port
class Keras2GaussianNoise(tf.keras.layers.GaussianNoise):
    """Takes a stddev above 1."""

    def __init__(self, stddev: float, *args: Any, **options: Any) -> None:
        super().__init__(1.0, *args, **options)
        self.stddev = stddev
