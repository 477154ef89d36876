"""The source lines of a finding, with the first of them underlined."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.lint.results import Diagnostic
from tfmigrate.report.terminal import Line, columns

_MOST_LINES = 4
_WIDTH_WITHOUT_TERMINAL = 160
_CUT = "..."
_TAB = "    "


def excerpt(diagnostic: Diagnostic, style: str, width: int | None) -> Iterator[Line]:
    lines = diagnostic.source.lines(diagnostic.cell)
    first, last = diagnostic.line, min(diagnostic.end_line, len(lines))
    gutter = max(len(str(last)), 2)
    room = (width or _WIDTH_WITHOUT_TERMINAL) - gutter - len(" | ")
    is_long = last - first >= _MOST_LINES
    for number in [first, first + 1, last] if is_long else range(first, last + 1):
        if is_long and number == last:
            yield [(_CUT.rjust(gutter + 2), "blue")]
        text = lines[number - 1]
        start = diagnostic.column - 1 if number == first else 0
        end = diagnostic.end_column - 1 if number == last else len(text)
        before, marked, after = _fitted(text[:start], text[start:end], text[end:], room)
        yield [(f"{number:>{gutter}} | ", "blue"), (before + marked + after, "")]
        if number == first:
            yield [(f"{'':>{gutter}} | ", "blue"), (" " * columns(before) + "^" * columns(marked), style)]


def _fitted(before: str, marked: str, after: str, room: int) -> tuple[str, str, str]:
    """Cut a long line down to `room` columns, sparing the marked part for as long as possible."""
    before, marked, after = (part.replace("\t", _TAB) for part in (before[-2 * room :], marked[: 2 * room], after))
    after = after[: 2 * room].rstrip()
    if columns(before + marked + after) <= room:
        return before, marked, after
    room_before = max(room - columns(marked) - min(columns(after), len(_CUT)), room // 4)
    if columns(before) > room_before:
        before = _CUT + _head(before[::-1], room_before - len(_CUT))[::-1]
    room -= columns(before)
    if columns(marked + after) <= room:
        return before, marked, after
    room -= len(_CUT)
    if columns(marked) > room:
        return before, _head(marked, room), _CUT
    return before, marked, _head(after, room - columns(marked)) + _CUT


def _head(text: str, room: int) -> str:
    text = text[:room]
    while columns(text) > room:
        text = text[:-1]
    return text
