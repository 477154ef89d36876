"""What stops a run, and what costs it one file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


class UsageError(Exception):
    """A setting, an option or a file that one of them names is wrong. The message says which, and why."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: its closest match, if there is one."""
    import difflib

    spellings = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean `{spellings[matches[0]]}`?" if matches else ""


class SourceError(Exception):
    """A file cannot be read, understood or edited. The message names the cause."""


@dataclass(frozen=True)
class Problem:
    """Something that kept a file from being processed in full."""

    path: Path
    message: str
