import tensorflow as tf

y = tf.exp(tf.keras.Input((3,)))
