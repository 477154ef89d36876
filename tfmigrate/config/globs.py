"""Patterns for paths, as settings and flags give them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tfmigrate.base.errors import UsageError


class Glob:
    """A pattern as in `.gitignore`: with a slash it is a path from `root`, without one a name at any depth."""

    def __init__(self, root: Path, pattern: str) -> None:
        from pathspec import GitIgnoreSpec

        if pattern.startswith("!"):
            raise UsageError(f"the pattern `{pattern}` is negated, which tfmigrate does not support")
        self._root = root
        self._is_name = "/" not in pattern.rstrip("/") and pattern not in (".", "..")
        escaped_root = re.sub(r"[][*?\\]", r"\\\g<0>", root.as_posix())
        line = pattern if self._is_name else Path(os.path.normpath(Path(escaped_root, pattern))).as_posix()
        try:
            self._spec = GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error) as error:
            raise UsageError(f"the pattern `{pattern}` is not valid: {error}") from error

    def matches_entry(self, path: Path, is_folder: bool) -> bool:
        """Whether the pattern names this very file or folder."""
        return self._spec.match_file((path.name if self._is_name else path.as_posix()) + "/" * is_folder)

    def covers(self, file: Path) -> bool:
        """Whether the pattern names the file or a folder around it."""
        folders = (folder for folder in file.parents if not self._root.is_relative_to(folder))
        return self.matches_entry(file, False) or any(self.matches_entry(folder, True) for folder in folders)


def globs(root: Path, patterns: Iterable[str] | None) -> tuple[Glob, ...]:
    return tuple(Glob(root, pattern) for pattern in patterns or ())
