"""The trace file: what a run showed, in which version of which file."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from tfmigrate.analysis.domain.observed import Recording, Sighting, TracedCall, Way
from tfmigrate.base.checksum import digest
from tfmigrate.base.errors import Problem

FORMAT = 1


class TraceError(Exception):
    """A trace file that cannot be used."""


class TracedFile(msgspec.Struct):
    sha256: str
    calls: list[TracedCall]
    lines: list[tuple[int, Way]] = []
    values: list[Sighting] = []

    @property
    def recording(self) -> Recording:
        return Recording(frozenset(self.calls), frozenset(self.lines), frozenset(self.values))


class _Header(msgspec.Struct):
    tfmigrate_trace: int


class _Trace(_Header):
    root: str
    """The project folder: relative to the trace where it holds the trace, else absolute."""
    files: dict[str, TracedFile]


def write_trace(path: Path, root: Path, files: dict[str, TracedFile]) -> None:
    folder = path.resolve().parent
    stored_root = Path(os.path.relpath(root, folder)) if folder.is_relative_to(root) else root
    trace = _Trace(FORMAT, stored_root.as_posix(), files)
    path.write_bytes(msgspec.json.encode(trace) + b"\n")


def read_trace(path: Path) -> tuple[dict[Path, Recording], list[Problem]]:
    """The recordings by file, and the files whose recordings are refused because they have changed since."""
    trace = _decode(path)
    root = _find_root(trace, path)
    recordings, problems = {}, []
    for name, recorded in trace.files.items():
        file = (root / name).resolve()
        try:
            state = None if digest(file.read_bytes()) == recorded.sha256 else "has changed"
        except OSError as error:
            state = f"cannot be read ({error.strerror})"
        if state:
            advice = "so its part of the trace is refused; run `tfmigrate trace` again"
            problems.append(Problem(file, f"{state} since {path.name} was recorded, {advice}"))
        else:
            recordings[file] = recorded.recording
    return recordings, problems


def _decode(path: Path) -> _Trace:
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_Header).tfmigrate_trace
        if version != FORMAT:
            advice = "upgrade tfmigrate, or record it again"
            raise TraceError(f"{path} is a trace of format {version}, but this release reads format {FORMAT}; {advice}")
        trace = msgspec.json.decode(content, type=_Trace)
    except OSError as error:
        raise TraceError(f"cannot read the trace {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TraceError(f"{path} is not a trace written by `tfmigrate trace`: {error}") from error
    for name in trace.files:
        if Path(name).anchor or ".." in Path(name).parts or "\0" in name + trace.root:
            raise TraceError(f"{path} names {name!r}, which is not a file in the traced project")
    return trace


def _find_root(trace: _Trace, path: Path) -> Path:
    """Where the project is now. A trace inside it has moved with it; one kept elsewhere serves the current copy."""
    stored = path.resolve().parent / trace.root
    around = [Path.cwd(), *Path.cwd().parents]
    candidates = [*around, stored] if Path(trace.root).is_absolute() else [stored, *around]
    return next((root for root in candidates if any(os.path.isfile(root / name) for name in trace.files)), stored)
