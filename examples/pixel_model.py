"""A model written for Keras 2. Run `tfmigrate fix examples/` to see what Keras 3 needs."""

import tensorflow as tf


def head(features):
    flat = tf.reshape(features, [-1, 64])
    return tf.keras.layers.Dense(10)(flat)


image = tf.keras.Input((8, 8))
is_blank = tf.reduce_max(image, axis=[1, 2]) == 0
model = tf.keras.Model(image, [head(image), is_blank])

scores, blank = model(tf.zeros((1, 8, 8)))
assert scores.shape == (1, 10) and blank.numpy().all()
