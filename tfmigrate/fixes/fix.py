"""Edits to source, and the fixes that are made of them."""

from __future__ import annotations

from enum import IntEnum
from typing import Protocol

from msgspec import Struct

from tfmigrate.analysis.domain.values import Const, Items, Python, Tensor, Value, constant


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


class Move(IntEnum):
    """How a fix takes a program to tf_keras. The engine finds the files, and makes the edits."""

    NONE = 0
    IF_PROGRAM = 1
    """By imports, unless the file is in a package: no program is known to run the line."""
    IMPORTS = 2
    VARIABLE = 3


class Need(Struct, frozen=True, array_like=True):
    """What must hold wherever a fix's place is reached. A run that shows the same fault meets any need."""

    assumption: str
    """Completes "It assumes that"."""
    operands: tuple[tuple[int, int, str], ...] = ()
    """Expressions by span, each with the sort of value that will do as well."""


ANY_VALUE = Need("")
ANY_SETTING = "*"
"""Among the attributes that a fix freezes: any attribute of a layer that it calls."""
SAME_FAULT = Need("every run of this line is like those that show the fault")


def sort_of(value: Value) -> str:
    """Coarse enough that a graph and an eager run of the same code agree; "" for what is not known."""
    if type(value) is Tensor:
        return "" if value.is_likely else "a tensor" if value.layout == "dense" else f"a {value.layout} tensor"
    if type(value) is Const or type(value) is Python:
        name = value.type if type(value) is Python else type(constant(value)).__name__
        return "a number" if name in ("int", "float") else f"a {name}"
    return f"a {value.kind}" if type(value) is Items else ""


def same_sort(what: str, *operands: tuple[Extent, Value]) -> Need:
    """The need that these expressions have values of the sorts that they have here."""
    sorts = tuple((node.start, node.end, sort_of(value)) for node, value in operands)
    return Need(f"{what} is always {sorts[0][2]}", sorts) if sorts and all(it[2] for it in sorts) else SAME_FAULT


class Fix(Struct, frozen=True, array_like=True):
    """The engine decides whether it is safe. A rule can only say that it is not."""

    title: str
    edits: tuple[Edit, ...]
    caveat: str | None = None
    """What an unsafe fix may change, or what is left to watch after a safe one."""
    is_unsafe: bool = False
    generality: Generality = Generality.NARROW
    """Where the same line runs in several ways and they ask for different fixes, the most general one is taken."""
    needs: Need = SAME_FAULT
    freezes: frozenset[str] = frozenset()
    """Attributes whose values it fixes for good, so that no code may assign them."""
    otherwise: Fix | None = None
    """A fix that needs less, for where the needs of this one are not met."""
    adds_up: bool = False
    """It suits the line's other runs too, and what they need besides can be added in a later round."""
    move: Move = Move.NONE
    alternative: Fix | None = None
    """Another reading of the code, which `migrate` tries if the runs speak against this one."""
