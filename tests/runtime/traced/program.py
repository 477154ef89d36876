import multiprocessing
import pickle
import sys

import blocks
import numpy as np
import tensorflow as tf


def in_child():
    tf.sign(tf.keras.Input((2,)))  # tf.math.sign 0


if __name__ == "__main__":
    inputs = tf.keras.Input((4, 4))
    model = tf.keras.Model(inputs, blocks.not_recorded(blocks.by_name(blocks.direct(inputs))))
    sample = tf.random.normal((2, 4, 4))
    np.testing.assert_allclose(model(sample), blocks.not_recorded(blocks.by_name(blocks.direct(sample))), atol=1e-5)
    assert pickle.loads(pickle.dumps(tf.nn.relu)) is tf.nn.relu
    print("built", sys.site_was_customized)

    child = multiprocessing.get_context("spawn").Process(target=in_child)
    child.start()
    child.join()
    tf.reshape(tf.ones(3), [2])  # An op that fails for another reason must still fail.
