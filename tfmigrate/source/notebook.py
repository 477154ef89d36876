"""A Jupyter notebook as one Python module."""

from __future__ import annotations

import ast
import hashlib
import json
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfmigrate.base.errors import SourceError
from tfmigrate.source import magics, notebook_json
from tfmigrate.source.edits import Edit, narrowed, normalized, spliced, with_original_line_ends
from tfmigrate.source.file import MAX_CODE_SIZE, MAX_NOTEBOOK_SIZE, Position, SourceFile, check_size


class _Language(msgspec.Struct):
    name: str | None = None
    language: str | None = None


class _Metadata(msgspec.Struct):
    kernelspec: _Language | None = None
    language_info: _Language | None = None

    @property
    def is_python(self) -> bool:
        language = (self.kernelspec and self.kernelspec.language) or (self.language_info and self.language_info.name)
        return not language or "python" in language.lower()


class _StoredCell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Document(msgspec.Struct):
    cells: list[_StoredCell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    nbformat_minor: int = 0


@dataclass(frozen=True)
class Cell:
    """A cell that contributes to the notebook's code."""

    number: int
    """Among all cells, Markdown included, from 1."""
    source: str
    header: str
    """The cell magics ahead of the Python, which are left out of the code."""
    masked: magics.Masked
    offset: int

    def edited(self, edits: Sequence[Edit]) -> str:
        """The cell's source after edits in offsets of the notebook's code."""
        local = []
        for start, end, text in edits:
            if end > self.offset + len(self.masked.code):
                raise SourceError(f"the fix would reach beyond cell {self.number}")
            start, end, text = narrowed(self.masked.code, (start - self.offset, end - self.offset, text))
            touches_magic = any(start < last and end > first for first, last in self.masked.hidden)
            breaks_magic = "\n" in text and any(first <= start < last for first, last in self.masked.single_lines)
            if touches_magic or breaks_magic:
                raise SourceError(f"the fix would change a magic or shell command in cell {self.number}")
            local.append((start + len(self.header), end + len(self.header), text))
        closing = _closing_line_end(self.source)
        closed = self.source + closing
        return spliced(closed, with_original_line_ends(closed, local)).removesuffix(closing)


@dataclass(frozen=True)
class Notebook(SourceFile):
    cells: tuple[Cell, ...] = field(repr=False)
    skipped: tuple[str, ...]
    """For each cell that is left out because it does not parse, a sentence that says so."""
    has_cell_ids: bool

    @property
    def cell_count(self) -> int:
        return len(self.cells)

    def position(self, offset: int) -> Position:
        if not self.cells:
            return Position(1, 1, 1)
        cell = self._cell_at(offset)
        line, column, _ = super().position(offset)
        return Position(line - super().position(cell.offset).line + cell.header.count("\n") + 1, column, cell.number)

    def offset(self, position: Position) -> int | None:
        cell = next((it for it in self.cells if it.number == position.cell), None)
        line = position.line - cell.header.count("\n") if cell else 0
        if cell is None or not 0 < line <= cell.masked.code.count("\n"):
            return None
        return super().offset(Position(super().position(cell.offset).line + line - 1, position.column))

    def lines(self, cell: int | None = None) -> list[str]:
        return next((normalized(found.source).split("\n") for found in self.cells if found.number == cell), [])

    def visible_lines(self) -> list[str]:
        return [line for cell in self.cells for line in ("# %%", *normalized(cell.source).rstrip().split("\n"))]

    def edited(self, edits: Sequence[Edit]) -> SourceFile:
        expected = self._code_after(edits)
        by_cell = defaultdict(list)
        for edit in edits:
            by_cell[self._cell_at(edit[0]).number].append(edit)
        sources = {cell.number: cell.edited(by_cell[cell.number]) for cell in self.cells if cell.number in by_cell}
        result = self._reloaded(notebook_json.with_sources(self.data.decode(), sources))
        # A cell that stopped parsing drops out of the code, and shows up here. An emptied cell loses only a line end.
        if result.code.replace("\n", "") != expected.replace("\n", ""):
            raise SourceError("the fix would leave a cell that does not parse")
        return result

    def with_cell(self, code: str, before: int) -> SourceFile:
        identifier = hashlib.sha256(self.data).hexdigest()[:8] if self.has_cell_ids else None
        number = self._cell_at(before).number
        result = self._reloaded(notebook_json.with_code_cell(self.data.decode(), number, code.rstrip(), identifier))
        if result.cell_count != self.cell_count + 1:
            raise SourceError("the new cell does not parse")
        return result

    def _cell_at(self, offset: int) -> Cell:
        if not self.cells:
            raise SourceError("the notebook has no Python cell")
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.offset) - 1]

    def _reloaded(self, text: str) -> Notebook:
        return load_notebook(self.path, text.encode(errors="backslashreplace"))


def load_notebook(path: Path, data: bytes) -> Notebook:
    check_size(len(data), MAX_NOTEBOOK_SIZE)
    try:
        # The standard parser, since outputs may hold NaN and lone surrogates, which Jupyter accepts.
        document = msgspec.convert(json.loads(data.decode("utf-8-sig")), _Document)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SourceError(f"not a Jupyter notebook of format 4: {error}") from error
    sources = {
        number: "".join(stored.source)
        for number, stored in enumerate(document.cells, 1)
        if stored.cell_type == "code" and document.metadata.is_python
    }
    check_size(sum(map(len, sources.values())), MAX_CODE_SIZE)
    cells = []
    skipped = []
    offset = 0
    for number, source in sources.items():
        text = normalized(source + _closing_line_end(source))
        start = magics.python_start(text)
        if start is None or not text[start:].strip():
            continue
        masked = magics.mask(text[start:])
        if error_found := _syntax_error(masked.code):
            line = (error_found.lineno or 1) + text.count("\n", 0, start)
            skipped.append(f"cell {number} was skipped: syntax error on its line {line}: {error_found.msg}")
            continue
        cells.append(Cell(number, source, text[:start], masked, offset))
        offset += len(masked.code)
    code = "".join(cell.masked.code for cell in cells)
    return Notebook(path, data, code, tuple(cells), tuple(skipped), has_cell_ids=document.nbformat_minor >= 5)


def _closing_line_end(source: str) -> str:
    """What is added to a cell so that its last line ends."""
    return "\r\n" if "\r" in source else "\n"


def _syntax_error(code: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
    except SyntaxError as error:
        return None if _is_newer_syntax(code) else error
    except ValueError as error:
        return SyntaxError(str(error))
    except (RecursionError, MemoryError):
        pass  # The engine knows the limits of nesting.
    return None


def _is_newer_syntax(code: str) -> bool:
    """Whether the engine, which knows more than the running Python, can parse the code."""
    from tfmigrate.base.recursion import deeply
    from tfmigrate.syntax.parsing import parse

    try:
        deeply(lambda: parse(code))
    except SourceError:
        return False
    return True
