"""The files as a migration found them, in whose lines it keeps all that its attempts show."""

from __future__ import annotations

import contextlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.base.errors import SourceError
from tfmigrate.base.text import place
from tfmigrate.engine.recordings import carried
from tfmigrate.lint.results import Diagnostic
from tfmigrate.runtime.host.command_side import Record, original_name
from tfmigrate.source.alignment import Alignment
from tfmigrate.source.edits import line_starts
from tfmigrate.source.file import SourceFile, load, read


class Repair(NamedTuple):
    """Names a fix in every attempt and round."""

    code: str
    place: str
    title: str

    def __str__(self) -> str:
        return f"{self.code} at {self.place}"


class Originals:
    def __init__(self, start: Path) -> None:
        self._start = start
        self._source, self._alignment = cache(_loaded), cache(Alignment)
        self.recordings: dict[Path, Recording] = {}

    def learn(self, record: Record, inside: Path) -> set[tuple[Path, int]]:
        """Take in what a run saw that started in this folder of its copy. Returns the lines that it reached."""
        reached = set()
        for name, file in record.files.items():
            path = (self._start / os.path.relpath(original_name(name), inside)).resolve()
            with contextlib.suppress(SourceError):  # the run wrote this file itself
                seen = carried(file.recording, _loaded(record.root / name).code, self._source(path).code)
                known = self.recordings.get(path, Recording())
                # The first run's values stand: a later one shows them as some fixes made them.
                taken = {(it.line, it.column, it.name) for it in known.values}
                news = frozenset(it for it in seen.values if (it.line, it.column, it.name) not in taken)
                self.recordings[path] = known | replace(seen, values=news)
                reached |= {(path, line) for line, _ in seen.lines}
        return reached

    def lines_of(self, found: Diagnostic) -> set[tuple[Path, int]]:
        """Those of its statement."""
        first, last = (found.source.code.count("\n", 0, offset) + 1 for offset in found.statement)
        return {(found.path, self._line(found, line)) for line in range(first, last + 1)}

    def repair_of(self, found: Diagnostic) -> Repair:
        source, line = self._source(found.path), self._line(found, found.source.code.count("\n", 0, found.span[0]) + 1)
        position = source.position(line_starts(source.code)[line - 1])
        return Repair(found.code, place(found.path, position.cell, position.line), found.advice)

    def _line(self, found: Diagnostic, line: int) -> int:
        """A line that a fix added counts as the one before it."""
        alignment = self._alignment(found.source.code, self._source(found.path).code)
        return next(filter(None, map(alignment.line, range(line, 0, -1))), 1)


def _loaded(path: Path) -> SourceFile:
    return load(path, read(path))
