"""Keep Keras from holding a large model several times over."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

from ..noise import weight_maker

_LARGE = 2**23
"""In elements."""


def spare_memory() -> None:
    """Large weights start as zeros and are filled piece by piece, and archives are written and read on disk."""
    owner, name = weight_maker(tf.keras)
    create = getattr(owner, name)

    @functools.wraps(create)
    def create_empty(*args: Any, **options: Any) -> Any:
        shape = options.get("shape")
        if shape is not None and math.prod(it or 1 for it in shape) > _LARGE and callable(options.get("initializer")):
            options["initializer"] = tf.keras.initializers.Zeros()
        return create(*args, **options)

    setattr(owner, name, create_empty)
    _assign_in_pieces(owner if name == "__init__" else BaseResourceVariable)
    if saving := sys.modules.get("keras.src.saving.saving_lib"):
        vars(saving)["is_memory_sufficient"] = lambda model: False


def _assign_in_pieces(cls: Any) -> None:
    whole = cls.assign

    def assign_any(variable: Any, value: Any, *args: Any, **options: Any) -> Any:
        is_stored = isinstance(value, np.ndarray) or type(value).__module__.startswith("h5py")
        if is_stored and value.size > _LARGE and tuple(value.shape) == tuple(variable.shape):
            return assign(vars(variable).get("_value", variable), value)
        return whole(variable, value, *args, **options)

    cls.assign = assign_any


def assign(variable: Any, value: Any) -> Any:
    if value.size <= _LARGE:
        return variable.assign(tf.cast(np.array(value), variable.dtype))
    rows = max(1, _LARGE * len(value) // value.size)
    for start in range(0, len(value), rows):
        # Assigning to a slice would read the variable first, and so copy it.
        piece = tf.cast(np.array(value[start : start + rows]), variable.dtype)
        ends = {"begin": [start], "end": [start + rows], "strides": [1]}
        tf.raw_ops.ResourceStridedSliceAssign(ref=variable.handle, value=piece, **ends)
    return variable
