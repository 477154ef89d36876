"""The error that stops a run before it starts."""

from __future__ import annotations

from collections.abc import Iterable


class UsageError(Exception):
    """A setting, an option or a file that one of them names is wrong. The message says which, and why."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: its closest match, if there is one."""
    import difflib

    spellings = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean `{spellings[matches[0]]}`?" if matches else ""
