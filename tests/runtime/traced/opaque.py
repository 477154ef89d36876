"""Reading cannot tell what `eval` gives. Each marked line is a fault that only a run shows."""

import contextlib

import tensorflow as tf


def unknown(code):
    return eval(code)


def attempt(name, *arguments):
    with contextlib.suppress(Exception):
        unknown("lambda name, *arguments: eval(name)(*arguments)")(name, *arguments)


def count(rows):
    return rows.numpy().sum()  # TFM202


def repeat(rows):
    grown = rows
    for _ in tf.range(2):
        grown = tf.concat([grown, rows], 0)  # TFM203
    return grown


def as_rows(holder):
    return tf.RaggedTensor.from_sparse(holder["sparse"])  # TFM302


def works(rows):
    return int(tf.reduce_sum(rows)) + len(rows.numpy())


def slow_down(model):
    model.optimizer.lr = 0.001  # TFM132


def is_padding(tokens):
    return tokens == 0  # TFM102


attempt("tf.function(count)", tf.ones(3))
attempt("tf.function(repeat)", tf.ones(3))
attempt("as_rows", unknown("{'sparse': tf.sparse.from_dense(tf.ones((2, 2, 2)))}"))
attempt("works", tf.ones(3))
attempt("slow_down", unknown("(model := tf.keras.Sequential()).compile('sgd') or model"))
attempt("is_padding", unknown("tf.keras.Input((3,))"))
