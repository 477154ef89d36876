"""Each call that a trace must record is marked with its op and its KerasTensor arguments."""

import functools
from pathlib import Path

import library
import tensorflow as tf
from tensorflow.keras import backend as K
from tensorflow.nn import relu
from tensorflow.python.ops import array_ops


def direct(x):
    x = relu(x)  # tf.nn.relu 0
    x = array_ops.expand_dims_v2(input=x, axis=-1)  # tf.expand_dims input
    x = tf.concat([x, x], axis=-1)  # tf.concat
    edges = tf.image.sobel_edges(x)  # tf.image.sobel_edges 0
    x = K.mean(edges, axis=-1)  # keras.backend.mean 0
    x = functools.partial(tf.reduce_max, axis=-1)(x)  # tf.math.reduce_max 0
    shifted = functools.partial(tf.subtract, 1.0)
    return shifted(x)  # tf.math.subtract 0


def by_name(x):
    for name in Path("ops.txt").read_text().split():
        x = functools.reduce(getattr, name.split("."), tf)(x)  # tf.math.tanh 0, tf.math.softplus 0
    return x


def not_recorded(x):
    assert K.int_shape(x) and tf.nest.flatten(x) and tf.square(2.0) == 4
    x = tf.keras.layers.Lambda(lambda y: tf.abs(y))(x) + 1
    [x] = list(map(tf.sin, [x]))
    return library.cosine(tf.nest.map_structure(tf.exp, x))
