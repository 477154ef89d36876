"""Put changes on disk so that, whatever happens, each file is either old or new."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tfmigrate.base.errors import Problem
from tfmigrate.base.text import relative
from tfmigrate.source.file import FileChange


class WriteError(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(cause)
        self.path = path


def write_changes(
    changes: Sequence[FileChange], linked: Iterable[frozenset[Path]]
) -> tuple[list[FileChange], list[Problem]]:
    """Write what can be written. Returns those changes, and a problem for each of the user's files that was not."""
    modules = [change for change in changes if change.is_generated]
    edits = [change for change in changes if not change.is_generated]
    needs = {edit.after.path: _modules_imported(edit, modules) for edit in edits}
    needed = {path for paths in needs.values() for path in paths}
    written: set[Path] = set()
    problems = []
    for group in [*([module] for module in modules if module.after.path not in needed), *_groups(edits, linked)]:
        # A module is written just ahead of its first importer, so it is neither missing nor left without one.
        missing = {path for change in group for path in needs.get(change.after.path, ())} - written
        batch = [*(module for module in modules if module.after.path in missing), *group]
        try:
            _write_together(batch)
        except WriteError as error:
            problems += [_problem(change.after.path, error) for change in group]
        else:
            written.update(change.after.path for change in batch)
    return [change for change in changes if change.after.path in written], problems


def replace_file(path: Path, data: bytes) -> None:
    with _staged(path, data) as temporary:
        os.replace(temporary, path)


def _modules_imported(edit: FileChange, modules: Sequence[FileChange]) -> list[Path]:
    named = [
        module.after.path
        for module in modules
        if module.after.path.stem in edit.after.code and not edit.after.is_notebook
    ]
    return [path for path in named if edit.after.path.is_relative_to(path.parent)] or named


def _groups(edits: Sequence[FileChange], linked: Iterable[frozenset[Path]]) -> list[list[FileChange]]:
    companions: dict[Path, frozenset[Path]] = {}
    for paths in linked:
        merged = paths.union(*(companions.get(path, ()) for path in paths))
        companions.update(dict.fromkeys(merged, merged))
    groups: dict[frozenset[Path], list[FileChange]] = {}
    for edit in edits:
        groups.setdefault(companions.get(edit.after.path, frozenset([edit.after.path])), []).append(edit)
    return list(groups.values())


def _problem(path: Path, error: WriteError) -> Problem:
    if path == error.path:
        return Problem(path, f"not written: {error}")
    return Problem(path, f"not written, because its fix needs {relative(error.path)}: {error}")


def _write_together(changes: Sequence[FileChange]) -> None:
    with ExitStack() as staging, ExitStack() as undo:
        temporaries = []
        for change in changes:
            with _blaming(change.after.path):
                temporaries.append(staging.enter_context(_staged(change.after.path, change.after.data)))
        for change in changes:
            with _blaming(change.after.path):
                _check_replaceable(change)
        for change, temporary in zip(changes, temporaries, strict=True):
            with _blaming(change.after.path):
                os.replace(temporary, change.after.path)
            undo.callback(_restore, change)
        undo.pop_all()


def _check_replaceable(change: FileChange) -> None:
    path = change.after.path
    if change.before is None:
        if os.path.lexists(path):
            raise WriteError(path, "another file of that name appeared during the run")
    elif path.read_bytes() != change.before.data:
        raise WriteError(path, "it was changed by someone else during the run")
    elif not os.access(path, os.W_OK):
        raise WriteError(path, "it is read-only")


def _restore(change: FileChange) -> None:
    """Take back an edit. A generated module stays, in case an importer cannot be taken back."""
    if change.before and not change.is_generated:
        with _blaming(change.before.path):
            replace_file(change.before.path, change.before.data)


@contextmanager
def _staged(path: Path, data: bytes) -> Iterator[Path]:
    """A complete copy on disk beside `path`, with its mode and owner."""
    temporary = path.with_name(f".tfmigrate-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as stream:
            if path.is_file():
                _copy_permissions(path, temporary)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):  # Anyone may keep a group that they are in; only root may keep the owner.
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copystat(original, copy)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(path, error.strerror or str(error)) from error
