"""What a recorded run saw. Lines count from 1, and columns in bytes from 0, as in Python's tracebacks."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Way = Literal["eager", "graph", "autograph", "keras"]
"""How a line ran. The last three are graphs: plain, with AutoGraph, and traced by Keras."""


class TracedCall(Struct, frozen=True):
    """A call that received a KerasTensor in a recorded run."""

    op: str
    line: int
    span: tuple[int, int, int, int] | None
    """Line, column, end line and end column as in `dis.Positions`; Python 3.10 records none."""
    arguments: tuple[int | str, ...]
    """Positions and keywords of the arguments that were KerasTensors themselves."""


class Sort(Struct, frozen=True, omit_defaults=True):
    """What a value was, without what it held."""

    kind: str
    dtype: str | None = None
    shape: tuple[int | None, ...] | None = None
    layout: Literal["dense", "sparse", "ragged"] = "dense"
    name: str = ""
    """Of a library's function or class."""
    defined_as: str = ""
    """`module:Class`, for an object of the project's own subclass."""
    items: tuple[Sort, ...] = ()
    keys: tuple[str, ...] = ()
    is_longer: bool = False
    """`items` are only the first."""


class Sighting(Struct, frozen=True):
    """The value of a place, such as `batch["x"]` or `self.net`, when its statement began."""

    line: int
    column: int
    name: str
    way: Way
    value: Sort


class Recording(Struct, frozen=True):
    """Of one file."""

    calls: frozenset[TracedCall] = frozenset()
    lines: frozenset[tuple[int, Way]] = frozenset()
    values: frozenset[Sighting] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.calls or self.lines)

    def listed(self) -> tuple[list[TracedCall], list[tuple[int, Way]], list[Sighting]]:
        """In the order of the file, and the same in every process."""
        calls = sorted(self.calls, key=lambda it: (it.line, it.span or (), repr(it)))
        return calls, sorted(self.lines), sorted(self.values, key=lambda it: (it.line, it.column, repr(it)))

    def __or__(self, other: Recording) -> Recording:
        return Recording(self.calls | other.calls, self.lines | other.lines, self.values | other.values)
