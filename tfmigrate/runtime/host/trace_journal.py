"""Gather what the processes of a traced command report."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfmigrate.analysis.domain.observed import TracedCall
from tfmigrate.config.trace_file import TracedFile


class _KerasLoaded(msgspec.Struct, tag="keras"):
    version: str


class _Recorded(msgspec.Struct, tag="call"):
    path: str
    sha256: str
    call: TracedCall


class Unrecorded(msgspec.Struct, tag="unrecorded", frozen=True, order=True):
    """An op that went through, at a place that no fix can rewrite."""

    path: str
    line: int
    op: str
    reason: str


@dataclass
class Journal:
    keras_versions: set[str] = field(default_factory=set)
    files: dict[str, TracedFile] = field(default_factory=dict)
    unrecorded: set[Unrecorded] = field(default_factory=set)


def read_journal(folder: Path) -> Journal:
    """Each process appends JSON lines to a file of its own; the last may be unfinished."""
    journal = Journal()
    decoder = msgspec.json.Decoder(_KerasLoaded | _Recorded | Unrecorded)
    for part in sorted(folder.iterdir(), key=lambda part: part.stat().st_mtime):
        for event in map(decoder.decode, part.read_bytes().split(b"\n")[:-1]):
            if isinstance(event, _KerasLoaded):
                journal.keras_versions.add(event.version)
            elif isinstance(event, Unrecorded):
                journal.unrecorded.add(event)
            else:
                if event.path not in journal.files or journal.files[event.path].sha256 != event.sha256:
                    journal.files[event.path] = TracedFile(event.sha256, [])
                journal.files[event.path].calls.append(event.call)
    journal.files = {
        path: TracedFile(file.sha256, sorted(set(file.calls), key=lambda call: (call.line, call.span or (), str(call))))
        for path, file in sorted(journal.files.items())
    }
    return journal
