"""Find the place for an import that loads TensorFlow. Never earlier than it was loaded: settings may come first."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tfmigrate.analysis.domain.state import Library, Module
from tfmigrate.syntax import nodes

FRAMEWORK = re.compile(r"(tensorflow|keras|tf_keras)(_\w+)?\b")


class Anchor(NamedTuple):
    statement: nodes.Node
    is_after: bool


class Anchors:
    def __init__(self, module: Module, library: Library) -> None:
        self._module, self._library = module, library
        self._loading: dict[str, bool] = {}

    def at(self, offset: int) -> Anchor:
        """For code at the offset: after the first statement that has surely loaded TensorFlow by then."""
        module = self._module
        around = nodes.ancestors(module.tree, offset, offset + 1)
        for outer, inner in pairwise(around):
            for earlier in nodes.statements_before(outer, inner):
                if found := self._loader(module, earlier, outer is module.tree):
                    return Anchor(found, True)
        functions = [it for it in around if type(it) is nodes.Function and it.name and offset >= it.header_end]
        if not functions:
            return Anchor(around[min(1, len(around) - 1)], False)
        # A function that names a later import cannot run before it.
        used = {it.id for it in module.index.of(nodes.Name, functions[0])}
        for later in module.tree.body:
            if type(later) is nodes.Import and used & set(nodes.names_bound_by(later)) and self._loads(module, later):
                return Anchor(later, True)
        return Anchor(around[around.index(functions[-1]) + 1], False)

    def _loader(self, module: Module, statement: nodes.Statement, is_on_top: bool) -> nodes.Node | None:
        if self._loads(module, statement):
            return statement
        # Where TensorFlow is optional, code that gets this far has it.
        tried = statement.body if type(statement) is nodes.Try and is_on_top else ()
        return next((it for it in reversed(tried) if self._loads(module, it)), None)

    def _loads(self, module: Module, statement: nodes.Statement) -> bool:
        def is_loaded_by(body: Sequence[nodes.Statement]) -> bool:
            return any(self._loads(module, it) or getattr(it, "keyword", "") == "raise" for it in body)

        if type(statement) is nodes.Import:
            paths = {path for it in statement.names for path in (statement.module or it.name, statement.bound_path(it))}
            return any(FRAMEWORK.match(path) or self._is_loading(module, path) for path in sorted(paths))
        if type(statement) is nodes.If:
            blocks = [*(branch.body for branch in statement.branches), statement.orelse]
        elif isinstance(statement, nodes.Try | nodes.With):
            blocks = [statement.body, *(handler.body for handler in getattr(statement, "handlers", ()))]
        else:
            return False
        return all(map(is_loaded_by, blocks)) and any(self._loads(module, it) for block in blocks for it in block)

    def _is_loading(self, importer: Module, dotted: str) -> bool:
        """Whether importing a module of the project loads TensorFlow."""
        location = self._library.locate(importer.path, dotted)
        if location and location not in self._loading:
            self._loading[location] = False
            module = self._library.module_at(location)
            self._loading[location] = bool(module and any(self._loads(module, it) for it in module.tree.body))
        return self._loading.get(location or "", False)
