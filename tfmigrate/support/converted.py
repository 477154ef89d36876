"""What converted models are made of, so that they behave as in Keras 2 also after they are saved and loaded."""

from typing import Any

import tensorflow as tf

from .changed_layers import Keras2MultiHeadAttention
from .freezing import containing_mode
from .losses import count_frozen_penalties
from .masks import keeping_mask
from .optimizers import summing_repeated_ids
from .ports import _port


@tf.keras.utils.register_keras_serializable("keras2")
class ConvertedModel(tf.keras.Model):
    """A functional model that hands masks on, keeps a fixed `training` to its layer, and counts frozen penalties."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        count_frozen_penalties(containing_mode(keeping_mask(self)))

    def make_train_function(self, *args: Any, **options: Any) -> Any:
        summing_repeated_ids(self)
        return super().make_train_function(*args, **options)


@tf.keras.utils.register_keras_serializable("keras2")
class ConvertedSequential(tf.keras.Sequential):
    """The same for a sequential model."""

    def add(self, layer: Any, *args: Any, **options: Any) -> None:
        if isinstance(layer, tf.keras.layers.Layer):
            containing_mode(keeping_mask(layer))
        super().add(layer, *args, **options)
        count_frozen_penalties(self)

    def make_train_function(self, *args: Any, **options: Any) -> Any:
        summing_repeated_ids(self)
        return super().make_train_function(*args, **options)


@_port
class ConvertedAttention(Keras2MultiHeadAttention):
    """Gives a padded step the mean of all values, where Keras 3 gives it zeros, and leaves its inputs their masks."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        masks = [(it, it._keras_mask) for it in (*args, *options.values()) if hasattr(it, "_keras_mask")]
        result = super().__call__(*args, **options)
        for tensor, mask in masks:
            tensor._keras_mask = mask
        return result

    def _compute_attention(
        self, query: Any, key: Any, value: Any, mask: Any = None, training: Any = None, *_: Any, **__: Any
    ) -> Any:
        scores = tf.einsum(self._dot_product_equation, key, query / self._key_dim**0.5)
        while mask is not None and len(mask.shape) < len(scores.shape):
            mask = tf.expand_dims(mask, -2 * len(self._attention_axes) - 1)
        if mask is not None:
            scores += (1 - tf.cast(mask, scores.dtype)) * max(-1e9, scores.dtype.min)
        scores = self._softmax(scores)
        return tf.einsum(self._combine_equation, self._dropout_layer(scores, training=training), value), scores
