import sys

import tensorflow as tf

activation = getattr(tf.nn, sys.argv[1])
inputs = tf.keras.Input((4,))
model = tf.keras.Model(inputs, activation(features=inputs))
