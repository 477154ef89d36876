"""Apply one round's fixes to a file: fill in their placeholders, and add what those need."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from tfmigrate.analysis.domain.naming import WRAPPER_DOCSTRING, WRAPPERS
from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits, wrapper
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.names import Names
from tfmigrate.source.file import SourceFile
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes


class Rewrite:
    def __init__(self, source: SourceFile, module: Module, layout: Layout, definitions: Mapping[str, str]) -> None:
        self._source, self._module, self._layout = source, module, layout
        self._names = Names(module)
        self._definitions = definitions
        self._defined: dict[str, str] = {}
        self._additions: list[Edit] = []
        self._cell_before: int | None = None
        self.home: wrapper.Home | None = None
        """The wrapper module that the file now imports."""

    def apply(self, changes: Sequence[Edit]) -> SourceFile:
        filled = [Edit(edit.path, edit.start, edit.end, self._fill(edit.text, edit.start)) for edit in sorted(changes)]
        cell = self._wrapper_cell(self._cell_before) if self._cell_before is not None else None
        # The sort is stable, so at one offset an import stays ahead of the code that uses it.
        ordered = sorted(
            [*self._names.import_edits(), *self._additions, *filled], key=lambda edit: (edit.start, edit.end)
        )
        result = self._source.edited([(edit.start, edit.end, edit.text) for edit in _outside_removals(ordered)])
        if cell is None or self._cell_before is None:
            return result
        shift = sum(len(edit.text) - (edit.end - edit.start) for edit in ordered if edit.start < self._cell_before)
        return result.with_cell(cell, self._cell_before + shift)

    def _wrapper_cell(self, first_use: int) -> str:
        public = {name: self._names.unused(name) for name in WRAPPERS}
        definition, call = wrapper.notebook_cell(set(re.findall(r"\w+", self._module.code)), public)
        imported = self._names.first_framework_import()
        if (
            imported
            and imported.end <= first_use
            and self._source.position(imported.start).cell == self._source.position(first_use).cell
        ):
            # That cell may install or configure TensorFlow before it imports it.
            self._additions.append(edits.insert_after(self._module, imported, call))
            return definition
        return f"{definition}\n\n\n{call}"

    def _fill(self, text: str, offset: int) -> str:
        return edits.PLACEHOLDER.sub(lambda found: self._resolve(found[1], offset), text)

    def _resolve(self, wanted: str, offset: int) -> str:
        kind, _, name = wanted.rpartition(" ")
        if kind == "wrapper":
            return self._in_notebook(name, offset) if self._source.is_notebook else self._wrapper(name, offset)
        if kind == "def":
            return self._define(name, offset)
        if name == "keras":
            own = self._names.visible(("tensorflow.keras", "keras"), offset)
            if own or self._module.index.imports("tensorflow"):
                return own or self._names.require("tensorflow.keras", offset)
        return self._names.require(name, offset)

    def _wrapper(self, name: str, offset: int) -> str:
        self.home = self.home or wrapper.home_of(self._module, self._layout)
        present = self._names.visible(tuple(f"{spelling}.{name}" for spelling in self.home.spellings), offset)
        return present or self._names.add(self.home.import_statement(name), name, name, offset)

    def _in_notebook(self, name: str, offset: int) -> str:
        code = self._module.code
        if WRAPPER_DOCSTRING in code:
            bound = re.search(r"(\w+), (\w+) = define_op_layers", code)
            return bound[list(WRAPPERS).index(name) + 1] if bound else name
        self._cell_before = offset if self._cell_before is None else min(offset, self._cell_before)
        return self._names.unused(name)

    def _define(self, name: str, offset: int) -> str:
        """Add a function above the top-level statement that first needs it, unless an earlier run did."""
        if name not in self._defined:
            code, source = self._module.code, self._definitions[name]
            docstring = re.search(r'""".*', source)
            present = (
                re.search(rf"^(?:def|class) ({name}\w*)\(.*\n\s+{re.escape(docstring[0])}", code, re.MULTILINE)
                if docstring
                else None
            )
            if present and present.start() < offset:
                self._defined[name] = present[1]
                return present[1]
            self._defined[name] = self._names.unused(name)
            statement: nodes.Node = next(it for it in self._module.tree.body if offset <= it.end)
            start = self._names.above_comments(statement.start)
            blank = 2 - (len(code[:start]) - len(code[:start].rstrip("\n")) - 1) if start else 0
            text = self._fill(source.replace(name, self._defined[name]), statement.start).strip("\n")
            self._additions.append(edits.insert(self._module, start, "\n" * max(blank, 0) + text + "\n\n\n"))
        return self._defined[name]


def _outside_removals(ordered: Sequence[Edit]) -> list[Edit]:
    """Move an added import that falls inside a line which a fix removes to just after that line."""
    result: list[Edit] = []
    for edit in ordered:
        if result and edit.start == edit.end and edit.start < (end := result[-1].end):
            edit = Edit(edit.path, end, end, edit.text.lstrip("\n") + "\n")
        result.append(edit)
    return result


def register_wrapper(source: SourceFile, module: Module, stem: str) -> SourceFile:
    """Make a package's `__init__.py` import its wrapper; last, so that any settings for TensorFlow come first."""
    code = module.code
    gap = "" if not code.strip() else "\n" * (2 - min(len(code) - len(code.rstrip("\n")), 2))
    line = f"from . import {stem}  # noqa: E402, F401  (registers the layer that saved models use)\n"
    return source.edited([(len(code), len(code), gap + (line if module.tree.body else line.replace("E402, ", "")))])
