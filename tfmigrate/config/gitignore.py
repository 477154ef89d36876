"""Ask the `.gitignore` files of a folder and those above it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class GitIgnores:
    _innermost_first: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    def entering(self, folder: Path) -> GitIgnores:
        """The rules that hold inside a folder, given those that hold around it."""
        lines = [*_lines(os.path.join(folder, ".git/info/exclude")), *_lines(os.path.join(folder, ".gitignore"))]
        if not lines:
            return self
        return GitIgnores(((os.path.join(folder, ""), _compiled(lines)), *self._innermost_first))

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in self._innermost_first:
            verdict = spec.check_file(str(path)[len(folder) :] + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False


def _lines(file: str) -> list[str]:
    try:
        with open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
            return stream.read().splitlines()
    except OSError:
        return []


def _compiled(lines: list[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):  # Git passes over a line that is no pattern.
        return GitIgnoreSpec.from_lines(filter(is_valid, lines))
