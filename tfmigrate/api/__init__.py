"""Check and fix from Python. See docs/api.md."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from tfmigrate.api.run import Run, StrPath
from tfmigrate.base.errors import Problem, UsageError
from tfmigrate.config.settings import Options
from tfmigrate.lint.results import CheckResult, Diagnostic, Evidence, FixResult
from tfmigrate.source.file import FileChange

__all__ = [
    "CheckResult",
    "Diagnostic",
    "Evidence",
    "FileChange",
    "FixResult",
    "Options",
    "Problem",
    "UsageError",
    "check",
    "fix",
]


def check(
    paths: StrPath | Iterable[StrPath] = ".",
    options: Options | None = None,
    *,
    contents: Mapping[Path, bytes] | None = None,
) -> CheckResult:
    """Report on files and folders, as `tfmigrate check` does.

    `contents` stands in for files on disk, such as an editor's unsaved buffers. A file that cannot be processed
    becomes one of the result's `problems`; bad settings raise `UsageError`.
    """
    return _run(paths, options, contents).check()


def fix(
    paths: StrPath | Iterable[StrPath] = ".",
    options: Options | None = None,
    *,
    write: bool = False,
    contents: Mapping[Path, bytes] | None = None,
) -> FixResult:
    """Work out the fixes, as `tfmigrate fix` does, and with `write` apply them.

    A file given in `contents` is never written; its new bytes are among the result's `changes`.
    """
    run = _run(paths, options, contents)
    return run.fix_and_write() if write else run.fix()


def _run(paths: StrPath | Iterable[StrPath], options: Options | None, contents: Mapping[Path, bytes] | None) -> Run:
    return Run([paths] if isinstance(paths, str | os.PathLike) else paths, options or Options(), contents)
