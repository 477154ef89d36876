"""What an editor has open, and how places in it relate to the code that is analysed."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urlparse

from lsprotocol import types as lsp
from msgspec import Struct
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec, TextDocument, Workspace

from tfmigrate.api.run import resolved
from tfmigrate.base.errors import SourceError
from tfmigrate.base.recursion import deeply
from tfmigrate.source.alignment import Alignment
from tfmigrate.source.edits import normalized
from tfmigrate.source.file import Position, SourceFile, encoded, is_notebook, load
from tfmigrate.source.notebook import load_notebook
from tfmigrate.syntax.parsing import syntax_error

UNSAVED = Path("/tfmigrate-unsaved").absolute()
"""Where documents without a file are taken to lie."""


def lines_of(text: str) -> list[str]:
    """With their ends. `str.splitlines` would also split at a form feed, which no editor does."""
    return io.StringIO(text, newline="").readlines()


class Buffer(Struct, frozen=True):
    """A file's text, or a cell's."""

    uri: str
    version: int | None
    text: str


class Document(Struct, frozen=True):
    path: Path
    buffers: tuple[Buffer, ...]
    """Of a notebook, its code cells."""

    def data(self, texts: Mapping[str, str]) -> bytes:
        """As a file, with these texts for its buffers."""
        if not is_notebook(self.path):
            return encoded(texts[self.buffers[0].uri])
        cells = [{"cell_type": "code", "id": it.uri, "source": texts[it.uri]} for it in self.buffers]
        return json.dumps({"cells": cells}, indent=1).encode()

    def parses(self, buffer: Buffer) -> bool:
        data = Document(self.path, (buffer,)).data({buffer.uri: buffer.text})
        try:
            if is_notebook(self.path):
                return not load_notebook(self.path, data).skipped
            return not deeply(lambda: syntax_error(load(self.path, data).code))
        except SourceError:
            return False


def open_documents(workspace: Workspace) -> list[Document]:
    """A snapshot that another thread can use."""
    found, cells = [], set[str]()
    for notebook in workspace.notebook_documents.values():
        texts = [workspace.get_text_document(it.document) for it in notebook.cells]
        cells.update(it.uri for it in texts)
        path = _path_of(notebook.uri, ".ipynb")
        code = tuple(_buffer(it) for it in texts if it.language_id == "python")
        found.append(Document(path if is_notebook(path) else Path(f"{path}.ipynb"), code))
    for it in workspace.text_documents.values():
        if it.uri not in cells and (it.language_id == "python" or it.uri.endswith(".py")):
            if not is_notebook(path := _path_of(it.uri, ".py")):
                found.append(Document(path, (_buffer(it),)))
    return found


def _buffer(document: TextDocument) -> Buffer:
    return Buffer(document.uri, document.version, document.source)


def _path_of(uri: str, suffix: str) -> Path:
    path = to_fs_path(uri) if urlparse(uri).scheme == "file" else None
    return resolved(path) if path else UNSAVED / (quote(uri, safe="").replace(".", "_") + suffix)


class View:
    """A file as the editor sees it. Half-typed code differs from the source, which is then its last good text."""

    def __init__(self, source: SourceFile, document: Document | None, good: Mapping[str, str], codec: PositionCodec):
        self.source, self.document, self._codec = source, document, codec
        self.buffers = document.buffers if document else (Buffer(source.path.as_uri(), None, source.code),)
        self._good = good

    @property
    def is_hidden(self) -> bool:
        """The cells of a closed notebook have no address."""
        return self.source.is_notebook and self.document is None

    def good_text(self, buffer: Buffer) -> str:
        return self._good.get(buffer.uri, buffer.text)

    def is_half_typed(self, uri: str) -> bool:
        return any(it.uri == uri and it.text != self.good_text(it) for it in self.buffers)

    def location(self, start: Position, end: Position) -> lsp.Location:
        if self.is_hidden:
            return lsp.Location(self.buffers[0].uri, lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0)))
        buffer = self.buffers[(start.cell or 1) - 1]
        first, last = (self._position(buffer, it) for it in (start, end))
        return lsp.Location(buffer.uri, lsp.Range(first, max(first, last)))

    def location_of_span(self, start: int, end: int) -> lsp.Location:
        return self.location(self.source.position(start), self.source.position(end))

    def offset(self, uri: str, position: lsp.Position) -> int | None:
        number = next(number for number, it in enumerate(self.buffers, 1) if it.uri == uri)
        place = self._codec.position_from_client_units(self._lines[uri], position)
        return self.source.offset(Position(place.line + 1, place.character + 1, number))

    def _position(self, buffer: Buffer, place: Position) -> lsp.Position:
        lines, alignment = self._lines[buffer.uri], self._alignments.get(buffer.uri)
        line = min((alignment and alignment.line(place.line)) or place.line, len(lines)) - 1
        return lsp.Position(line, self._codec.client_num_units(lines[line][: place.column - 1]))

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {it.uri: normalized(it.text).split("\n") for it in self.buffers}

    @cached_property
    def _alignments(self) -> dict[str, Alignment]:
        changed = (it for it in self.buffers if it.text != self.good_text(it))
        return {it.uri: Alignment(normalized(self.good_text(it)), normalized(it.text)) for it in changed}
