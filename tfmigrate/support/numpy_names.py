"""Functions that NumPy 2 removed, and whose successors NumPy 1 lacks or defines differently."""

from typing import Any

import numpy as np


def asfarray(a: Any, dtype: Any = np.float64) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def in1d(*args: Any, **options: Any) -> Any:
    return np.isin(*args, **options).ravel()


def trapz(*args: Any, **options: Any) -> Any:
    return getattr(np, "trapezoid" if hasattr(np, "trapezoid") else "trapz")(*args, **options)
