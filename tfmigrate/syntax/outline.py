"""A file's top-level definitions. An importer runs, and so depends on, only those that it uses."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter

from tfmigrate.syntax import nodes

Place = tuple[str, int]
"""A definition's key, and an offset within it. Edits to other definitions leave it as it is."""


class Outline:
    def __init__(self, tree: nodes.Tree) -> None:
        self.functions = frozenset(it.name for it in tree.body if type(it) is nodes.Function)
        names = list(map(self._only_name, tree.body))
        counts = Counter(names)
        self.deferred: dict[str, nodes.Statement] = {}
        """The statements that only bind a name, and so can wait until it is used."""
        self.immediate: dict[str, nodes.Statement] = {}
        """Those that every import runs, by their number."""
        for name, statement in zip(names, tree.body, strict=True):
            if name and counts[name] == 1:
                self.deferred[name] = statement
            elif not _is_docstring(statement):
                self.immediate[str(len(self.immediate))] = statement
        self._keys = {0: ""} | {it.start: key for key, it in (self.deferred | self.immediate).items()}
        self._starts = sorted(self._keys)

    def place(self, offset: int) -> Place:
        start = self._starts[bisect_right(self._starts, offset) - 1]
        return self._keys[start], offset - start

    def _only_name(self, statement: nodes.Statement) -> str | None:
        """The name that a statement binds, if that is all that it does."""
        if isinstance(statement, nodes.Function | nodes.Class):
            # A decorator of the module's own may file the definition in one of the module's tables.
            return statement.name if self.functions.isdisjoint(map(decorator_name, statement.decorators)) else None
        if type(statement) is nodes.Import and len(statement.names) == 1 and statement.names[0].name != "*":
            return statement.bound_name(statement.names[0])
        if type(statement) is nodes.Assign and len(statement.targets) == 1:
            return target.id if type(target := statement.targets[0]) is nodes.Name else None
        return None


def decorator_name(decorator: nodes.Expression) -> str:
    name = decorator.function if type(decorator) is nodes.Call else decorator
    return name.id if type(name) is nodes.Name else ""


def _is_docstring(statement: nodes.Statement) -> bool:
    return type(statement) is nodes.Evaluate and type(statement.value) in (nodes.Literal, nodes.Text)
