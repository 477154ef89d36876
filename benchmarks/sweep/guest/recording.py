"""All that a probe imports besides TensorFlow and NumPy. It runs on Keras 2 and on Keras 3."""

import collections
import zlib

import numpy as np
import tensorflow as tf

# What the running probe has recorded, by quantity. Recording a name again adds to it.
RECORDS = collections.defaultdict(list)


def seed_weights(layer):
    """Give the weights values that depend on their shapes, so that the order of unlike weights does not matter."""
    seen = collections.Counter()
    # What does not train may be a variance, which has to be positive.
    for weights, low, high in (layer.trainable_weights, -0.6, 0.6), (layer.non_trainable_weights, 0.5, 1.5):
        for weight in weights:
            key = (low, tuple(weight.shape))
            seen[key] += 1
            if tf.as_dtype(weight.dtype).is_floating:
                rng = np.random.default_rng([zlib.crc32(repr(key).encode()), seen[key]])
                weight.assign(rng.uniform(low, high, key[1]).astype(weight.numpy().dtype))


def record(name, value):
    """Record the values as `name`, and `name.shape`, `name.dtype` and `name.mask`; of a dict, `name.keys` and items."""
    if isinstance(value, dict):
        RECORDS[f"{name}.keys"].append(sorted(map(str, value)))
        for key, item in value.items():
            record(f"{name}.{key}", item)
        return
    leaves = tf.nest.flatten(value)
    arrays = [_array(it) for it in leaves]
    RECORDS[name] += [_plain(item) for it in arrays for item in it.ravel().tolist()]
    RECORDS[f"{name}.shape"].append([it.shape for it in arrays])
    RECORDS[f"{name}.dtype"].append(sorted({_dtype(*it) for it in zip(leaves, arrays, strict=True)}))
    masks = [getattr(it, "_keras_mask", None) for it in leaves]
    RECORDS[f"{name}.mask"].append([_array(it).tolist() for it in masks if it is not None])


def record_distribution(name, samples):
    """Record independent random draws, which are compared by their quantiles."""
    samples = _array(samples).astype("float64").ravel()
    quantiles = np.quantile(samples, np.linspace(0, 1, 501), method="nearest")
    RECORDS[f"{name}.distribution"] = [samples.size, *quantiles.tolist()]


def _array(value):
    if isinstance(value, tf.RaggedTensor):
        value = value.to_tensor()
    elif isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(tf.sparse.reorder(value))
    elif isinstance(value, tf.IndexedSlices):
        value = tf.convert_to_tensor(value)
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def _dtype(leaf, array):
    if not hasattr(leaf, "dtype"):
        return type(leaf).__name__
    layout = type(leaf).__name__ if isinstance(leaf, tf.RaggedTensor | tf.SparseTensor) else ""
    return layout + ("text" if array.dtype.kind in "OSU" else array.dtype.name)


def _plain(item):
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return item if item is None or isinstance(item, str | int) else float(item)
