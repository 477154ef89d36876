"""Where a file's project and package begin."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

INSTALLED_PACKAGES = frozenset({"site-packages", "dist-packages"})
_PACKAGING = re.compile(r"\bsetup\s*\(|^\[(build-system|project|options|metadata|tool\.poetry)\]", re.MULTILINE)
_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")


def _markers_in(folder: Path) -> list[str]:
    return [marker for marker in _PROJECT_MARKERS if _has(folder, marker)]


def project_root(folder: Path, markers_in: Callable[[Path], list[str]] = _markers_in) -> Path | None:
    """The nearest folder that a packaging file or git marks as a project."""
    if not INSTALLED_PACKAGES.isdisjoint(folder.parts):
        return None
    for candidate in _upwards(folder):
        markers = markers_in(candidate)
        # Inside a package, `setup.py` is a module like any other.
        if markers and not (markers == ["setup.py"] and _has(candidate, "__init__.py")):
            return candidate
    return None


def project_roots(folders: Iterable[Path]) -> dict[Path, Path | None]:
    """As `project_root`, looking into each folder only once."""
    markers_in = cache(_markers_in)
    return {folder: project_root(folder, markers_in) for folder in set(folders)}


def packaging_of(root: Path) -> str:
    """The text of the files that make a project installable; "" if it is not."""
    files = [root / name for name in ("setup.py", "setup.cfg", "pyproject.toml") if _has(root, name)]
    texts = [file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file()]
    return "\n".join(text for text in texts if _PACKAGING.search(text))


def repository_root(folder: Path) -> Path | None:
    return next((candidate for candidate in _upwards(folder) if _has(candidate, ".git")), None)


def top_level_package(folder: Path) -> Path | None:
    package = None
    for candidate in _upwards(folder):
        if not _has(candidate, "__init__.py"):
            break
        package = candidate
    return package


def _upwards(folder: Path) -> Iterator[Path]:
    """The folder and those above it, short of the ones that hold everybody's files."""
    shared = _resolved(os.path.expanduser("~"), tempfile.gettempdir(), "/tmp")
    while folder.name and str(folder) not in shared:
        yield folder
        folder = folder.parent


@cache
def _resolved(*paths: str) -> set[str]:
    return set(map(os.path.realpath, paths))


def _has(folder: Path, name: str) -> bool:
    return os.path.exists(os.path.join(folder, name))
