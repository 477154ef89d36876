"""Find the places of one version of a file in another."""

from __future__ import annotations

import re
from collections import Counter
from difflib import Match, SequenceMatcher
from functools import cached_property
from typing import TypeVar

T = TypeVar("T")

Position = tuple[int, int]
"""A line from 1, and a column in bytes from 0."""

_LONGEST_SEARCHED = 2000
_TOKEN = re.compile(rb"[\w\x80-\xff]+|\S")


class Matcher(SequenceMatcher[T]):
    """difflib takes quadratic time over many changes, so a long stretch is first halved at an item that occurs once."""

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if ahi and bhi and ahi - alo > _LONGEST_SEARCHED:
            for index in range((alo + ahi) // 2, ahi):
                place = self._unique.get(index, -1)
                if blo <= place < bhi:
                    return Match(index, place, 1)
        return super().find_longest_match(alo, ahi, blo, bhi)

    @cached_property
    def _unique(self) -> dict[int, int]:
        before, places = vars(self)["a"], vars(self)["b2j"]
        counts = Counter(before)
        return {index: places[it][0] for index, it in enumerate(before) if counts[it] == len(places.get(it, ())) == 1}


class Alignment:
    """Lines are paired first, and then the words and signs of those that differ."""

    def __init__(self, old: str, new: str) -> None:
        before, after = (it.encode(errors="surrogatepass").split(b"\n") for it in (old, new))
        self._kept_lines: dict[int, int] = {}
        self._tokens: dict[Position, Position] = {}
        self._edited_lines: dict[int, int] = {}
        for change, start, end, new_start, new_end in Matcher(_is_blank, before, after).get_opcodes():
            if change == "equal":
                self._kept_lines.update(zip(range(start + 1, end + 1), range(new_start + 1, new_end + 1), strict=True))
                continue
            mine, theirs = _tokens(before, start, end), _tokens(after, new_start, new_end)
            matcher = Matcher(None, list(mine.values()), list(theirs.values()), autojunk=False)
            sources, targets = list(mine), list(theirs)
            for first, second, size in matcher.get_matching_blocks():
                for source, target in zip(sources[first : first + size], targets[second : second + size], strict=True):
                    self._tokens[source] = target
                    self._edited_lines.setdefault(source[0], target[0])

    def line(self, line: int) -> int | None:
        return self._kept_lines.get(line) or self._edited_lines.get(line)

    def position(self, line: int, column: int) -> Position | None:
        """Of the word or sign that starts there; None if it is gone."""
        return (self._kept_lines[line], column) if line in self._kept_lines else self._tokens.get((line, column))


def _tokens(lines: list[bytes], start: int, end: int) -> dict[Position, bytes]:
    return {(index + 1, it.start()): it[0] for index in range(start, end) for it in _TOKEN.finditer(lines[index])}


def _is_blank(line: bytes) -> bool:
    return not line.strip()
