"""Masks that go where they went in Keras 2."""

import functools
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .ports import _port


def keeping_mask(layer: Any) -> Any:
    """Make a recurrent or wrapper layer, or each one in a model, hand on its input's mask as in Keras 2."""
    layers = tf.keras.layers
    for part in layer._flatten_layers():
        if isinstance(part, (layers.RNN, layers.Bidirectional, layers.TimeDistributed)):
            part.supports_masking = True
    return layer


def with_mask(layer: Any) -> Any:
    """The layer, called with its first input's mask. Keras 3 passes none beside further tensors."""

    def call(inputs: Any, *args: Any, **options: Any) -> Any:
        mask = tf.nest.map_structure(lambda it: getattr(it, "_keras_mask", None), inputs)
        if _KERAS_3 and any(it is not None for it in tf.nest.flatten(mask)):
            options.setdefault("mask", mask)
        return layer(inputs, *args, **options)

    return call


class _MergesMasks:
    """Merges masked values like any others. A step is masked if it is in any input."""

    def _merge_function(self, inputs: Any) -> Any:
        return super()._merge_function([tf.identity(it) for it in inputs])  # type: ignore[misc]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        given = [it for it in mask or () if it is not None]
        if given and getattr(self, "axis", -1) not in (-1, len(inputs[0].shape) - 1):
            return super().compute_mask(inputs, mask)  # type: ignore[misc]
        return functools.reduce(tf.keras.ops.logical_and, given) if given else None


@_port
class Keras2Add(_MergesMasks, tf.keras.layers.Add):
    pass


@_port
class Keras2Average(_MergesMasks, tf.keras.layers.Average):
    pass


@_port
class Keras2Concatenate(_MergesMasks, tf.keras.layers.Concatenate):
    pass


@_port
class Keras2Maximum(_MergesMasks, tf.keras.layers.Maximum):
    pass


@_port
class Keras2Minimum(_MergesMasks, tf.keras.layers.Minimum):
    pass


@_port
class Keras2Multiply(_MergesMasks, tf.keras.layers.Multiply):
    pass


@_port
class Keras2Subtract(_MergesMasks, tf.keras.layers.Subtract):
    pass


class _EndsMask:
    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None

    def call(self, inputs: Any) -> Any:
        return tf.identity(super().call(inputs))  # type: ignore[misc]


@_port
class Keras2Identity(_EndsMask, tf.keras.layers.Identity):
    pass


@_port
class Keras2Normalization(_EndsMask, tf.keras.layers.Normalization):
    pass


@_port
class Keras2Rescaling(_EndsMask, tf.keras.layers.Rescaling):
    pass
