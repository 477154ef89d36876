"""A few numbers that stand for a tensor, and for a set of weights."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from .records import Weight

_MOST_SAMPLES = 128


def digest(value: Any) -> list[float]:
    """Evenly spaced elements; of a larger tensor also two sums, in which every element has a part."""
    flat = np.asarray(value).ravel()
    if flat.dtype.kind in "OSU":
        flat = np.array([zlib.crc32(it if isinstance(it, bytes) else str(it).encode()) % 1000 for it in flat])
    flat = (np.concatenate([flat.real, flat.imag]) if flat.dtype.kind == "c" else flat).astype("float64")
    if flat.size <= _MOST_SAMPLES:
        return list(map(float, flat))
    samples = flat[np.linspace(0, flat.size - 1, _MOST_SAMPLES).astype(int)]
    sums = np.array([np.linalg.norm(flat), flat @ np.cos(np.arange(flat.size) ** 1.5)]) / np.sqrt(flat.size)
    return list(map(float, (*samples, *sums)))


def digests(result: Any) -> dict[str, list[float]]:
    """For each array or number of a result. The sizes follow under a name of their own."""
    found = {}
    for index, part in enumerate(tf.nest.flatten(result, expand_composites=True)):
        if isinstance(part, (tf.Tensor, np.ndarray, np.number, int, float)) and not tf.is_symbolic_tensor(part):
            if getattr(part, "dtype", None) not in (tf.variant, tf.resource) if tf.is_tensor(part) else True:
                found[f"value {index + 1}"] = digest(part)
                found[f"the shape of value {index + 1}"] = [float(np.ndim(part)), *map(float, np.shape(part))]
    return found


class Weights:
    """Variables, each with its values at the last look."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, list[float]]] = {}

    def add(self, variables: Iterable[Any]) -> None:
        for variable in variables:
            inner = getattr(variable, "_value", None) if hasattr(variable, "path") else variable
            if inner is not None and id(inner) not in self._seen:
                try:
                    with tf.init_scope():
                        self._seen[id(inner)] = variable, digest(variable.numpy())
                except tf.errors.OpError:  # it gets its value when the trace ends
                    self._seen[id(inner)] = variable, []

    def look(self) -> list[Weight]:
        found = []
        for key, (variable, before) in self._seen.items():
            now = digest(variable.numpy())
            self._seen[key] = variable, now
            change = np.subtract(now, before).tolist() if before else []
            found.append(Weight(getattr(variable, "path", variable.name), list(map(int, variable.shape)), now, change))
        return found
