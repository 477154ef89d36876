"""Change cells in a notebook's JSON text, leaving the rest as its editor wrote it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from tfmigrate.source.edits import spliced

_PUNCTUATION = re.compile(r"[\s,:]*")
_LINE = re.compile(r".*\n|.+")
_decode = json.JSONDecoder().raw_decode


def with_sources(text: str, sources: Mapping[int, str]) -> str:
    """Replace the source of cells, given by their numbers from 1."""
    edits = []
    for number, (cell_start, _) in enumerate(_cells(text), 1):
        if number in sources:
            start, end = _member(text, cell_start, "source")
            edits.append((start, end, _written_like(text[start:end], sources[number], text.isascii())))
    return spliced(text, edits)


def with_code_cell(text: str, before: int, source: str, identifier: str | None) -> str:
    """Insert a cell ahead of cell number `before`, laid out as that one is."""
    start, _ = _cells(text)[before - 1]
    outer = text[len(text[:start].rstrip()) : start]
    inner = text[start + 1 : _skip(text, start + 1)]
    cell: dict[str, object] = {
        "cell_type": "code",
        "execution_count": None,
        **({"id": identifier} if identifier else {}),
        "metadata": {},
        "outputs": [],
        "source": _LINE.findall(source),
    }
    indent = inner.removeprefix(outer) if "\n" in outer else None
    written = json.dumps(cell, indent=indent, ensure_ascii=text.isascii()).replace("\n", outer)
    return f"{text[:start]}{written},{outer}{text[start:]}"


def _written_like(old: str, source: str, ascii_only: bool) -> str:
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=ascii_only)
    spans = list(_values(old, 0))
    # Editors differ in what they escape, so a line that stays keeps its spelling.
    spellings = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    lines = [spellings.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in _LINE.findall(source)]
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
    return opening + separator.join(lines) + closing


def _cells(text: str) -> list[tuple[int, int]]:
    start, _ = _member(text, text.index("{"), "cells")
    return list(_values(text, start))


def _member(text: str, start: int, key: str) -> tuple[int, int]:
    spans = list(_values(text, start))
    return {json.loads(text[slice(*name)]): value for name, value in zip(spans[::2], spans[1::2], strict=True)}[key]


def _values(text: str, container: int) -> Iterator[tuple[int, int]]:
    """The spans of an array's items, or of an object's keys and values in turn."""
    start = _skip(text, container + 1)
    while text[start] not in "]}":
        _, end = _decode(text, start)
        yield start, end
        start = _skip(text, end)


def _skip(text: str, start: int) -> int:
    punctuation = _PUNCTUATION.match(text, start)
    return punctuation.end() if punctuation else start
