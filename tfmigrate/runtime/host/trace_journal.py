"""Gather what the processes of a traced command report."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.config.trace_file import TracedFile


class _KerasLoaded(msgspec.Struct, tag="keras"):
    version: str


class _Seen(msgspec.Struct, tag="seen"):
    path: str
    sha256: str
    recording: Recording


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
    journal, seen = Journal(), dict[str, list[_Seen]]()
    decoder = msgspec.json.Decoder(_KerasLoaded | _Seen | Unrecorded)
    for part in sorted(folder.iterdir(), key=lambda part: part.stat().st_mtime):
        for event in map(decoder.decode, part.read_bytes().split(b"\n")[:-1]):
            if isinstance(event, _KerasLoaded):
                journal.keras_versions.add(event.version)
            elif isinstance(event, Unrecorded):
                journal.unrecorded.add(event)
            else:
                seen.setdefault(event.path, []).append(event)
    for path, events in sorted(seen.items()):
        latest = [it.recording for it in events if it.sha256 == events[-1].sha256]
        values = {value for it in latest for value in it.values}
        telling = {(it.line, it.column, it.name) for it in values if it.value.kind != "other"}
        recording = Recording(
            frozenset(call for it in latest for call in it.calls),
            frozenset(line for it in latest for line in it.lines),
            frozenset(it for it in values if (it.line, it.column, it.name) in telling),
        )
        journal.files[path] = TracedFile(events[-1].sha256, *recording.listed())
    return journal
