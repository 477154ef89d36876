"""The models of ../before, migrated wrongly. A comment marks each line that a report must name."""

import numpy as np
import tensorflow as tf
from op_layers import as_layer
from tensorflow.keras import Input, Model, Sequential, layers


def equality():
    tokens = Input((6,), dtype="int32")
    padding = tokens == 0  # equality
    keep = 1 - as_layer(tf.cast)(padding, tf.float32)
    x = layers.Dense(6)(layers.Flatten()(layers.Embedding(20, 3)(tokens)))
    return Model(tokens, layers.Dense(2)(x * keep))


class Scale(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.factor = tf.Variable(tf.ones(4))  # untracked_variable

    def call(self, x):
        return x * self.factor


def untracked_variable():
    return Sequential([Input((3,)), layers.Dense(4), Scale(), layers.Dense(4)])


def wrong_axis():
    x = Input((4, 4))
    a, b = layers.Dense(4)(x), layers.Dense(4)(x)
    joined = as_layer(tf.concat)([a, b], axis=2)  # wrong_axis
    return Model(x, layers.Dense(2)(layers.Flatten()(joined)))


def hard_sigmoid():
    inner = Sequential(
        [
            layers.Dense(4),
            layers.Dense(4, activation="hard_sigmoid"),  # hard_sigmoid
            layers.Dense(4),
        ],
        name="inner",
    )
    x = Input((3,))
    return Model(x, layers.Dense(2, activation="softmax")(inner(layers.Dense(4)(x))))


class Block(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.first, self.second = layers.Dense(4), layers.Dense(4)

    def call(self, x):
        return self.second(tf.keras.activations.hard_sigmoid(self.first(x)))


class Network(Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.stem = layers.Dense(4)
        self.block = Block()  # inside_subclass
        self.head = layers.Dense(2)

    def call(self, x):
        return self.head(self.block(self.stem(x)) * 2)


def inside_subclass():
    return Network(), np.random.normal(size=(3, 5)).astype("float32")


def stopped_gradient():
    x = Input((3,))
    hidden = layers.Dense(4)(x)  # stopped_gradient
    return Model(x, layers.Dense(2)(as_layer(tf.stop_gradient)(hidden)))


def dropout_rate():
    dropout = layers.Dropout(0.5)  # dropout_rate
    return Sequential([Input((8,)), layers.Dense(8), dropout, layers.Dense(2)])


def fixed_table():
    table = layers.Embedding(4, 2, trainable=False)  # fixed_table
    model = Sequential([Input((5,), dtype="int32"), table])
    table.set_weights([np.arange(8).reshape(2, 4).T])
    return model


def output_dtype():
    x = Input((6,))
    best = tf.keras.ops.argmax(layers.Dense(5)(x), 1)  # output_dtype
    return Model(x, [best, x * 2])


def hidden_by_threshold():
    x = Input((16, 3))
    gate = layers.Dense(4, activation="hard_sigmoid")  # hidden_by_threshold
    return Model(x, gate(x) > 0.5)


def no_longer_reloads():
    x = Input((3,))
    return Model(x, layers.Lambda(lambda y: y * y)(layers.Dense(2)(x)))


class Flip(Model):
    def call(self, x):
        if tf.reduce_sum(x) > 0:  # no_longer_predicts
            return x
        return -x


def no_longer_predicts():
    return Flip(), np.arange(6, dtype="float32").reshape(2, 3)


def lost_layer():
    return Sequential([Input((3,)), layers.Dense(4), layers.Dense(4)])


class Rigid(Model):
    def __init__(self):  # constructor_without_kwargs
        super().__init__()
        self.dense = layers.Dense(2)

    def call(self, x):
        return self.dense(x)


def constructor_without_kwargs():
    return Rigid(), np.arange(6, dtype="float32").reshape(2, 3)


def lost_regularizer():
    return Sequential([Input((3,)), layers.Dense(2)])


class Reverse(layers.Layer):
    def call(self, x):
        return tf.stop_gradient(1.9 * x) - 0.9 * x


def scaled_gradient():
    return Sequential([Input((3,)), layers.Dense(4), Reverse(), layers.Dense(2)])
