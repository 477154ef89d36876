"""The support modules of a project: which one a fix imports, and what they hold once all fixes are made."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import count
from pathlib import Path

from tfmigrate.analysis.domain.naming import SUPPORT_MODULE, is_support_module
from tfmigrate.base.errors import Problem, SourceError
from tfmigrate.fixes.bundle import Copy, bundle, copy_in, keras_of
from tfmigrate.source.file import FileChange, SourceFile, load, read

EDITED = "its support code was edited, so it is left as it is, and gets no corrections from tfmigrate"


def copy_at(source: SourceFile) -> Copy | None:
    return copy_in(source.code) if is_support_module(source.path.stem) and not source.is_notebook else None


class Copies:
    def __init__(self, contents: Mapping[Path, bytes] | None = None) -> None:
        """`contents` stand in for files on disk."""
        self._added: dict[Path, set[str]] = {}
        self._keras: dict[Path, str] = {}
        # Writing notices a file that changed after it was first seen.
        self._existing = cache(partial(_existing, contents or {}))

    def path_for(self, folder: str, piece: str, on_tf_keras: bool) -> Path:
        """The first module in the folder that holds the piece or may take it, or else a free name."""
        wanted = _keras_needed(piece, on_tf_keras)
        for number in count(1):
            path = Path(folder, SUPPORT_MODULE + (f"_{number}.py" if number > 1 else ".py"))
            source = self._existing(path)
            is_free = not (source or os.path.lexists(path) or os.path.lexists(path.with_suffix("")))
            if is_free or ((copy := source and copy_at(source)) and copy.serves(piece)):
                served = self._keras.get(path) or keras_of(source.code if source else "")
                if not served or wanted in ("", served):  # one module serves one Keras
                    self._keras[path] = served or wanted
                    return path
        raise AssertionError

    def keep(self, path: Path, pieces: Iterable[str] = ()) -> None:
        """Have the module up to date, with these pieces too."""
        self._added.setdefault(path, set()).update(pieces)

    def move_to_tf_keras(self, path: Path) -> None:
        self._keras[path] = "tf_keras"

    def changes(self) -> Iterator[FileChange]:
        for path, added in sorted(self._added.items()):
            on_tf_keras = self._keras.get(path) == "tf_keras"
            if (before := self._existing(path)) is None:
                yield FileChange(None, load(path, bundle(added, on_tf_keras=on_tf_keras).encode()))
            elif (copy := copy_in(before.code)) and (code := copy.renewed(added, on_tf_keras)) != before.code:
                yield FileChange(before, before.edited([(0, len(before.code), code)]), is_renewal=True)

    def edited(self) -> list[Problem]:
        sources = filter(None, map(self._existing, sorted(self._added)))
        return [Problem(it.path, EDITED) for it in sources if (copy := copy_in(it.code)) and copy.is_edited]


@cache
def _keras_needed(piece: str, on_tf_keras: bool) -> str:
    return keras_of(bundle([piece], on_tf_keras=on_tf_keras))


def _existing(contents: Mapping[Path, bytes], path: Path) -> SourceFile | None:
    try:
        return load(Path(os.path.realpath(path)), contents[path] if path in contents else read(path))
    except SourceError:
        return None
