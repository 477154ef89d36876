"""Keep Keras from holding a large model several times over."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

from ..noise import weight_maker
from ..verify.numbers import to_array
from ..verify.weights import inner_variable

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
    _assign_in_pieces(owner if name == "__init__" else ResourceVariable)
    _read_in_pieces()
    if name == "__init__":
        owner.__array__ = lambda variable, *_, **__: np.asarray(inner_variable(variable).read_value()._numpy())
    if saving := sys.modules.get("keras.src.saving.saving_lib"):
        vars(saving)["is_memory_sufficient"] = lambda model: False


def _assign_in_pieces(cls: Any) -> None:
    whole = cls.assign

    def assign_any(variable: Any, value: Any, *args: Any, **options: Any) -> Any:
        is_stored = isinstance(value, np.ndarray) or type(value).__module__.startswith("h5py")
        if is_stored and value.size > _LARGE and tuple(value.shape) == tuple(variable.shape):
            return assign(inner_variable(variable), value)
        return whole(variable, value, *args, **options)

    cls.assign = assign_any


def _read_in_pieces() -> None:
    """HDF5 takes twice the memory of what it reads at once."""
    whole = h5py.Dataset.__array__

    def read(dataset: Any, *args: Any, **options: Any) -> Any:
        if dataset.size <= _LARGE:
            return whole(dataset, *args, **options)
        array = np.empty(dataset.shape, dataset.dtype)
        for rows in _pieces(dataset):
            array[rows] = dataset[rows]
        return array

    h5py.Dataset.__array__ = read


def _pieces(array: Any) -> Iterator[slice]:
    count = array.shape[0]
    rows = max(1, _LARGE * count // math.prod(array.shape))
    return (slice(start, min(start + rows, count)) for start in range(0, count, rows))


def assign(variable: Any, value: Any) -> Any:
    if value.size <= _LARGE:
        return variable.assign(tf.cast(np.array(value), variable.dtype))
    for rows in _pieces(value):
        # Assigning to a slice would read the variable first, and so copy it.
        piece = tf.cast(np.array(value[rows]), variable.dtype)
        ends = {"begin": [rows.start], "end": [rows.stop], "strides": [1]}
        tf.raw_ops.ResourceStridedSliceAssign(ref=variable.handle, value=piece, **ends)
    return variable


def store(variable: Any, path: Path) -> None:
    size = math.prod(it or 1 for it in variable.shape)
    if size <= _LARGE:
        np.save(path, to_array(variable))
        return
    inner = inner_variable(variable)
    pieces = (to_array(inner.sparse_read(tf.range(it.start, it.stop))) for it in _pieces(variable))
    first = next(pieces)
    with path.open("wb") as file:
        header = {"descr": first.dtype.str, "fortran_order": False, "shape": tuple(variable.shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for piece in itertools.chain([first], pieces):
            piece.tofile(file)
