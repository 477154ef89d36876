"""How sure the analysis is of what it saw."""

from __future__ import annotations

from enum import IntEnum

from tfmigrate.analysis.domain.state import Context
from tfmigrate.analysis.domain.values import Dataset, DType, Either, StaticShape, Tensor, Trail, Unknown, Value


class Certainty(IntEnum):
    GUESSED_MODE = 0
    """The code may never run in the way that the fault needs."""
    GUESSED = 1
    OBSERVED = 2
    """A trace saw it, and says nothing of other runs."""
    PROVEN = 3


def certainty_of(part: Context | Value | Trail | None) -> Certainty:
    if type(part) is Context:
        return Certainty.PROVEN if part.is_certain else Certainty.GUESSED_MODE
    is_likely = isinstance(part, Tensor | StaticShape | DType | Dataset) and part.is_likely
    if is_likely or type(part) in (Either, Unknown):
        return Certainty.GUESSED
    trail = trail_of(part)
    while trail and trail.previous:
        trail = trail.previous
    return Certainty.OBSERVED if trail and trail.is_observed else Certainty.PROVEN


def trail_of(part: Context | Value | Trail | None) -> Trail | None:
    return part if type(part) is Trail else getattr(part, "trail", None)
