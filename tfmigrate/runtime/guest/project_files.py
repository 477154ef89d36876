"""Tell a project's own files from libraries."""

from __future__ import annotations

import functools
from pathlib import Path

PAYLOAD = Path(__file__).parents[2]
"""The folder of the package that this code was copied in."""
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@functools.cache
def path_in_project(filename: str, root: Path) -> str | None:
    """The path from `root` with forward slashes; None for what lies outside it, or in an environment within it."""
    path = Path(filename).resolve()
    if not (path.is_relative_to(root) and path.exists()):
        return None
    inside = path.relative_to(root)
    return None if _LIBRARY_FOLDERS.intersection(inside.parts) else inside.as_posix()


def in_keras(module: str | None) -> bool:
    return (module or "").partition(".")[0] in ("keras", "tf_keras")


def is_support(path: str) -> bool:
    return Path(path).name.startswith("op_layers")
