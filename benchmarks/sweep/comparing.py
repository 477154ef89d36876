"""Decides which of a probe's quantities differ between two runs."""

from __future__ import annotations

import math

ERROR = "error"


def differences(old: dict, new: dict) -> list[str]:
    """The quantities that differ, and ERROR if the new run raised. One that a run lacks shows as its `.keys`."""
    before, after = old["records"], new.get("records", {})
    found = [it for it in before if it in after and not _alike(it, before[it], after[it])]
    return found + [ERROR] * bool(new["error"])


def _alike(quantity: str, old: list, new: list) -> bool:
    if quantity.endswith(".distribution"):
        return _same_distribution(old, new)
    # A sum rounds by the size of its terms, so a small value beside large ones may be off by more.
    largest = max((abs(it) for it in old if isinstance(it, float) and math.isfinite(it)), default=0)
    return len(old) == len(new) and all(_close(a, b, 1e-6 + 1e-5 * largest) for a, b in zip(old, new, strict=True))


def _close(old: object, new: object, slack: float) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float) and float in (type(old), type(new)):
        return math.isclose(old, new, rel_tol=1e-4, abs_tol=slack) or (math.isnan(old) and math.isnan(new))
    return old == new


def _same_distribution(old: list[float], new: list[float]) -> bool:
    """A Kolmogorov-Smirnov test on quantiles. Draws from one distribution fail it less than once in 100,000 times."""
    (draws, *old), (_, *new) = old, new
    last = len(old) - 1
    # Few draws could tell nothing apart, but they are the constants that biases start from.
    reach = 1 + math.ceil(min(2.5 * math.sqrt(2 / draws), 0.2) * last)
    slack = 1e-6 + 1e-4 * max(map(abs, old))
    return all(
        old[index] <= new[index + reach] + slack and new[index] <= old[index + reach] + slack
        for index in range(last + 1 - reach)
    )
