"""Turn tensors into arrays, and decide whether two of them agree."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .records import Array, Values

_SAMPLE_SIZE = 2**15


def to_array(tensor: Any) -> Array:
    """A dense array of a type that NumPy stores without pickle."""
    if isinstance(tensor, tf.RaggedTensor):
        tensor = tensor.to_tensor()
    elif isinstance(tensor, tf.SparseTensor):
        tensor = tf.sparse.to_dense(tf.sparse.reorder(tensor))
    tensor = tf.convert_to_tensor(tensor)
    array = np.asarray(tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor)
    return array.astype("S") if array.dtype == object else array


def values_of(tensor: Any) -> Values:
    array = to_array(tensor)
    return Values(array.shape, tf.as_dtype(getattr(tensor, "dtype", array.dtype)).name, array)


def sample_of(tensor: Any) -> Values:
    """Both sides pick the same elements of tensors that have the same size."""
    values = values_of(tensor)
    flat = values.array.ravel()
    if flat.size > _SAMPLE_SIZE:
        flat = flat[np.random.RandomState(0).randint(flat.size, size=_SAMPLE_SIZE)]
    return Values(values.shape, values.dtype, flat)


def rms(array: Array) -> float:
    """The root mean square of the finite elements."""
    sizes = np.abs(array[np.isfinite(array)]).astype(np.float64)
    return math.sqrt(np.mean(sizes**2)) if sizes.size else 0.0


def distance(old: Values, new: Values) -> float:
    """The root mean square of the differences; NaN where there is no such thing."""
    if old.shape != new.shape or "S" in (old.array.dtype.kind, new.array.dtype.kind):
        return math.nan
    alike_in_kind = np.array_equal(np.isfinite(old.array), np.isfinite(new.array))
    return rms(old.array.astype(np.complex128) - new.array) if alike_in_kind else math.nan


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float

    @property
    def loosened(self) -> Tolerance:
        """For gradients and training mode, where a kink or a small batch amplifies rounding."""
        return Tolerance(max(self.rtol, math.sqrt(self.rtol)), self.atol)

    def gradient_floor(self, gradients: list[Array | None]) -> float:
        """A gradient that is zero in theory, like that of a bias before a softmax, is only rounding noise."""
        return 0.1 * self.rtol * max((rms(gradient) for gradient in gradients if gradient is not None), default=0)

    def difference(self, old: Values, new: Values) -> str | None:
        if old.shape != new.shape:
            return f"shape {old.shape} became {new.shape}"
        wrong = self._mismatches(old.array, new.array)
        if not wrong.any():
            return None
        count = f"{wrong.sum():,} of {wrong.size:,} values differ"
        if "S" in (old.array.dtype.kind, new.array.dtype.kind):
            return count
        before, after = old.array[wrong] + 0.0, new.array[wrong] + 0.0
        worst = np.argmax(np.abs(before - after))
        return f"{count}, at worst {before[worst]:.6g} became {after[worst]:.6g}"

    def agree(self, old: Values, new: Values) -> bool:
        return old.shape == new.shape and not self._mismatches(old.array, new.array).any()

    def _mismatches(self, old: Array, new: Array) -> Array:
        if (old.dtype.kind == "S") != (new.dtype.kind == "S"):
            return np.ones(old.shape, bool)
        if old.dtype.kind not in "fc":
            return np.asarray(old != new)
        # A value near zero carries the rounding of the larger ones that cancelled. The lower quartile stands for
        # those; a mean would let a few masked logits of -1e9 excuse everything.
        old = old.astype(np.promote_types(old.dtype, np.float32))
        sizes = np.abs(old[np.isfinite(old) & (old != 0)])
        typical = float(np.quantile(sizes, 0.25)) if sizes.size else 0.0
        return np.asarray(~np.isclose(new, old, self.rtol, self.atol + self.rtol * typical, equal_nan=True))


def output_difference(old: dict[str, Values], new: dict[str, Values], tolerance: Tolerance) -> str | None:
    if list(old) != list(new):
        return f"the model returned {', '.join(old) or 'nothing'}, and now returns {', '.join(new) or 'nothing'}"
    differences = [f"{name}: {text}" for name in old if (text := tolerance.difference(old[name], new[name]))]
    return summarize(differences) if differences else None


def summarize(items: list[str], shown: int = 3) -> str:
    return "; ".join(items[:shown]) + (f"; and {len(items) - shown} more" if len(items) > shown else "")
