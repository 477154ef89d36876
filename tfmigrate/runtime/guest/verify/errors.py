"""Put exceptions into words."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

from .verdict import CannotRun

T = TypeVar("T")


def attempt(step: Callable[[], T]) -> T | str:
    """The step's result, or its error in one short line."""
    try:
        return step()
    except Exception as error:
        return brief(error)


def describe(error: BaseException) -> str:
    text = "\n".join(line for line in _plain(str(error)).splitlines() if line.strip())[:1500]
    return text if isinstance(error, CannotRun) else f"{type(error).__name__}: {text}"


def brief(error: BaseException) -> str:
    # Keras wraps a failure to load in errors that quote the whole configuration, and ends with the real one.
    cause = _plain(str(error)).rpartition("Exception encountered: ")[2]
    return textwrap.shorten(f"{type(error).__name__}: {cause}", 200, placeholder=" ...")


def _plain(message: str) -> str:
    """Without the bold type that Keras adds, and without surrogates, which JSON cannot carry."""
    return re.sub(r"\x1b\[\d+m", "", message).encode(errors="backslashreplace").decode()
