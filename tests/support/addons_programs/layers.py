from functools import partial

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa
from recording import normal, record, seeded

keras = tf.keras


def fixed(*shape):
    return keras.initializers.Constant(normal(*shape).tolist())


def trained(make, shape=(4, 6, 4), count=0, is_seeded=True):
    """The outputs and losses of a model with the layer, and the outputs once it is saved and loaded."""
    entry, data = keras.Input(shape), 1 + normal(4, *shape)
    hidden = keras.layers.Dense(shape[-1], kernel_initializer=fixed(shape[-1], shape[-1]))(entry)
    model = keras.Model(entry, make()([hidden, tf.keras.layers.ReLU()(entry), entry][:count] or hidden))
    if is_seeded:
        seeded(model)
    model.compile(keras.optimizers.SGD(0.05), "mse")
    losses = model.fit(data, normal(4, *model.output_shape[1:]), epochs=2, shuffle=False, verbose=0).history["loss"]
    if hasattr(keras, "ops"):
        model.save("model.keras")
        model = keras.models.load_model("model.keras")
    return losses, model(data)


def spectral():
    layer = tfa.layers.SpectralNormalization(keras.layers.Conv2D(3, 2, kernel_initializer=fixed(2, 2, 4, 3)), 60)
    return layer(normal(2, 3, 3, 4), training=True)


def attended():
    layer, inputs = tfa.layers.MultiHeadAttention(3, 2, return_attn_coef=True), [normal(2, 3, 4), normal(2, 5, 6)]
    inputs = list(map(tf.constant, inputs))
    layer(inputs)
    return seeded(layer)(inputs, mask=tf.constant(np.tri(3, 5, 1, "float32")))


def dropped():
    layer, inputs = tfa.layers.StochasticDepth(0.5), [tf.zeros((3, 2)), tf.ones((3, 2))]
    return sorted({float(tf.reduce_sum(layer(inputs, training=True))) for _ in range(40)}), layer(inputs)


def normalized(layer, **options):
    return partial(tfa.layers.WeightNormalization, layer, **options)


NORM = tfa.layers.InstanceNormalization
IMAGES = {
    "gelu": tfa.layers.GELU,
    "exact gelu": lambda: tfa.layers.GELU(False),
    "snake": tfa.layers.Snake,
    "sparsemax": lambda: tfa.layers.Sparsemax(axis=2),
    "maxout": lambda: tfa.layers.Maxout(2),
    "maxout of columns": lambda: tfa.layers.Maxout(3, axis=2),
    "poincare": lambda: tfa.layers.PoincareNormalize([2, 3]),
    "instance": lambda: tfa.layers.InstanceNormalization(axis=3, gamma_initializer="random_uniform"),
    "instance by name": NORM,
    "instance first": lambda: tfa.layers.InstanceNormalization(axis=1),
    "group": lambda: tfa.layers.GroupNormalization(2, epsilon=1e-5),
    "group first": lambda: tfa.layers.GroupNormalization(2, 1),
    "response": lambda: tfa.layers.FilterResponseNormalization(gamma_regularizer=keras.regularizers.L2(0.1)),
    "learned response": lambda: tfa.layers.FilterResponseNormalization(0.1, learned_epsilon=True),
    "threshold": tfa.layers.TLU,
    "affine threshold": lambda: tfa.layers.TLU(True),
    "average": lambda: tfa.layers.AdaptiveAveragePooling2D((2, 3)),
    "max": lambda: tfa.layers.AdaptiveMaxPooling2D(2, "channels_first"),
    "pyramid": lambda: tfa.layers.SpatialPyramidPooling2D([[1, 1], 3]),
    "pyramid first": lambda: tfa.layers.SpatialPyramidPooling2D([2], "channels_first"),
}
WITH_OWN_WEIGHTS = {
    "weight norm": normalized(keras.layers.Dense(3, "tanh", kernel_initializer=fixed(4, 3))),
    "weight norm of a convolution": normalized(keras.layers.Conv2D(2, 2, kernel_initializer=fixed(2, 2, 4, 2))),
    "weight norm unfitted": normalized(keras.layers.Dense(3, kernel_initializer=fixed(4, 3)), data_init=False),
}
RECURRENT = keras.layers.SimpleRNN(3, kernel_initializer=fixed(4, 3), recurrent_initializer=fixed(3, 3))

record(
    {
        **{name: partial(trained, make) for name, make in IMAGES.items()},
        **{name: partial(trained, make, is_seeded=False) for name, make in WITH_OWN_WEIGHTS.items()},
        "weight norm of an rnn": partial(trained, normalized(RECURRENT), (5, 4), is_seeded=False),
        "average 1d": partial(trained, lambda: tfa.layers.AdaptiveAveragePooling1D(2), (6, 3)),
        "max 1d": partial(trained, lambda: tfa.layers.AdaptiveMaxPooling1D(3), (6, 3)),
        "average 3d": partial(trained, lambda: tfa.layers.AdaptiveAveragePooling3D((1, 1, 2)), (2, 4, 4, 2)),
        "max 3d": partial(trained, lambda: tfa.layers.AdaptiveMaxPooling3D(2), (2, 4, 4, 2)),
        "depth": partial(trained, lambda: tfa.layers.StochasticDepth(1.0), count=2),
        "attention": partial(trained, lambda: tfa.layers.MultiHeadAttention(3, 2, 5), (3, 4), 3),
        "masked attention": attended,
        "dropped": dropped,
        "spectral": spectral,
    }
)
