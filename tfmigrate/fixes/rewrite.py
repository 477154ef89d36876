"""Apply one round's fixes to a file: fill in their placeholders, and add what those need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from tfmigrate.analysis.domain.naming import SUPPORT_MAKER, is_support_module
from tfmigrate.analysis.domain.state import Library, Module
from tfmigrate.fixes import edits, inline, tf_keras
from tfmigrate.fixes.bundle import bundle
from tfmigrate.fixes.copies import Copies
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.homes import Home, Homes
from tfmigrate.fixes.names import Names
from tfmigrate.fixes.text import line_start, next_code
from tfmigrate.source.file import SourceFile
from tfmigrate.syntax import nodes


class Rewrite:
    def __init__(self, source: SourceFile, module: Module, library: Library, homes: Homes, copies: Copies) -> None:
        self._source, self._module, self._homes, self._copies = source, module, homes, copies
        self._names = Names(module, library)
        self._on_tf_keras = library.to_tf_keras or tf_keras.is_on_tf_keras(module)
        self._cells = list(inline.cells_of(module))
        self._bound: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """The pieces that each function of inline support code is to give as well; that of a new one too."""
        self._unbound: dict[tuple[str, nodes.Node], int] = {}
        """For each such function and each scope that has yet to call it, the first use there."""
        self.imported: defaultdict[Path, set[str]] = defaultdict(set)
        """The support modules that the file now imports, and which pieces."""

    def apply(self, changes: Sequence[Edit]) -> SourceFile:
        module = self._module
        self._names.free(changes)
        if any(word in edit.text for edit in changes for word in ("tf_keras", tf_keras.VARIABLE)):
            self._take_support_along()
        filled = [Edit(edit.path, edit.start, edit.end, self._filled(edit)) for edit in sorted(changes)]
        added = [
            edit for it in self._cells for edit in inline.renewal(module, it, self._bound[it.maker], self._on_tf_keras)
        ]
        cell, before = self._bind(added)
        # The sort is stable, so at one offset an import stays ahead of the code that uses it.
        ordered = sorted([*self._names.import_edits(), *added, *filled], key=lambda edit: (edit.start, edit.end))
        result = self._source.edited([(edit.start, edit.end, edit.text) for edit in _outside_removals(ordered)])
        shift = sum(len(edit.text) - (edit.end - edit.start) for edit in ordered if edit.start < before)
        return result.with_cell(cell, before + shift) if cell else result

    def _take_support_along(self) -> None:
        """The file moves to tf_keras, and so does the support code that it has."""
        self._on_tf_keras = True
        for statement in self._module.index.of(nodes.Import):
            if statement.module and is_support_module(statement.module) and self._home:
                path = Path(self._home.folder, f"{statement.module.rpartition('.')[2]}.py")
                if path.is_file():
                    self._copies.move_to_tf_keras(path)
                    self.imported.setdefault(path, set())

    def _bind(self, added: list[Edit]) -> tuple[str, int]:
        """Add the lines that bind inline pieces. Returns a notebook's new cell, and an offset in the one after it."""
        module, position, cell, before = self._module, self._source.position, "", 0
        given = {it.maker: it.names for it in self._cells}
        for (maker, _), offset in sorted(self._unbound.items(), key=lambda it: it[1]):
            anchor, names = self._names.anchor(offset), {**given.get(maker, {}), **self._bound[maker]}
            binding = inline.binding(maker, names)
            if maker not in given:
                code = bundle(names, for_cell=True, on_tf_keras=self._on_tf_keras)
                given[maker], definition = {}, inline.definition(maker, names, code)
                is_on_top = self._names.scope_at(anchor.statement.start) is module.tree
                before = offset if is_on_top else min(offset, anchor.statement.start)
                if not self._source.is_notebook:
                    top = nodes.ancestors(module.tree, anchor.statement.start, anchor.statement.end)[1]
                    if top is anchor.statement and anchor.is_after:
                        last = self._names.end_of_imports(top)
                        added.append(edits.insert_after(module, last, "", "", definition, "", "", binding))
                        continue
                    added.append(edits.insert(module, self._names.above_comments(top.start), definition + "\n\n\n"))
                elif is_on_top and (position(anchor.statement.start).cell or 0) < (position(offset).cell or 0):
                    cell = f"{definition}\n\n\n{binding}"
                    continue
                else:
                    cell = definition
            added.append(self._names.beside(anchor, [binding], offset))
        return cell, before

    def _from_module(self, home: Home, piece: str, offset: int) -> str:
        path = self._copies.path_for(home.folder, piece, self._on_tf_keras)
        self.imported[path].add(piece)
        return self._names.take(home, path.stem, piece, offset)

    def _from_inline(self, piece: str, offset: int) -> str:
        serving = [it for it in self._cells if piece in it.names] or [it for it in self._cells if it.copy.is_renewable]
        cell = next((it for it in serving if self._names.is_in_reach(it.definition, offset)), None)
        maker = cell.maker if cell else self._names.unused(SUPPORT_MAKER)
        if not cell or not any(self._names.is_in_reach(it, offset) for it in cell.bindings):
            scope = maker, self._names.scope_at(self._names.anchor(offset).statement.start)
            self._unbound[scope] = min(offset, self._unbound.get(scope, offset))
        return (cell and cell.names.get(piece)) or self._bound[maker].setdefault(piece, self._names.unused(piece))

    @cached_property
    def _home(self) -> Home | None:
        return None if self._source.is_notebook or self._cells else self._homes.of(self._module)

    def _filled(self, edit: Edit) -> str:
        offset = edit.start
        if edit.text.startswith("\n"):  # a new line sees the names that the line before it sees
            offset = next_code(self._module, line_start(self._module, offset))
        return edits.PLACEHOLDER.sub(lambda found: self._resolve(found[1], offset), edit.text)

    def _resolve(self, wanted: str, offset: int) -> str:
        kind, _, name = wanted.rpartition(" ")
        if kind == "support":
            return self._from_module(self._home, name, offset) if self._home else self._from_inline(name, offset)
        if name == "keras":
            own = self._names.visible(("tensorflow.keras", "keras"), offset)
            if self._on_tf_keras and not self._module.on_keras2:
                return own or self._names.require("tf_keras", offset)
            if own or self._module.index.imports("tensorflow"):
                return own or self._names.require("tensorflow.keras", offset)
        return self._names.require(name, offset)


def _outside_removals(ordered: Sequence[Edit]) -> list[Edit]:
    """Move an added import that falls inside a line which a fix removes to just after that line."""
    result: list[Edit] = []
    for edit in ordered:
        if result and edit.start == edit.end and edit.start < (end := result[-1].end):
            edit = Edit(edit.path, end, end, edit.text.lstrip("\n") + "\n")
        result.append(edit)
    return result
