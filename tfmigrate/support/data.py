"""Steps of input pipelines."""

from typing import Any

import tensorflow as tf


def ragged_from_sparse(sparse: Any, name: Any = None, row_splits_dtype: Any = tf.int64) -> Any:
    """Like RaggedTensor.from_sparse, for any rank. Rank 1 gives a plain tensor."""
    if sparse.shape.rank == 1:
        return sparse.values
    sizes = sparse.dense_shape
    rows = tf.sparse.reshape(sparse, [tf.reduce_prod(sizes[:-1]), sizes[-1]])
    ragged = tf.RaggedTensor.from_sparse(rows, name, row_splits_dtype)
    sizes = tf.cast(sizes, row_splits_dtype)
    for axis in range(sparse.shape.rank - 2, 0, -1):
        ragged = tf.RaggedTensor.from_uniform_row_length(ragged, sizes[axis], nrows=tf.reduce_prod(sizes[:axis]))
    return ragged


def map_within_batches(dataset: Any, function: Any, **options: Any) -> Any:
    """Apply `function` to each element of each batch, and keep the batches as they are."""

    def apply(*batch: Any) -> Any:
        size = tf.shape(tf.nest.flatten(batch)[0], out_type=tf.int64)[0]
        return tf.data.Dataset.from_tensor_slices(batch).map(function, **options).batch(size)

    return dataset.flat_map(apply)
