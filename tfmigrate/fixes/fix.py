"""Edits to source, and the fixes that are made of them."""

from __future__ import annotations

from enum import IntEnum
from typing import Protocol

from msgspec import Struct


class Extent(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class Edit(Struct, frozen=True, array_like=True):
    path: str
    start: int
    end: int
    text: str
    nesting: int = 0
    """Orders insertions at one offset: closing brackets, innermost first, then opening ones, outermost first."""

    @property
    def place(self) -> tuple[str, int, int, int]:
        return self.path, self.start, self.end, self.nesting

    def __lt__(self, other: Edit) -> bool:
        return (self.place, self.text) < (other.place, other.text)

    def collides_with(self, other: Edit) -> bool:
        """Whether the two cannot both be made. The very same edit is made once."""
        if self == other or self.path != other.path:
            return False
        if self.start == self.end == other.start == other.end:
            return self.nesting == other.nesting or not (self.nesting and other.nesting)
        return other.start < self.end and self.start < other.end


class Generality(IntEnum):
    """For how many of the ways in which its line may run a fix is right."""

    NARROW = 0
    WIDE = 1
    WIDER = 2
    WIDEST = 3


class Fix(Struct, frozen=True, array_like=True):
    title: str
    edits: tuple[Edit, ...]
    caveat: str | None = None
    """What an unsafe fix may change, or what is left to watch after a safe one."""
    is_unsafe: bool = False
    generality: Generality = Generality.NARROW
    """Where the same line runs in several ways and they ask for different fixes, the most general one is taken."""
