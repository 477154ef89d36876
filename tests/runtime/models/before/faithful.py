"""Keras 2 models whose twins in ../after compute the same."""

import numpy as np
import tensorflow as tf
from tensorflow.keras import Input, Model, Sequential, layers, regularizers


def convolutional():
    image = Input((None, None, 3))
    x = layers.Conv2D(4, 3, padding="same", kernel_regularizer=regularizers.L2(0.1))(image)
    x = tf.nn.relu(layers.BatchNormalization()(x))
    x = layers.SpatialDropout2D(0.3)(layers.DepthwiseConv2D(3)(x))
    x = tf.reduce_mean(x, axis=[1, 2])
    x = layers.Dense(4, trainable=False, kernel_initializer="he_normal")(x)
    return Model(image, layers.Dense(3, activation="softmax")(layers.Dropout(0.5)(x)))


def several_inputs():
    tokens, segments, extra = Input((None,), dtype="int32"), Input((None,)), Input((2,))
    x = layers.Embedding(50, 4, mask_zero=True)(tokens) + layers.Embedding(2, 4)(segments)
    x = layers.MultiHeadAttention(2, 2, dropout=0.2)(x, x)
    x = layers.Bidirectional(layers.GRU(3, dropout=0.2, recurrent_dropout=0.2))(x)
    scores = layers.Dense(5)(tf.concat([x, extra], axis=1))
    return Model(
        {"tokens": tokens, "segments": segments, "extra": extra}, {"scores": scores, "best": tf.argmax(scores, 1)}
    )


class Gate(layers.Layer):
    def build(self, shape):
        self.gain = tf.Variable(tf.zeros(shape[-1:]))

    def call(self, x):
        return x * self.gain


class Sampler(Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.encoder = Sequential([layers.Dense(4, activation="tanh"), Gate()])
        self.dropout = layers.Dropout(0.5)

    def call(self, x):
        mean = self.dropout(self.encoder(x), training=True)
        return mean + 0.1 * tf.random.normal(tf.shape(mean))


def subclassed_and_random():
    return Sampler(), np.random.default_rng().normal(size=(4, 3)).astype("float32")


def layers_reordered():
    x = Input((4,))
    first, second = layers.Dense(4, name="first"), layers.Dense(4, name="second")
    return Model(x, second(tf.square(tf.abs(first(x)) + 1)))


def needs_positive_inputs():
    x = Input((4,))
    return Model(x, layers.Dense(2)(tf.math.log(x)))


def with_lambda():
    return Sequential([Input((4,)), layers.Dense(2), layers.Lambda(lambda x: x * 2)])


def stateful_and_augmented():
    x = Input((4, 4, 1), batch_size=2)
    y = layers.Reshape((4, 4))(layers.RandomRotation(0.3)(layers.GaussianNoise(0.1)(x)))
    return Model(x, layers.Dropout(0.5)(layers.LSTM(8, stateful=True)(y)))


def half_precision():
    x = Input((8,))
    return Model(x, layers.Dense(2, dtype="mixed_float16")(layers.Dense(8, "gelu", dtype="mixed_float16")(x)))


def adapted_to_text():
    words = layers.TextVectorization(vocabulary=["a", "b", "c"], output_sequence_length=3)
    normalization = layers.Normalization()
    normalization.adapt(np.arange(12, dtype="float32").reshape(2, 3, 2))
    text = Input((1,), dtype="string")
    return Model(text, normalization(layers.Embedding(5, 2)(words(text)))), np.array([["a b"], ["c é a"]])
