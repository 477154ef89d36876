"""Ask the `.gitignore` files of a folder and those above it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Git matches a pattern with each entry alone, where pathspec lets it match all that lies inside. Ending both in a
# part that no real path has keeps the match to the entry.
_FOLDER, _FILE, _EITHER = "/\0d", "/\0f", "/\0?"


@dataclass(frozen=True)
class GitIgnores:
    _innermost_first: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    def entering(self, folder: Path) -> GitIgnores:
        """The rules that hold inside a folder, given those that hold around it."""
        files = [_personal_ignores(folder), ".git/info/exclude"] if os.path.exists(os.path.join(folder, ".git")) else []
        lines = [line for file in (*files, ".gitignore") for line in _lines(os.path.join(folder, file))]
        if not lines:
            return self
        return GitIgnores(((os.path.join(folder, ""), _compiled(lines)), *self._innermost_first))

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in self._innermost_first:
            verdict = spec.check_file(str(path)[len(folder) :] + (_FOLDER if is_folder else _FILE)).include
            if verdict is not None:
                return verdict
        return False


def _lines(file: str) -> list[str]:
    try:
        with open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
            return [_for_one_entry(line) for line in stream.read().splitlines() if line.strip("!/ ") and line[0] != "#"]
    except OSError:
        return []


def _personal_ignores(repository: Path) -> str:
    import subprocess

    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")
    command = ["git", "config", "--path", "core.excludesFile"]
    try:
        return os.fsdecode(subprocess.run(command, cwd=repository, capture_output=True).stdout).strip() or default
    except OSError:
        return default


def _for_one_entry(line: str) -> str:
    negation, pattern = "!" * line.startswith("!"), re.sub(r"^!|(?<!\\) +$", "", line)
    name = pattern.removesuffix("/")
    anchored = name if "/" in name else f"**/{name}"
    return negation + anchored + "/*" * anchored.endswith("/**") + (_EITHER if name == pattern else _FOLDER)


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
