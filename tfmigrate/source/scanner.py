"""Find comments and logical lines in text that `tokenize` may refuse: notebook cells, and syntax newer than ours."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.syntax.parsing import STRING, STRING_OR_COMMENT

_TOKEN = re.compile(
    rf"(?P<comment>\#[^\n]*) | \\\n | (?P<open>[(\[{{]) | (?P<close>[)\]}}]) | (?P<newline>\n) | {STRING}",
    re.VERBOSE | re.DOTALL,
)
_OPENS_PROSE = ("#", "\\", "'''", '"""')


def without_prose(code: str) -> str:
    """The code without its comments and docstrings, and with continued lines joined."""
    return STRING_OR_COMMENT.sub(lambda found: " " if found[0].startswith(_OPENS_PROSE) else found[0], code)


def comments(code: str) -> Iterator[tuple[int, str]]:
    """Each comment's offset and text."""
    return ((token.start(), token[0]) for token in _TOKEN.finditer(code) if token["comment"])


def open_line_ends(code: str) -> set[int]:
    """Where a comment may be added: the ends of lines that neither a string nor a backslash continues."""
    return {token.start() for token in _TOKEN.finditer(code) if token["newline"]} | {len(code)}


def next_logical_line(code: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(code, start):
        depth += bool(token["open"]) - bool(token["close"])
        if token["newline"] and depth <= 0:
            return token.end()
    return len(code)
