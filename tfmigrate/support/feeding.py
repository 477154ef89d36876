"""How Keras 2 drew batches from the data of fit, evaluate and predict."""

import functools
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .models import class_weighted
from .op_layers import _KERAS_3


def fed_as_in_keras2(model: Any) -> Any:
    """The model's fit, evaluate and predict, with the batches that they had in Keras 2."""
    if not _KERAS_3:
        return model
    trainer: Any = inspect.getmodule(inspect.unwrap(tf.keras.Model.fit))

    def run(method: str, *args: Any, **options: Any) -> Any:
        make = trainer.TFEpochIterator
        trainer.TFEpochIterator = functools.partial(_keras2_epochs, make, model)
        try:
            return getattr(model, method)(*args, **options)
        finally:
            trainer.TFEpochIterator = make

    return types.SimpleNamespace(**{it: functools.partial(run, it) for it in ("fit", "evaluate", "predict")})


def _keras2_epochs(make: Any, model: Any, x: Any, **options: Any) -> Any:
    """Keras's iterator over the epochs of one run, adjusted."""
    if isinstance(x, Iterator) and not isinstance(x, tf.keras.utils.Sequence):
        weights = options.pop("class_weight", None)
        x = ((*it, class_weighted(np.reshape(it[1], (len(it[1]), -1)), weights)) if weights else it for it in x)
    epochs = make(x=x, **options)
    adapter = epochs.data_adapter
    are_arrays, has_steps = hasattr(adapter, "_size"), options.get("steps_per_epoch")
    if hasattr(adapter, "_tf_shuffle"):
        order = np.random.default_rng(int(tf.random.uniform((), 0, 2**31, "int64"))).permutation
        adapter._tf_shuffle = lambda it: tf.ensure_shape(tf.numpy_function(order, [it], it.dtype), it.shape)
    if getattr(adapter, "_output_signature", None) is not None and _takes_any_length(model):
        adapter._output_signature = tf.nest.map_structure(_of_any_length, adapter._output_signature)
    dataset = adapter.get_tf_dataset()
    if has_steps and are_arrays and "class_weight" in options:  # only training has that option
        dataset, adapter._size, epochs._num_batches = dataset.repeat(), sys.maxsize, sys.maxsize
    elif has_steps and isinstance(x, tf.keras.utils.Sequence):
        end_epoch, restart = adapter.on_epoch_end, functools.partial(setattr, epochs, "_current_iterator")
        adapter.on_epoch_end = lambda: (end_epoch(), restart(None))
    if not isinstance(dataset, tf.distribute.DistributedDataset):
        epochs._distributed_dataset = model.distribute_strategy.experimental_distribute_dataset(dataset)
    return epochs


def _takes_any_length(model: Any) -> bool:
    return any(None in it.shape[1:] for it in getattr(model, "inputs", None) or ())


def _of_any_length(spec: Any) -> Any:
    """Keras 3 fixes each size in which the first two batches agree."""
    if type(spec) is not tf.TensorSpec or len(spec.shape) < 2:
        return spec
    last = None if len(spec.shape) == 2 and spec.dtype.is_integer else spec.shape[-1]
    return tf.TensorSpec([*[None] * (len(spec.shape) - 1), last], spec.dtype)
