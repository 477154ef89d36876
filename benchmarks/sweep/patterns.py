"""The two notations of the tables: `<a|b>` stands for each of its alternatives, and `*` in a pattern for any text."""

from __future__ import annotations

import functools
import re

# The arrow of an einsum equation closes nothing.
ALTERNATIVES = re.compile(r"<((?:->|[^<>])*\|(?:->|[^<>])*)(?<!-)>")


def spelled_out(text: str) -> list[str]:
    if not (found := ALTERNATIVES.search(text)):
        return [text]
    return [
        it for part in found[1].split("|") for it in spelled_out(text[: found.start()] + part + text[found.end() :])
    ]


def matches(text: str, patterns: list[str]) -> bool:
    return any(_compiled(it).fullmatch(text) for it in patterns)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(it).replace(r"\*", ".*") for it in spelled_out(pattern)))
