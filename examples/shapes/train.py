"""Written for Keras 2: learn to tell horizontal bars from vertical ones."""

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers


def pictures(count):
    labels = np.random.randint(2, size=count)
    images = np.random.rand(count, 8, 8).astype("float32") / 2
    for image, label in zip(images, labels, strict=True):
        (image.T if label else image)[np.random.randint(8)] = 1
    return images, labels


def network():
    image = tf.keras.Input((8, 8))
    features = layers.Conv2D(8, 3, activation="hard_sigmoid")(tf.expand_dims(image, -1))
    strongest = tf.reduce_max(features, axis=[1, 2])
    return tf.keras.Model(image, layers.Dense(2, activation="softmax")(layers.Dropout(0.1)(strongest)))


class HalveRate(tf.keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        self.model.optimizer.lr = self.model.optimizer.lr / 2


model = network()
model.compile(tf.keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(*pictures(512), batch_size=16, epochs=3, callbacks=[HalveRate()], verbose=2)
print("accuracy:", model.evaluate(*pictures(128), verbose=0)[1])
