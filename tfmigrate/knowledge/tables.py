"""Load the tables in this folder."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import msgspec


@cache
def table(name: str) -> dict[str, Any]:
    """The contents of `NAME.toml` in this folder, read on first use."""
    return msgspec.toml.decode(Path(__file__).with_name(f"{name}.toml").read_bytes(), type=dict[str, Any])


@cache
def names(name: str, *keys: str, prefix: str = "") -> frozenset[str]:
    """A group of names that a table holds as one string."""
    group: Any = table(name)
    for key in keys:
        group = group[key]
    return frozenset(prefix + word for word in group.split())
