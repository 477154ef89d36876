"""What a subclass of a layer or model could count on in Keras 2."""

import functools
import inspect
import sys
from typing import Any

import tensorflow as tf

from .changed_layers import Keras2MultiHeadAttention
from .layers import add_weight_as_keras2
from .op_layers import _KERAS_3
from .variables import tracked_by


def _as_tensor_shapes(shape: Any) -> Any:
    if isinstance(shape, dict):
        return {key: _as_tensor_shapes(part) for key, part in shape.items()}
    if not isinstance(shape, (list, tuple)):
        return shape
    if all(it is None or isinstance(it, int) for it in shape):
        return tf.TensorShape(shape)
    return (list if isinstance(shape, list) else tuple)(map(_as_tensor_shapes, shape))


def _given_tensor_shapes(method: Any) -> Any:
    @functools.wraps(method)
    def run(layer: Any, *args: Any, **options: Any) -> Any:
        if not sys._getframe(1).f_globals["__name__"].startswith("keras."):  # the project's own callers know best
            return method(layer, *args, **options)
        with tf.init_scope():
            return method(layer, *map(_as_tensor_shapes, args), **_as_tensor_shapes(options))

    return run


def _track_variables(layer: Any, value: Any) -> None:
    if isinstance(value, (tf.Variable, tf.Module)):
        tracked_by(layer, value)
    elif isinstance(value, (list, tuple, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            _track_variables(layer, part)


class _SubclassContract:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in ("build", "compute_output_shape"):
            if name in vars(cls):
                setattr(cls, name, _given_tensor_shapes(vars(cls)[name]))

    def __new__(cls, *args: Any, **options: Any) -> Any:
        init: Any = cls.__init__
        if hasattr(init, "__wrapped__"):  # Keras 3 reads the signature both with and without its decorators
            init.__signature__ = inspect.signature(init)
        return super().__new__(cls, *args, **options)

    def __call__(self, *args: Any, **options: Any) -> Any:
        self._allow_non_tensor_positional_args = True
        if args and any(isinstance(it, (int, float)) for it in tf.nest.flatten(args[0])):
            first = tf.nest.map_structure(lambda it: tf.constant(it) if isinstance(it, (int, float)) else it, args[0])
            args = (first, *args[1:])
        return super().__call__(*args, **options)  # type: ignore[misc]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        _track_variables(self, value)

    def _lock_state(self) -> None:
        """It stays open. By now variables may have been put into its lists and modules."""
        _track_variables(self, list(vars(self).values()))

    def add_weight(self, name: Any = None, shape: Any = None, *args: Any, **options: Any) -> Any:
        return add_weight_as_keras2(super(), name, shape, *args, **options)

    def compute_output_spec(self: Any, *args: Any, **options: Any) -> Any:
        if self.call.__module__.startswith("keras."):
            return super().compute_output_spec(*args, **options)  # type: ignore[misc]
        try:
            return tf.keras.Operation.compute_output_spec(self, *args, **options)
        except Exception:
            if self.compute_output_shape.__module__.startswith("keras."):
                raise
            return super().compute_output_spec(*args, **options)  # type: ignore[misc]


_ContractBase: Any = _SubclassContract if _KERAS_3 else object


class AsInKeras2(_ContractBase):
    """Ahead of a layer or model among a class's bases, this brings back how Keras 2 treated a subclass.

    build() gets TensorShapes. A symbolic call traces call(), and asks compute_output_shape() only if that fails.
    Weights and layers may be added at any time, a tf.Variable is a weight, and a call takes any argument by position.
    """


class _AttentionContract(AsInKeras2, Keras2MultiHeadAttention):
    _built_from_signature = False
    _query_shape = _key_shape = _value_shape = None

    def build(self, input_shape: Any) -> None:
        pass

    def _build_from_signature(self, query: Any, value: Any, key: Any = None) -> None:
        shapes = [tf.TensorShape(getattr(it, "shape", it)) for it in (query, value, value if key is None else key)]
        own = self.__dict__
        own.update(_built_from_signature=True, _query_shape=shapes[0], _value_shape=shapes[1], _key_shape=shapes[2])
        own["_make_output_dense"] = lambda shape, *rest: type(self)._make_output_dense(self, len(shape) - 1, *rest)
        with tf.init_scope():
            Keras2MultiHeadAttention.build(self, *(tuple(it.as_list()) for it in shapes))
        del own["_make_output_dense"]

    def _make_output_dense(self: Any, free_dims: int, common_kwargs: Any, name: Any = None) -> Any:
        return super()._make_output_dense((*[None] * free_dims, self._query_shape[-1]), common_kwargs, name)

    def _compute_attention(
        self, query: Any, key: Any, value: Any, attention_mask: Any = None, training: Any = None
    ) -> Any:
        scores = tf.einsum(self._dot_product_equation, key, query * self._key_dim**-0.5)
        shares = self._masked_softmax(scores, attention_mask)
        return tf.einsum(self._combine_equation, self._dropout_layer(shares, training=training), value), shares

    def _compute_attention_mask(
        self, query: Any, value: Any, key: Any = None, attention_mask: Any = None, use_causal_mask: bool = False
    ) -> Any:
        masks = [getattr(it, "_keras_mask", None) for it in (query, value, key)]
        return super()._compute_attention_mask(query, value, *masks, attention_mask, use_causal_mask)

    def call(
        self,
        query: Any,
        value: Any,
        key: Any = None,
        attention_mask: Any = None,
        return_attention_scores: bool = False,
        training: Any = None,
        use_causal_mask: bool = False,
    ) -> Any:
        if not self._built_from_signature:
            self._build_from_signature(query=query, value=value, key=key)
        key = value if key is None else key
        mask = self._compute_attention_mask(query, value, key, attention_mask, use_causal_mask)
        heads = self._query_dense(query), self._key_dense(key), self._value_dense(value)
        attended, shares = self._compute_attention(*heads, mask, training)
        return (self._output_dense(attended), shares) if return_attention_scores else self._output_dense(attended)


_AttentionBase: Any = _AttentionContract if _KERAS_3 else tf.keras.layers.MultiHeadAttention


class MultiHeadAttentionBase(_AttentionBase):
    """MultiHeadAttention with the private methods that subclasses extended in Keras 2."""
