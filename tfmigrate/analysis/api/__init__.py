"""What TensorFlow and Keras symbols accept, return and trace, as data."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import msgspec


@cache
def table(name: str) -> dict[str, Any]:
    """The contents of `NAME.toml` in this folder, read on first use."""
    return msgspec.toml.decode(Path(__file__).with_name(f"{name}.toml").read_bytes(), type=dict[str, Any])
