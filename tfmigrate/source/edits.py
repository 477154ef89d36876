"""Carry edits from text with plain line feeds over to the same text with its own line ends."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

Edit = tuple[int, int, str]
"""Start, end and the text that replaces what lies between."""

_LINE_END = re.compile(r"\r\n|\r|\n")


def normalized(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def line_starts(code: str) -> list[int]:
    return [0, *accumulate([len(line) + 1 for line in code.split("\n")[:-1]])]


def spliced(text: str, edits: Iterable[Edit]) -> str:
    pieces = []
    done = 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def narrowed(code: str, edit: Edit) -> Edit:
    """The same edit, without the text at either end that it only repeats."""
    start, end, text = edit
    head, tail = 0, len(text)
    while start < end and head < tail and code[start] == text[head]:
        start, head = start + 1, head + 1
    while start < end and head < tail and code[end - 1] == text[tail - 1]:
        end, tail = end - 1, tail - 1
    return start, end, text[head:tail]


def with_original_line_ends(text: str, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Turn edits of `normalized(text)` into edits of `text`. New lines end as the line that they are put into."""
    code = normalized(text)
    code_starts = line_starts(code)
    text_starts = [0, *(match.end() for match in _LINE_END.finditer(text))]
    endings = _LINE_END.findall(text) or ["\n"]
    for edit in edits:
        start, end, replacement = narrowed(code, edit)
        first, last = bisect_right(code_starts, start) - 1, bisect_right(code_starts, end) - 1
        *lines, rest = replacement.split("\n")
        ended = (line + endings[min(first + index, last, len(endings) - 1)] for index, line in enumerate(lines))
        yield (
            start + text_starts[first] - code_starts[first],
            end + text_starts[last] - code_starts[last],
            "".join(ended) + rest,
        )
