"""What a recorded run saw."""

from __future__ import annotations

from msgspec import Struct


class TracedCall(Struct, frozen=True):
    """A call that received a KerasTensor in a recorded run."""

    op: str
    line: int
    span: tuple[int, int, int, int] | None
    """Line, column, end line and end column as in `dis.Positions`; Python 3.10 records none."""
    arguments: tuple[int | str, ...]
    """Positions and keywords of the arguments that were KerasTensors themselves."""
