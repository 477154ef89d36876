"""Mask IPython's additions to Python, keeping every offset."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfmigrate.source.scanner import next_logical_line

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w*).*\n")
_CELL_MAGICS_AROUND_CODE = {"capture", "debug", "prun", "time", "timeit"}

_REST_OF_LINE = r"(?:\\\n|.)*"
_TIMED_STATEMENT = re.compile(r"[ \t]*(%time[ \t]+)(?!(?:for|if|while|with)\b)(?=\w).*")
_MAGIC = re.compile(
    rf"""[ \t]*(?:
        (?:[\w.,()\[\] \t]+=[ \t]*)?(?P<escaped>[%!]{_REST_OF_LINE})
        | (?P<help>\?.*|[\w.*]+\?\??[ \t]*$)
        | (?P<automagic>(?:cat|cd|conda|cp|ls|mkdir|mv|pip|rm)[ \t]+(?:[\w~"'$]|[-./](?!\s|/?=)){_REST_OF_LINE})
    )""",
    re.VERBOSE | re.MULTILINE,
)


class Masked(NamedTuple):
    code: str
    hidden: list[tuple[int, int]]
    """Spans in which `code` differs from the cell."""
    single_lines: list[tuple[int, int]]
    """Spans of code that follow a line magic, and so cannot be broken over lines."""


def python_start(cell: str) -> int | None:
    """Where the Python of a cell starts, past any cell magics. None for a cell in another language."""
    start = 0
    while magic := _CELL_MAGIC.match(cell, start):
        if magic[1] not in _CELL_MAGICS_AROUND_CODE:
            return None
        start = magic.end()
    return start


def mask(python: str) -> Masked:
    """Replace each magic or shell command by a name of the same length, which nothing defines."""
    pieces: list[str] = []
    hidden = []
    single_lines = []
    done = line = 0
    follows_code = False
    while line < len(python):
        if timed := _TIMED_STATEMENT.match(python, line):
            start, end = timed.span(1)
            stand_in = "__;".ljust(end - start)
            single_lines.append((end, timed.end()))
        elif magic := _MAGIC.match(python, line):
            start, end = magic.span(magic.lastgroup or 0)
            first, *continued = python[start:end].split("\n")
            # IPython forgives a cell that is indented as a whole; Python forgives only an indented comment.
            is_stray = not follows_code and python[line:start].isspace()
            stand_in = "\n".join([("#" if is_stray else "_") * len(first), *("#" * len(part) for part in continued)])
        else:
            end = next_logical_line(python, line)
            follows_code = follows_code or python[line:end].strip()[:1] not in ("", "#")
            line = end
            continue
        pieces += [python[done:start], stand_in]
        hidden.append((start, end))
        done = end
        line = next_logical_line(python, end)
    return Masked("".join([*pieces, python[done:]]), hidden, single_lines)
