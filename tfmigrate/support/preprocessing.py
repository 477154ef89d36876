"""Preprocessing that gives other values or dtypes in Keras 3."""

from typing import Any

import numpy as np
import tensorflow as tf

from .ports import _port


def _uniform(layer: Any, shape: Any) -> Any:
    return tf.keras.random.uniform(shape, seed=layer.generator, dtype="float32")


@_port
class Keras2RandomCrop(tf.keras.layers.RandomCrop):
    """Out of training, and for a picture that is too small, it resizes the middle of the picture."""

    def call(self, inputs: Any, training: Any = True) -> Any:
        images, size = tf.cast(inputs, self.compute_dtype), [self.height, self.width]
        room = tf.shape(images)[-3:-1] - size
        start = tf.cast(_uniform(self, (2,)) * tf.cast(room + 1, "float32"), "int32")
        result = tf.cond(
            tf.reduce_all(room >= 0) & bool(training),
            lambda: images[..., start[0] : start[0] + self.height, start[1] : start[1] + self.width, :],
            lambda: tf.cast(tf.keras.preprocessing.image.smart_resize(images, size), images.dtype),
        )
        return tf.ensure_shape(result, [*images.shape[:-3], *size, images.shape[-1]])


@_port
class Keras2RandomFlip(tf.keras.layers.RandomFlip):
    """Decides on each of the two flips by itself."""

    def call(self, inputs: Any, training: Any = True) -> Any:
        images = tf.cast(inputs, self.compute_dtype)
        for word, axis in (("horizontal", -2), ("vertical", -3)):
            if training and word in self.mode:
                is_flipped = _uniform(self, tf.concat([tf.shape(images)[:-3], [1, 1, 1]], 0)) < 0.5
                images = tf.ensure_shape(tf.where(is_flipped, tf.reverse(images, [axis]), images), images.shape)
        return images


@_port
class Keras2RandomContrast(tf.keras.layers.RandomContrast):
    """Draws one factor for the batch, from 1 - lower to 1 + upper."""

    def __init__(self, factor: Any, seed: Any = None, **options: Any) -> None:
        super().__init__(0.0, seed=seed, **options)
        self.factor = tuple(factor) if isinstance(factor, (tuple, list)) else (factor, factor)

    def call(self, inputs: Any, training: Any = True) -> Any:
        images = tf.cast(inputs, self.compute_dtype)
        if not training:
            return images
        factor = tf.cast(1 - self.factor[0] + sum(self.factor) * _uniform(self, ()), images.dtype)
        mean = tf.reduce_mean(images, [-3, -2], keepdims=True)
        return tf.clip_by_value(mean + (images - mean) * factor, 0, 255)


class _Casts:
    """Keras 2 gave this dtype, or else floats."""

    _result_dtype: Any = None

    def compute_output_spec(self: Any, inputs: Any) -> Any:
        spec = super().compute_output_spec(inputs)  # type: ignore[misc]
        return tf.keras.KerasTensor(spec.shape, self._result_dtype or tf.keras.backend.floatx(), spec.sparse)

    def call(self: Any, inputs: Any) -> Any:
        return tf.cast(super().call(inputs), self._result_dtype or tf.keras.backend.floatx())  # type: ignore[misc]


@_port
class Keras2StringLookup(_Casts, tf.keras.layers.StringLookup):
    _result_dtype = property(lambda self: self.output_mode == "int" and ("string" if self.invert else "int64"))


@_port
class Keras2IntegerLookup(_Casts, tf.keras.layers.IntegerLookup):
    _result_dtype = property(lambda self: self.output_mode == "int" and "int64")


@_port
class Keras2TextVectorization(_Casts, tf.keras.layers.TextVectorization):
    _result_dtype = property(lambda self: self._output_mode == "int" and "int64")

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Keras 3 declares an axis that the result does not have, for a column of texts."""
        is_column = len(input_shape) == 2 and input_shape[1] == 1 and self._split is not None
        return super().compute_output_shape(input_shape[:1] if is_column else input_shape)


@_port
class Keras2Discretization(_Casts, tf.keras.layers.Discretization):
    _result_dtype = property(lambda self: self.output_mode == "int" and "int64")

    def __call__(self, inputs: Any, **options: Any) -> Any:
        # In a graph, Keras 3.3 would first cast the inputs to the result's integers.
        return tf.keras.layers.Layer.__call__(self, inputs, **options)


@_port
class Keras2Resizing(tf.keras.layers.Resizing):
    """Gives floats for integers too."""

    def call(self, inputs: Any) -> Any:
        return super().call(tf.cast(inputs, self.compute_dtype))


def keras2_normalize(x: Any, axis: int = -1, order: int = 2) -> Any:
    """Like keras.utils.normalize, but a vector comes back as a row."""
    return np.atleast_2d(tf.keras.utils.normalize(x, axis, order))
