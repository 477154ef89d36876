from collections.abc import Sequence

import tensorflow as tf


@tf.function
def first(counts: Sequence[tf.Variable]):
    return counts[0]  #: return: likely variable


class Attention(tf.keras.layers.MultiHeadAttention):
    def call(self, query):
        return self._query_dense(query)  #: return: symbolic tensor
