"""The layers of TensorFlow Addons that Keras lacks."""

from typing import Any

import tensorflow as tf

from .activations import snake, sparsemax


class _Configured(tf.keras.layers.Layer):
    """Its arguments are the keys of `_defaults`, in order. Each becomes an attribute and a part of the config."""

    _defaults: Any = {}
    supports_masking = True

    def __init__(self, *args: Any, **options: Any) -> None:
        settings = {name: options.pop(name, default) for name, default in self._defaults.items()}
        settings.update((name, args[index]) for index, name in enumerate(list(settings)[: len(args)]))
        super().__init__(**options)
        self.__dict__.update(settings)

    def _weight(self, name: str, shape: Any, kind: Any = None) -> Any:
        parts = {it: getattr(self, f"{kind or name}_{it}", None) for it in ("initializer", "regularizer", "constraint")}
        made = {part: getattr(tf.keras, f"{part}s").get(it) for part, it in parts.items()}
        return self.add_weight(name=name, shape=tuple(shape), **made)

    def get_config(self) -> Any:
        return {**super().get_config(), **{name: getattr(self, name) for name in self._defaults}}


@tf.keras.utils.register_keras_serializable("Addons")
class GELU(_Configured):
    _defaults = {"approximate": True}

    def call(self, inputs: Any) -> Any:
        return tf.nn.gelu(inputs, self.approximate)


@tf.keras.utils.register_keras_serializable("Addons")
class Snake(_Configured):
    _defaults = {"frequency_initializer": "ones"}

    def build(self, input_shape: Any) -> None:
        self.frequency = self._weight("frequency", ())

    def call(self, inputs: Any) -> Any:
        return snake(inputs, self.frequency)


@tf.keras.utils.register_keras_serializable("Addons")
class Sparsemax(_Configured):
    _defaults = {"axis": -1}

    def call(self, inputs: Any) -> Any:
        return sparsemax(inputs, self.axis)


@tf.keras.utils.register_keras_serializable("Addons")
class Maxout(_Configured):
    _defaults = {"num_units": None, "axis": -1}

    def call(self, inputs: Any) -> Any:
        return tf.reduce_max(tf.split(inputs, inputs.shape[self.axis] // self.num_units, self.axis), 0)


@tf.keras.utils.register_keras_serializable("Addons")
class PoincareNormalize(_Configured):
    _defaults = {"axis": 1, "epsilon": 1e-5}

    def call(self, inputs: Any) -> Any:
        return inputs * tf.minimum((1 - self.epsilon) * tf.math.rsqrt(tf.reduce_sum(inputs**2, self.axis, True)), 1)


@tf.keras.utils.register_keras_serializable("Addons")
class InstanceNormalization(tf.keras.layers.GroupNormalization):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "groups": -1})


@tf.keras.utils.register_keras_serializable("Addons")
class FilterResponseNormalization(_Configured):
    """Singh and Krishnan 2019, without the threshold, which is TLU."""

    _defaults: Any = {"epsilon": 1e-6, "axis": (1, 2), "beta_initializer": "zeros", "gamma_initializer": "ones"}
    _defaults.update(beta_regularizer=None, gamma_regularizer=None, beta_constraint=None, gamma_constraint=None)
    _defaults.update(learned_epsilon=False, learned_epsilon_constraint=None)
    learned_epsilon_initializer = tf.keras.initializers.Constant(1e-4)

    def build(self, input_shape: Any) -> None:
        self.eps_learned = self._weight("learned_epsilon", (1,)) if self.learned_epsilon else 0.0
        self.gamma = self._weight("gamma", (1, 1, 1, input_shape[-1]))
        self.beta = self._weight("beta", (1, 1, 1, input_shape[-1]))

    def call(self, inputs: Any) -> Any:
        epsilon = abs(self.epsilon) + tf.cast(tf.abs(self.eps_learned), inputs.dtype)
        return inputs * tf.math.rsqrt(tf.reduce_mean(inputs**2, self.axis, True) + epsilon) * self.gamma + self.beta


@tf.keras.utils.register_keras_serializable("Addons")
class TLU(_Configured):
    _defaults: Any = {"affine": False, "tau_initializer": "zeros", "tau_regularizer": None, "tau_constraint": None}
    _defaults.update(alpha_initializer="zeros", alpha_regularizer=None, alpha_constraint=None)

    def build(self, input_shape: Any) -> None:
        self.tau = self._weight("tau", input_shape[1:])
        self.alpha = self._weight("alpha", input_shape[1:]) if self.affine else 0.0

    def call(self, inputs: Any) -> Any:
        return tf.maximum(inputs, inputs * self.alpha + self.tau)


@tf.keras.utils.register_keras_serializable("Addons")
class StochasticDepth(_Configured):
    """Huang et al. 2016: adds a branch to its shortcut, for the whole batch or not at all; in inference, scaled."""

    _defaults = {"survival_probability": 0.5}

    def call(self, inputs: Any, training: Any = None) -> Any:
        shortcut, branch = inputs
        share = tf.random.uniform(()) < self.survival_probability if training else self.survival_probability
        return shortcut + tf.cast(share, branch.dtype) * branch


def _pooled_to(inputs: Any, sizes: Any, reduce: Any, data_format: Any) -> Any:
    first = 2 if (data_format or tf.keras.backend.image_data_format()) == "channels_first" else 1
    for axis, size in enumerate([sizes] * (inputs.shape.rank - 2) if isinstance(sizes, int) else sizes, first):
        inputs = reduce(tf.stack(tf.split(inputs, size, axis), axis), axis + 1)
    return inputs


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveAveragePooling1D(_Configured):
    """The sizes of the output must divide those of the input."""

    _defaults = {"output_size": None, "data_format": None}
    _reduce = staticmethod(tf.reduce_mean)

    def call(self, inputs: Any) -> Any:
        return _pooled_to(inputs, self.output_size, self._reduce, self.data_format)


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveAveragePooling2D(AdaptiveAveragePooling1D):
    pass


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveAveragePooling3D(AdaptiveAveragePooling1D):
    pass


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveMaxPooling1D(AdaptiveAveragePooling1D):
    _reduce = staticmethod(tf.reduce_max)


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveMaxPooling2D(AdaptiveMaxPooling1D):
    pass


@tf.keras.utils.register_keras_serializable("Addons")
class AdaptiveMaxPooling3D(AdaptiveMaxPooling1D):
    pass


@tf.keras.utils.register_keras_serializable("Addons")
class SpatialPyramidPooling2D(_Configured):
    """He et al. 2014, with means. Rows and columns that fill no bin are left out."""

    _defaults = {"bins": None, "data_format": None}

    def call(self, inputs: Any) -> Any:
        is_first = (self.data_format or tf.keras.backend.image_data_format()) == "channels_first"
        images, levels = tf.transpose(inputs, (0, 2, 3, 1)) if is_first else inputs, []
        for rows, columns in ((it, it) if isinstance(it, int) else it for it in self.bins):
            height, width = tf.shape(images)[1] // rows * rows, tf.shape(images)[2] // columns * columns
            pooled = _pooled_to(images[:, :height, :width], (rows, columns), tf.reduce_mean, "channels_last")
            levels.append(tf.reshape(pooled, (-1, rows * columns, images.shape[-1])))
        return tf.transpose(tf.concat(levels, 1), (0, 2, 1) if is_first else (0, 1, 2))


@tf.keras.utils.register_keras_serializable("Addons")
class MultiHeadAttention(_Configured):
    """Vaswani et al. 2017, on a list of query, key and perhaps value."""

    _defaults: Any = {"head_size": None, "num_heads": None, "output_size": None, "dropout": 0.0}
    _defaults.update(use_projection_bias=True, return_attn_coef=False)
    _defaults.update(kernel_initializer="glorot_uniform", kernel_regularizer=None, kernel_constraint=None)
    _defaults.update(bias_initializer="zeros", bias_regularizer=None, bias_constraint=None)

    def build(self, input_shape: Any) -> None:
        query, key, value = input_shape[0][-1], input_shape[1][-1], input_shape[-1][-1]
        heads, size, output = self.num_heads, self.head_size, self.output_size or value
        self.query_kernel = self._weight("query_kernel", (heads, query, size), "kernel")
        self.key_kernel = self._weight("key_kernel", (heads, key, size), "kernel")
        self.value_kernel = self._weight("value_kernel", (heads, value, size), "kernel")
        self.projection_kernel = self._weight("projection_kernel", (heads, size, output), "kernel")
        self.projection_bias = self._weight("projection_bias", (output,), "bias") if self.use_projection_bias else 0.0

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        query = tf.einsum("...ni,hio->...hno", inputs[0], self.query_kernel) / self.head_size**0.5
        scores = tf.einsum("...hno,...mi,hio->...hnm", query, inputs[1], self.key_kernel)
        if tf.is_tensor(mask) or hasattr(mask, "shape"):
            mask = tf.cast(mask, scores.dtype)
            scores -= 1e10 * (1 - (mask if mask.shape.rank == scores.shape.rank else tf.expand_dims(mask, -3)))
        shares = tf.nn.softmax(scores)
        kept = tf.nn.dropout(shares, self.dropout) if training else shares
        heads = tf.einsum("...hnm,...mi,hio->...nho", kept, inputs[-1], self.value_kernel)
        output = tf.einsum("...nho,hoe->...ne", heads, self.projection_kernel) + self.projection_bias
        return (output, shares) if self.return_attn_coef else output


@tf.keras.utils.register_keras_serializable("Addons")
class WeightNormalization(tf.keras.layers.Wrapper):
    """Salimans and Kingma 2016. With data_init, the first batch sets the scale and the bias."""

    def __init__(self, layer: Any, data_init: bool = True, **options: Any) -> None:
        super().__init__(layer, **options)
        self.data_init = data_init

    def build(self, input_shape: Any) -> None:
        super().build((None, *input_shape[1:]))
        self.g = self.add_weight(name="g", shape=self._kernel()[2].shape[-1:], initializer="ones")
        self._initialized = self.add_weight(name="initialized", shape=(), initializer="zeros", trainable=False)

    def _kernel(self) -> Any:
        owner = getattr(self.layer, "cell", self.layer)
        name = next(it for it in ("recurrent_kernel", "_kernel", "kernel") if it in vars(owner))
        return owner, name, vars(owner)[name]

    def _run_with(self, owner: Any, inputs: Any, **members: Any) -> Any:
        before = {name: vars(owner)[name] for name in members}
        vars(owner).update(members)
        try:
            return self.layer(inputs)
        finally:
            vars(owner).update(before)

    def _initialize(self, inputs: Any, norm: Any) -> Any:
        if self.data_init:
            unbent = {"activation": None} if "activation" in vars(self.layer) else {}
            linear = tf.cast(self._run_with(self.layer, inputs, **unbent), self.dtype)
            mean, variance = tf.nn.moments(linear, list(range(linear.shape.rank - 1)))
            norm = tf.math.rsqrt(variance + 1e-10)
            if getattr(self.layer, "bias", None) is not None:
                self.layer.bias.assign(-mean * norm)
            norm = tf.tile(norm, [self.g.shape[0] // norm.shape[0]]) * tf.cast(self.g, self.dtype)  # for each gate
        self.g.assign(tf.cast(norm, self.dtype))
        self._initialized.assign(1.0)
        return True

    def call(self, inputs: Any) -> Any:
        owner, name, kernel = self._kernel()
        kernel, axes = tf.convert_to_tensor(kernel), list(range(len(kernel.shape) - 1))
        norm = tf.sqrt(tf.reduce_sum(kernel**2, axes))
        tf.cond(tf.equal(self._initialized, 0), lambda: self._initialize(inputs, norm), lambda: True)
        return self._run_with(owner, inputs, **{name: tf.nn.l2_normalize(kernel, axes) * self.g})

    def compute_output_shape(self, input_shape: Any) -> Any:
        return self.layer.compute_output_shape(input_shape)

    def get_config(self) -> Any:
        return {**super().get_config(), "data_init": self.data_init}
