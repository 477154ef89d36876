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


def map_in_python(dataset: Any, function: Any, **options: Any) -> Any:
    """Map a function that needs real values, as NumPy does. The first element shows what it returns."""

    def apply(element: Any) -> Any:
        return function(*element) if type(element) is tuple else function(element)

    example = tf.nest.map_structure(tf.convert_to_tensor, apply(next(iter(dataset))))
    is_fixed = all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(dataset.element_spec))

    def compute(*parts: Any) -> Any:
        return tf.nest.flatten(apply(tf.nest.pack_sequence_as(dataset.element_spec, parts)))

    def step(*element: Any) -> Any:
        expected = tf.nest.flatten(example)
        results = tf.py_function(compute, tf.nest.flatten(element), [it.dtype for it in expected])
        for index, it in enumerate(expected):
            results[index] = tf.ensure_shape(results[index], it.shape if is_fixed else [None] * len(it.shape))
        return tf.nest.pack_sequence_as(example, results)

    return dataset.map(step, **options)
