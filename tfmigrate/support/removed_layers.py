"""Layers that Keras 3 no longer has."""

import functools
import math
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .variables import tf_variables


class _LocallyConnected(tf.keras.layers.Layer):
    """A convolution with a kernel of its own for each position."""

    _rank = 0
    _KINDS = {
        "initializer": tf.keras.initializers,
        "regularizer": tf.keras.regularizers,
        "constraint": tf.keras.constraints,
    }

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: Any = None,
        activation: Any = None,
        use_bias: bool = True,
        implementation: int = 1,
        **options: Any,
    ) -> None:
        hooks = {"kernel": {"initializer": "glorot_uniform"}, "bias": {"initializer": "zeros"}}
        for weight, given in hooks.items():
            for kind, library in self._KINDS.items():
                given[kind] = library.get(options.pop(f"{weight}_{kind}", given.get(kind)))
        super().__init__(**options)
        if implementation != 1 or padding.lower() != "valid":
            raise ValueError("Only implementation=1 with padding='valid' is supported.")
        self.__dict__["_hooks"] = hooks
        self.filters, self.use_bias, self.activation = filters, use_bias, tf.keras.activations.get(activation)
        self.kernel_size, self.strides = (
            (it,) * self._rank if isinstance(it, int) else tuple(it) for it in (kernel_size, strides)
        )
        self.data_format = data_format or tf.keras.backend.image_data_format()

    def build(self, input_shape: Any) -> None:
        is_last = self.data_format == "channels_last"
        *sizes, channels = input_shape[1:] if is_last else (*input_shape[2:], input_shape[1])
        places = [(size - self.kernel_size[axis]) // self.strides[axis] + 1 for axis, size in enumerate(sizes)]
        shape = (math.prod(places), math.prod(self.kernel_size) * channels, self.filters)
        self.kernel = self.add_weight(name="kernel", shape=shape, **self._hooks["kernel"])
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(*places, self.filters), **self._hooks["bias"])

    def call(self, inputs: Any) -> Any:
        is_last, axes = self.data_format == "channels_last", range(1, self._rank + 1)
        patches = inputs if is_last else tf.transpose(inputs, [0, *(axis + 1 for axis in axes), 1])
        for axis in reversed(axes):
            patches = tf.signal.frame(patches, self.kernel_size[axis - 1], self.strides[axis - 1], axis=axis)
        window = [2 * axis for axis in axes]
        inner = [*window, 2 * self._rank + 1] if is_last else [2 * self._rank + 1, *window]
        patches = tf.transpose(patches, [0, *(2 * axis - 1 for axis in axes), *inner])
        flat = tf.einsum("bpk,pkf->bpf", tf.reshape(patches, [-1, *self.kernel.shape[:2]]), self.kernel)
        outputs = tf.reshape(flat, [-1, *patches.shape[1 : self._rank + 1], self.filters])
        outputs = outputs if is_last else tf.transpose(outputs, [0, self._rank + 1, *axes])
        return self.activation(outputs + tf.reshape(self.bias, outputs.shape[1:]) if self.use_bias else outputs)

    def get_config(self) -> Any:
        config = {
            name: getattr(self, name) for name in ("filters", "kernel_size", "strides", "data_format", "use_bias")
        }
        for weight, given in self._hooks.items():
            config.update({f"{weight}_{kind}": it and self._KINDS[kind].serialize(it) for kind, it in given.items()})
        return {**super().get_config(), **config, "activation": tf.keras.activations.serialize(self.activation)}


@tf.keras.utils.register_keras_serializable("keras2")
class LocallyConnected1D(_LocallyConnected):
    _rank = 1


@tf.keras.utils.register_keras_serializable("keras2")
class LocallyConnected2D(_LocallyConnected):
    _rank = 2


@tf.keras.utils.register_keras_serializable("keras2")
class DenseFeatures(tf.keras.layers.Layer):
    """Joins the values of feature columns, in the order of their names."""

    def __init__(self, feature_columns: Any, trainable: bool = True, name: Any = None, **options: Any) -> None:
        super().__init__(trainable=trainable, name=name, **options)
        columns = feature_columns if hasattr(feature_columns, "__iter__") else [feature_columns]
        columns = [columns] if hasattr(columns, "get_dense_tensor") else columns
        # A column is a named tuple, which Keras would take apart.
        self.__dict__.update(_columns=sorted(columns, key=lambda it: it.name), _tables={})

    def build(self, input_shape: Any) -> None:
        for column in self._columns:
            column.create_state(self)

    def call(self, features: Any) -> Any:
        cache = tf.__internal__.feature_column.FeatureTransformationCache(features)
        values = [(it.get_dense_tensor(cache, self), it.variable_shape.num_elements()) for it in self._columns]
        return tf.concat([tf.reshape(value, [tf.shape(value)[0], width]) for value, width in values], -1)

    def get_config(self) -> Any:
        columns = [tf.__internal__.feature_column.serialize_feature_column(it) for it in self._columns]
        return {**super().get_config(), "feature_columns": columns}

    @classmethod
    def from_config(cls, config: Any) -> Any:
        columns = map(tf.__internal__.feature_column.deserialize_feature_column, config["feature_columns"])
        return cls(**{**config, "feature_columns": list(columns)})

    # Columns keep their variables and lookup tables through these methods.
    def create_variable(self, column: Any, name: str, shape: Any, dtype: Any = None, **options: Any) -> None:
        start, trainable = options["initializer"], options.get("trainable", True)
        weight = self.add_weight(
            name=f"{column.name}_{name}",
            shape=shape,
            initializer=lambda shape, dtype=None: start(shape, dtype=tf.as_dtype(dtype)),
            trainable=trainable,
        )
        self.add_resource(column, name, weight)

    def add_resource(self, column: Any, name: str, resource: Any) -> None:
        self._tables[column.name, name] = resource

    def has_resource(self, column: Any, name: str) -> bool:
        return (column.name, name) in self._tables

    def get_resource(self, column: Any, name: str) -> Any:
        return tf_variables(self._tables[column.name, name])

    get_variable = get_resource


@tf.keras.utils.register_keras_serializable("keras2")
class SyncBatchNormalization(tf.keras.layers.BatchNormalization):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "synchronized": True})


@tf.keras.utils.register_keras_serializable("keras2")
class RandomFourierFeatures(tf.keras.layers.Layer):
    """Rahimi and Recht 2007: cosines of a fixed random projection, of which only the scale can be trained."""

    def __init__(
        self,
        output_dim: int,
        kernel_initializer: Any = "gaussian",
        scale: Any = None,
        trainable: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(trainable=trainable, **options)
        self.output_dim, self.kernel_initializer, self.scale = output_dim, kernel_initializer, scale

    def build(self, input_shape: Any) -> None:
        kind = self.kernel_initializer.lower() if isinstance(self.kernel_initializer, str) else ""
        start = {
            "gaussian": tf.keras.initializers.RandomNormal(stddev=1.0),
            "laplacian": lambda shape, dtype=None: tf.tan(math.pi * (tf.random.uniform(shape) - 0.5)),
        }.get(kind, self.kernel_initializer)
        scale = self.scale or (math.sqrt(input_shape[1] / 2) if kind == "gaussian" else 1.0)
        shape, phases = (input_shape[1], self.output_dim), tf.keras.initializers.RandomUniform(0, 2 * math.pi)
        self.unscaled_kernel = self.add_weight(name="unscaled_kernel", shape=shape, initializer=start, trainable=False)
        self.bias = self.add_weight(name="bias", shape=shape[1:], initializer=phases, trainable=False)
        self.kernel_scale = self.add_weight(
            name="kernel_scale", shape=(1,), initializer=tf.keras.initializers.Constant(scale), constraint="NonNeg"
        )

    def call(self, inputs: Any) -> Any:
        return tf.cos(tf.cast(inputs, "float32") @ (tf.identity(self.unscaled_kernel) / self.kernel_scale) + self.bias)

    def get_config(self) -> Any:
        return {
            **super().get_config(),
            **{it: getattr(self, it) for it in ("output_dim", "kernel_initializer", "scale")},
        }


def taking_dtype(get_initial_state: Any) -> Any:
    """Call a cell's get_initial_state as Keras 2 did: with a dtype, and for one state without a list."""

    @functools.wraps(get_initial_state)
    def run(cell: Any, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        state = get_initial_state(cell, inputs=inputs, batch_size=batch_size, dtype=dtype or cell.compute_dtype)
        return [state] if _KERAS_3 and dtype is None and tf.is_tensor(state) else state

    return run
