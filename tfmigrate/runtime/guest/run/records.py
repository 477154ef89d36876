"""What the host asks of a run, and what the run writes down."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "step", "epoch", "weights", "evaluate", "predict", "update", "call", "keras", "quirk", "loads", "note", "fault"
]
OBSERVED = "observed"
"""The folder in the journal for what `trace` would record."""


@dataclass
class Plan:
    root: str
    """The copy of the project that runs."""
    originals: list[str]
    """The folders that were copied, from which nothing may be imported."""
    steps: int
    seed: int
    journal: str = ""
    on_keras2: bool = False
    observes: bool = False
    """It records the values at the project's lines, as `trace` does."""
    lets_ops_through: bool = False
    without_quirks: bool = False
    """Keras 2 leaves out the oddities that no fix brings back."""
    jitter: float = 0.0
    """The share by which first weights are off, in a run that measures what rounding does."""


@dataclass
class Weight:
    name: str
    shape: list[int]
    values: list[float]
    change: list[float]
    """Since the last record of it; empty if it had no value then."""


@dataclass
class Event:
    kind: Kind
    title: str
    keras: str = ""
    path: str = ""
    line: int = 0
    numbers: dict[str, list[float]] = field(default_factory=dict)
    """A digest of each tensor, followed by its sizes."""
    weights: list[Weight] = field(default_factory=list)
