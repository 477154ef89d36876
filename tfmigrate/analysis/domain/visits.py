"""Everything that ran, so that a fix can be judged by all the ways in which its place is reached."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from tfmigrate.analysis.domain.values import NESTING, UNKNOWN, Function, Partial, Traced, Value, leaves
from tfmigrate.syntax import nodes

if TYPE_CHECKING:
    from tfmigrate.analysis.domain.state import Module


class Visits(Struct):
    """What ran from one entry. Nothing is looked up unless a fix asks, so these are plain logs."""

    statements: list[tuple[nodes.Node, Module]] = []
    expressions: list[tuple[nodes.Node, Value]] = []


class Coverage:
    """What one analysis ran, and which calls it did not read."""

    def __init__(self) -> None:
        self.by_entry: defaultdict[Function | None, Visits] = defaultdict(Visits)
        self.called: set[str] = set()
        """The functions, by key, that code other than a test calls."""
        self.unread: Counter[str] = Counter()
        """Calls that were not followed: by function key, by `.name` of a method, or by path for a whole module."""

    def lose_sight(self, values: Sequence[Value]) -> None:
        """Functions that go to code which is not read may be called with anything."""
        for value in values:
            for leaf in leaves(value) if type(value) in NESTING else (value,):
                while type(leaf) is Partial or type(leaf) is Traced:
                    leaf = leaf.callee or UNKNOWN
                if type(leaf) is Function:
                    self.unread[leaf.key] += 1
