import tensorflow as tf


def double(x):
    return x * 2
    #: [eager] return: tensor float32 (2,)
    #: [graph] return: symbolic tensor float32 (None, 3)
    #: [no known caller] return: unknown


@tf.function(input_signature=[tf.TensorSpec([None, 3])])
def step(x):
    rows = tf.shape(x)[0]  #: [graph] rows: symbolic tensor int32 ()
    both = tf.concat([x, x], axis=1)  #: both: symbolic tensor float32 (None, 6)
    return double(x), rows, both


@tf.function(autograph=False, jit_compile=True)
def compiled():
    return tf.ones([2, 2])  #: [graph without AutoGraph, XLA] return: symbolic tensor float32 (2, 2)


double(tf.ones([2]))
step(tf.ones([4, 3]))
