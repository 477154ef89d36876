"""Apply one round's fixes to a file: fill in their placeholders, and add what those need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits, homes, notebook_cell
from tfmigrate.fixes.copies import Copies
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.names import Names
from tfmigrate.source.file import SourceFile
from tfmigrate.source.layout import Layout


class Rewrite:
    def __init__(self, source: SourceFile, module: Module, layout: Layout, copies: Copies) -> None:
        self._source, self._module, self._layout, self._copies = source, module, layout, copies
        self._names = Names(module)
        self._cells = list(notebook_cell.cells_of(module)) if source.is_notebook else []
        self._bound: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
        """The pieces that each of a notebook's cells is to bind as well; under None, a new cell."""
        self._first_use = len(module.code)
        self.imported: defaultdict[Path, set[str]] = defaultdict(set)
        """The support modules that the file now imports, and which pieces."""

    def apply(self, changes: Sequence[Edit]) -> SourceFile:
        module = self._module
        filled = [Edit(edit.path, edit.start, edit.end, self._fill(edit.text, edit.start)) for edit in sorted(changes)]
        added = [edit for it in self._cells for edit in notebook_cell.renewal(module, it, self._bound[it.maker])]
        cell, before = self._new_cell(added) if self._bound[None] else ("", 0)
        # The sort is stable, so at one offset an import stays ahead of the code that uses it.
        ordered = sorted([*self._names.import_edits(), *added, *filled], key=lambda edit: (edit.start, edit.end))
        result = self._source.edited([(edit.start, edit.end, edit.text) for edit in _outside_removals(ordered)])
        shift = sum(len(edit.text) - (edit.end - edit.start) for edit in ordered if edit.start < before)
        return result.with_cell(cell, before + shift) if cell else result

    def _new_cell(self, added: list[Edit]) -> tuple[str, int]:
        """The cell's code, and an offset in the cell that it goes ahead of."""
        maker, names = self._names.unused(notebook_cell.MAKER), self._bound[None]
        definition, binding = notebook_cell.definition(maker, names), notebook_cell.binding(maker, names)
        imported, position = self._names.first_framework_import(), self._source.position
        if (
            imported
            and imported.end <= self._first_use
            and position(imported.start).cell == position(self._first_use).cell
        ):
            # That cell may install or configure TensorFlow before it imports it.
            added.append(edits.insert_after(self._module, imported, binding))
            return definition, self._first_use
        return f"{definition}\n\n\n{binding}", self._first_use

    def _fill(self, text: str, offset: int) -> str:
        return edits.PLACEHOLDER.sub(lambda found: self._resolve(found[1], offset), text)

    def _resolve(self, wanted: str, offset: int) -> str:
        kind, _, name = wanted.rpartition(" ")
        if kind == "support":
            return self._from_cell(name, offset) if self._source.is_notebook else self._from_module(name, offset)
        if name == "keras":
            own = self._names.visible(("tensorflow.keras", "keras"), offset)
            if own or self._module.index.imports("tensorflow"):
                return own or self._names.require("tensorflow.keras", offset)
        return self._names.require(name, offset)

    def _from_module(self, piece: str, offset: int) -> str:
        folder, prefixes = homes.home_of(self._module, self._layout)
        path = self._copies.path_for(folder, piece)
        self.imported[path].add(piece)
        return self._names.take(tuple(prefix + path.stem for prefix in prefixes), piece, offset)

    def _from_cell(self, piece: str, offset: int) -> str:
        if present := next((cell.names[piece] for cell in self._cells if piece in cell.names), None):
            return present
        earlier = (it.maker for it in self._cells if it.copy.is_renewable and it.binding.end <= offset)
        if (maker := next(earlier, None)) is None:
            self._first_use = min(offset, self._first_use)
        return self._bound[maker].setdefault(piece, self._names.unused(piece))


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
