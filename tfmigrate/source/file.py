"""A user's file: its bytes, the Python in them, and edits that change no other byte."""

from __future__ import annotations

import re
import stat
import tokenize
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tfmigrate.base.errors import SourceError
from tfmigrate.source.edits import Edit, line_starts, normalized, spliced, with_original_line_ends

MEGABYTE = 1_000_000
MAX_CODE_SIZE = 2 * MEGABYTE  # libcst needs about 250 bytes of memory for each byte of code.
MAX_NOTEBOOK_SIZE = 100 * MEGABYTE  # Outputs make notebooks large, and are never parsed as code.
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")


class Position(NamedTuple):
    """Counted from 1, columns in characters. In a notebook, lines count within the cell."""

    line: int
    column: int
    cell: int | None = None


@dataclass(frozen=True)
class SourceFile:
    """A Python file. Make one with `load`."""

    path: Path
    data: bytes = field(repr=False)
    code: str = field(repr=False)
    """The Python to analyse: no BOM, and every line end is a line feed."""

    @property
    def is_notebook(self) -> bool:
        return is_notebook(self.path)

    @property
    def cell_count(self) -> int:
        """How many cells contribute to `code`."""
        return 0

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(line, offset - self._line_starts[line - 1] + 1)

    def offset(self, position: Position) -> int | None:
        """None for a place outside the code."""
        starts = self._line_starts
        return starts[position.line - 1] + position.column - 1 if 0 < position.line <= len(starts) else None

    def lines(self, cell: int | None = None) -> list[str]:
        """The lines of the file, or of one cell, as their author sees them."""
        return self._lines

    def visible_lines(self) -> list[str]:
        """All the code as its author sees it."""
        return self.code.removesuffix("\n").split("\n")

    def edited(self, edits: Sequence[Edit]) -> SourceFile:
        """Apply sorted, non-overlapping edits, given in offsets of `code`."""
        expected = self._code_after(edits)
        encoding = _encoding(self.data).removesuffix("-sig")
        body = self.data.removeprefix(BOM_UTF8)
        text = body.decode(encoding)
        # Bytes are spliced because some encodings, such as cp932, do not survive decoding and encoding again.
        pieces = [self.data[: len(self.data) - len(body)]]
        text_done = bytes_done = 0
        try:
            for start, end, replacement in with_original_line_ends(text, edits):
                kept_until = bytes_done + len(text[text_done:start].encode(encoding))
                pieces += [body[bytes_done:kept_until], replacement.encode(encoding)]
                text_done, bytes_done = end, kept_until + len(text[start:end].encode(encoding))
        except UnicodeEncodeError as error:
            raise SourceError(f"the fix needs {error.object[error.start]!r}, which {encoding} cannot hold") from error
        result = load(self.path, b"".join([*pieces, body[bytes_done:]]))
        if result.code != expected:
            raise SourceError(f"the fix cannot be written in {encoding} without changing other text")
        return result

    def with_cell(self, code: str, before: int) -> SourceFile:
        """Add a code cell ahead of the cell that holds the offset `before`."""
        raise SourceError("only a notebook has cells")

    def _code_after(self, edits: Sequence[Edit]) -> str:
        bounds = [0, *(offset for start, end, _ in edits for offset in (start, end)), len(self.code)]
        if bounds != sorted(bounds):
            raise SourceError("the edits overlap or lie outside the file")
        return spliced(self.code, edits)

    @cached_property
    def _line_starts(self) -> list[int]:
        return line_starts(self.code)

    @cached_property
    def _lines(self) -> list[str]:
        return self.code.split("\n")


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def read(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not a regular file")
        check_size(status.st_size, MAX_NOTEBOOK_SIZE if is_notebook(path) else MAX_CODE_SIZE)
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"cannot be read: {error.strerror}") from error


def load(path: Path, data: bytes) -> SourceFile:
    if is_notebook(path):
        from tfmigrate.source.notebook import load_notebook

        return load_notebook(path, data)
    check_size(len(data), MAX_CODE_SIZE)
    if b"\0" in data:
        raise SourceError("holds NUL bytes: it is binary or UTF-16, and Python cannot read it either")
    encoding = _encoding(data)
    try:
        return SourceFile(path, data, normalized(data.decode(encoding)))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SourceError(
            f"cannot be decoded as {encoding}: byte {error.object[error.start]:#04x} on line {line}"
            " (convert the file, or declare its encoding with `# coding: NAME`)"
        ) from error
    except (LookupError, UnicodeError) as error:
        raise SourceError(f"cannot be decoded: {error}") from error


def encoded(text: str) -> bytes:
    """An editor's text, as it would be saved."""
    data = text.encode(errors="replace")
    try:
        return text.encode(_encoding(data).removesuffix("-sig"), errors="replace")
    except (SourceError, LookupError):
        return data  # `load` says what is wrong


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise SourceError(f"too large: {size / MEGABYTE:.1f} MB, and the limit is {limit // MEGABYTE} MB")


def _encoding(data: bytes) -> str:
    try:
        return tokenize.detect_encoding(partial(next, (it[0] for it in _LINE.finditer(data)), b""))[0]
    except (SyntaxError, UnicodeDecodeError) as error:
        raise SourceError(f"cannot be decoded: {error}") from error


@dataclass(frozen=True)
class FileChange:
    """A file as fixes would leave it. `before` is None for a new support module."""

    before: SourceFile | None
    after: SourceFile
    is_renewal: bool = False

    @property
    def is_generated(self) -> bool:
        """Whether it is a support module, new or renewed."""
        return self.before is None or self.is_renewal
