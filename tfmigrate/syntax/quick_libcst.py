"""Spare libcst the work that only edited trees need. Ours are read once, and dropped."""

from __future__ import annotations

import dataclasses
from functools import cache, partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import libcst

is_only_user = False
"""Set by the command. A program that calls the Python API may use libcst itself, and gets it as it is."""


@cache
def load() -> Any:
    """Frozen nodes take twice as long to define, and a fifth longer to parse."""
    dataclass = dataclasses.dataclass

    def thawed(cls: type | None = None, /, **options: bool) -> Any:
        if cls and cls.__module__.startswith("libcst._nodes."):
            options.update(frozen=False, eq=False, repr=False)  # libcst brings its own `==` and `repr`
        return dataclass(cls, **options) if cls else partial(thawed, **options)

    vars(dataclasses)["dataclass"] = thawed if is_only_user else dataclass
    try:
        import libcst
    finally:
        dataclasses.dataclass = dataclass
    return libcst


def parse_module(code: str) -> libcst.Module:
    """libcst checks each node for mistakes that only hand-built trees have, at a quarter of its parsing time."""
    base = load().CSTNode
    validate, base.__post_init__ = base.__post_init__, staticmethod(tuple)
    try:
        return load().parse_module(code)  # type: ignore[no-any-return]
    finally:
        base.__post_init__ = validate
