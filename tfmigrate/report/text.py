"""Keep what users wrote from acting on a terminal or a CI log."""

from __future__ import annotations

import os
import re
from pathlib import Path

# Control characters, line separators, bidirectional overrides, and the surrogates of undecodable file names.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of harmless text: control characters, line feeds among them, are spelled as Python escapes."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def relative(path: Path) -> str:
    """A path as reports give it: from the working folder, with forward slashes."""
    try:
        return os.path.relpath(path).replace(os.sep, "/")
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
