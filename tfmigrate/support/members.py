"""Attributes that the objects of Keras 2 had, and private classes that libraries built on."""

import inspect
from typing import Any

import tensorflow as tf


class RandomGenerator:
    """Draws from TensorFlow's global state, or with force_generator from a tf.random.Generator of its own."""

    def __init__(self, seed: Any = None, rng_type: Any = None, force_generator: bool = False) -> None:
        self._seed, self._generator = seed, None
        if force_generator or rng_type == "stateful":
            with tf.init_scope():
                self._generator = tf.random.Generator.from_seed(
                    tf.random.uniform((), 1, 10**9, "int64") if seed is None else seed
                )

    def _draw(self, kind: str, shape: Any, *limits: Any, dtype: Any) -> Any:
        dtype = tf.as_dtype(dtype or tf.keras.backend.floatx())
        if self._generator:
            return getattr(self._generator, kind)(shape, *limits, dtype)
        return getattr(tf.random, kind)(shape, *limits, dtype, self.make_legacy_seed())

    def make_legacy_seed(self) -> Any:
        seed, self._seed = self._seed, None if self._seed is None else self._seed + 1
        return seed

    def make_seed_for_stateless_op(self) -> Any:
        return self._generator.make_seeds()[:, 0] if self._generator else None

    def random_uniform(self, shape: Any, minval: Any = 0.0, maxval: Any = None, dtype: Any = None) -> Any:
        return self._draw("uniform", shape, minval, maxval, dtype=dtype)

    def random_normal(self, shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None) -> Any:
        return self._draw("normal", shape, mean, stddev, dtype=dtype)

    def truncated_normal(self, shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None) -> Any:
        return self._draw("truncated_normal", shape, mean, stddev, dtype=dtype)

    def dropout(self, inputs: Any, rate: Any, noise_shape: Any = None) -> Any:
        if self._generator:
            seed = self.make_seed_for_stateless_op()
            return tf.nn.experimental.stateless_dropout(inputs, rate, seed, noise_shape=noise_shape)
        return tf.nn.dropout(inputs, rate, noise_shape, self.make_legacy_seed())


class BaseRandomLayer(tf.keras.layers.Layer):
    def __init__(self, seed: Any = None, force_generator: bool = False, rng_type: Any = None, **options: Any) -> None:
        super().__init__(**options)
        self._random_generator = RandomGenerator(seed, rng_type, force_generator)


def _noise_shape(layer: Any, inputs: Any) -> Any:
    sizes = enumerate(layer.noise_shape or ())
    return [tf.shape(inputs)[axis] if size is None else size for axis, size in sizes] or None


def _takes(layer: Any, name: str) -> bool:
    return any(it.name == name or it.kind is it.VAR_KEYWORD for it in inspect.signature(layer.call).parameters.values())


def _merge_states(metric: Any, others: Any) -> None:
    for other in others:
        for index, variable in enumerate(metric.variables):
            variable.assign_add(other.variables[index])


def _assign_all(metric: Any, arrays: Any) -> None:
    for index, variable in enumerate(metric.variables):
        variable.assign(arrays[index])


def _build_for(layer: Any, query: Any, value: Any, key: Any = None) -> None:
    layer.build(*(tuple(getattr(it, "shape", it)) for it in (query, value, value if key is None else key)))


_MEMBERS: Any = {
    "_build_from_signature": lambda it: lambda *args, **options: _build_for(it, *args, **options),
    "_compute_dtype_object": lambda it: tf.as_dtype(it.compute_dtype),
    "_dedup_weights": lambda it: lambda weights: list({id(weight): weight for weight in weights}.values()),
    "_expects_mask_arg": lambda it: _takes(it, "mask"),
    "_expects_training_arg": lambda it: _takes(it, "training"),
    "_get_noise_shape": lambda it: lambda inputs: _noise_shape(it, inputs),
    "_is_graph_network": lambda it: hasattr(it, "inputs"),
    "_non_trainable_weights": lambda it: it._non_trainable_variables,
    "_random_generator": lambda it: it.__dict__.setdefault("_random_generator", RandomGenerator(it.seed)),
    "_trainable_weights": lambda it: it._trainable_variables,
    "alpha": lambda it: it.negative_slope,
    "depthwise_kernel": lambda it: it.kernel,
    "dynamic": lambda it: False,
    "get_weights": lambda it: lambda: [variable.numpy() for variable in it.variables],
    "input_names": lambda it: [tensor.name for tensor in it.inputs],
    "merge_state": lambda it: lambda metrics: _merge_states(it, metrics),
    "set_weights": lambda it: lambda weights: _assign_all(it, weights),
    "submodules": lambda it: tuple(it._flatten_layers(include_self=False)),
    "updates": lambda it: [],
    "weights": lambda it: it.variables,
}


def keras2_member(owner: Any, name: str) -> Any:
    """An attribute or method that the object had in Keras 2."""
    return getattr(owner, name) if hasattr(owner, name) else _MEMBERS[name](owner)


def without_none(updates: Any) -> Any:
    """The update ops that exist. A metric's update_state() returns None in Keras 3."""
    return [it for it in tf.nest.flatten(updates) if it is not None]
