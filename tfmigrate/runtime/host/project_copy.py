"""Copy a project so that a run can write to it, without copying its large data."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tfmigrate.source.write import replace_file

_LEFT_OUT = frozenset({".git", "__pycache__", ".tfmigrate_cache"})
_LARGEST_COPIED = 1_000_000
_MOST_COPIED = 200_000_000


def copy_project(source: Path, copy: Path, contents: Mapping[Path, bytes]) -> None:
    """What the copy has already stays. A large file becomes a link, which the run replaces before it writes to it."""
    room = _MOST_COPIED
    for folder, folders, files in os.walk(source, followlinks=True):
        real = os.path.realpath(folder)
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        is_circle = any(real == os.path.realpath(it) for it in Path(folder).parents if it.is_relative_to(source))
        if (
            (is_environment and folder != str(source))
            or is_circle
            or (copy.is_relative_to(real) and real != str(source))
        ):
            folders.clear()
            continue
        folders[:] = [it for it in folders if it not in _LEFT_OUT]
        target = copy / Path(folder).relative_to(source)
        target.mkdir(parents=True, exist_ok=True)
        for file in (Path(folder, it) for it in files if it not in _LEFT_OUT and not os.path.lexists(target / it)):
            if file.is_file():
                size = file.stat().st_size
                if file.suffix in (".py", ".ipynb") or size <= min(_LARGEST_COPIED, room):
                    shutil.copy2(file, target)
                    room -= size
                    if file.resolve() in contents:
                        replace_file(target / file.name, contents[file.resolve()])
                else:
                    (target / file.name).symlink_to(file.resolve())
    for path, data in contents.items():
        if path.is_relative_to(source) and not path.exists():
            replace_file(copy / path.relative_to(source), data)
