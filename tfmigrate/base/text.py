"""Keep what users wrote from acting on a terminal or a CI log."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

# Control characters, line separators, bidirectional overrides, and the surrogates of undecodable file names.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's runner obeys `##[command]` anywhere in a line of a log, and `::command::` at its start.
_WORKFLOW_COMMAND = re.compile(r"(?<=##)\[|^(\s*:):")


def printable(text: str) -> str:
    """One line of harmless text: control characters, line feeds among them, are spelled as Python escapes."""
    if text.isprintable() and "##[" not in text and "::" not in text:
        return text
    text = _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)
    return _WORKFLOW_COMMAND.sub(lambda match: f"{match[1] or ''}\\x{ord(match[0][-1]):x}", text)


def relative(path: Path) -> str:
    """A path as reports give it: from the working folder, with forward slashes."""
    return _relative(path, os.getcwd())


@cache
def _relative(path: Path, start: str) -> str:
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def place(path: Path, cell: int | None, *numbers: int) -> str:
    """Such as `net/blocks.py:14:12` or `train.ipynb:cell 3:2:5`."""
    return ":".join([relative(path), *([f"cell {cell}"] if cell else []), *map(str, numbers)])


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
