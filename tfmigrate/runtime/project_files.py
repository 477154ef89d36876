"""Tell a project's own files from libraries, and one version of a file from another."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@functools.cache
def path_in_project(filename: str, root: Path) -> str | None:
    """The path from `root` with forward slashes; None for what lies outside it, or in an environment within it."""
    path = Path(filename).resolve()
    if not (path.is_relative_to(root) and path.exists()):
        return None
    inside = path.relative_to(root)
    return None if _LIBRARY_FOLDERS.intersection(inside.parts) else inside.as_posix()


def digest(source: bytes) -> str:
    """Line ends do not count: a checkout may change them, and they move no call."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
