"""What `verify` finds. Workers send these as JSON, and `--output-format json` prints them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

SideName = Literal["before", "after"]


@dataclass
class Place:
    side: SideName
    path: str | None
    """From that side's folder. None where no line of the project was involved."""
    line: int | None
    note: str = ""
    source: str = ""


@dataclass
class Check:
    name: str
    status: Literal["same", "different", "skipped"]
    detail: str
    places: list[Place] = field(default_factory=list)


@dataclass
class Failure:
    side: SideName
    cause: str
    places: list[Place] = field(default_factory=list)
    """The project's part of the traceback, outermost first."""


@dataclass
class Verdict:
    builder: str
    status: Literal["same", "different", "inconclusive", "error"]
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: Failure | None = None


@dataclass
class Reply:
    """A worker's answer; empty where it has started, or has measured the old model."""

    failure: Failure | None = None
    verdict: Verdict | None = None


class CannotRun(Exception):
    """One side cannot go on, for a cause that needs no traceback."""
