"""Find the files to check, and the files around them that tell what their values are."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from tfmigrate.base.errors import Problem
from tfmigrate.config.gitignore import GitIgnores
from tfmigrate.source.roots import INSTALLED_PACKAGES, project_root, project_roots, repository_root, top_level_package

if TYPE_CHECKING:
    from tfmigrate.config.settings import Configuration

_SUFFIXES = (".py", ".ipynb")
_NEVER_SOURCE = INSTALLED_PACKAGES | {
    *(".bzr", ".git", ".hg", ".svn"),
    *(".direnv", ".eggs", ".nox", ".pixi", ".tox", ".venv", "__pypackages__", "node_modules"),
    *(".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tfmigrate_cache"),
    *("__MACOSX", "__pycache__"),
}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_PARTS = attrgetter("parts")  # paths themselves are slow to compare


class Discovery:
    """Paths that go in are absolute and resolved, and so are those that come out."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._listings: dict[Path, tuple[list[Path], list[Path]]] = {}
        self._unreadable: dict[Path, Problem] = {}
        self._ignores: dict[Path, GitIgnores] = {}
        self._left_out: dict[Path, bool] = {}

    def targets(self, paths: Collection[Path]) -> tuple[list[Path], list[Problem]]:
        """The files that the paths name or hold, and the folders that could not be listed."""
        found: set[Path] = set()
        for path in paths:
            settings = self._configuration.settings_for(path.parent)
            if settings.force_exclude and any(glob.covers(path) for glob in settings.exclude):
                continue
            found.update(self._walk(path) if os.path.isdir(path) else [path])
        return sorted(found, key=_PARTS), list(self._unreadable.values())

    def context(self, targets: Collection[Path]) -> list[Path]:
        trees: set[Path] = set()
        found: set[Path] = set()
        for folder, root in project_roots(target.parent for target in targets).items():
            if root is None or self._lies_in_left_out_folder(folder, root):
                root = top_level_package(folder)
            if root:
                trees.add(root)
            else:
                found.update(self._listing(folder)[0])
        for tree in trees:
            found.update(self._walk(tree))
        return sorted(found.difference(targets), key=_PARTS)

    def _walk(self, top: Path) -> Iterator[Path]:
        pending = [top]
        while pending:
            files, folders = self._listing(pending.pop())
            yield from files
            pending += folders

    def _listing(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """The source files and the folders directly in a folder, without those left out."""
        if folder in self._listings:
            return self._listings[folder]
        files, folders = self._listings[folder] = [], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = folder / entry.name
                    if entry.is_dir(follow_symlinks=False):
                        if not self._is_left_out(path):
                            folders.append(path)
                    elif entry.name.lower().endswith(_SUFFIXES) and not self._is_excluded(folder, path, False):
                        # A dangling link keeps its own name, for the message that it cannot be read.
                        is_link = entry.is_symlink() and os.path.isfile(entry)
                        files.append(Path(os.path.realpath(entry)) if is_link else path)
        except OSError as error:
            self._unreadable[folder] = Problem(folder, f"cannot be listed: {error.strerror}")
        return files, folders

    def _is_left_out(self, folder: Path) -> bool:
        if folder not in self._left_out:
            self._left_out[folder] = (
                folder.name in _NEVER_SOURCE
                or self._is_excluded(folder.parent, folder, True)
                or any(os.path.exists(os.path.join(folder, marker)) for marker in _ENVIRONMENT_MARKERS)
            )
        return self._left_out[folder]

    def _lies_in_left_out_folder(self, folder: Path, root: Path) -> bool:
        return any(map(self._is_left_out, [folder, *folder.parents][: len(folder.parts) - len(root.parts)]))

    def _is_excluded(self, folder: Path, path: Path, is_folder: bool) -> bool:
        settings = self._configuration.settings_for(folder)
        # A pattern that names the folder itself was overruled when the user asked for that folder.
        if any(
            glob.matches_entry(path, is_folder) and not glob.matches_entry(folder, True) for glob in settings.exclude
        ):
            return True
        return settings.respect_gitignore and self._ignores_in(folder).ignores(path, is_folder)

    def _ignores_in(self, folder: Path) -> GitIgnores:
        if folder not in self._ignores:
            # An ignored folder is entered only when the user names it, and then the rules from above are void.
            inherits = self._inherits_ignores(folder) and not self._ignores_in(folder.parent).ignores(folder, True)
            self._ignores[folder] = (self._ignores[folder.parent] if inherits else GitIgnores()).entering(folder)
        return self._ignores[folder]

    def _inherits_ignores(self, folder: Path) -> bool:
        if folder == folder.parent or os.path.exists(os.path.join(folder, ".git")):
            return False
        return folder.parent in self._ignores or bool(repository_root(folder.parent) or project_root(folder.parent))
