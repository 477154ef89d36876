"""Large files of the copy are links to the user's. One that is about to be written is copied first."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from ..startup import AroundImport

_root = ""


def guard(root: str) -> None:
    global _root
    _root = os.path.join(root, "")
    sys.addaudithook(_audit)
    sys.meta_path.insert(0, AroundImport(["h5py"], _guarding_h5py))


def guard_tensorflow(tf: Any) -> None:
    """These open files without Python. Checkpoints replace theirs, which leaves a link's target alone."""
    _before(tf.io.gfile.GFile, "name", "mode", "r")
    _before(tf.io.TFRecordWriter, "path", "", "w")


@contextlib.contextmanager
def _guarding_h5py(h5py: Any) -> Iterator[None]:
    yield
    _before(h5py.File, "name", "mode", "r")


def _before(cls: Any, path_name: str, mode_name: str, default: str) -> None:
    initialize = cls.__init__

    @functools.wraps(initialize)
    def run(self: Any, *args: Any, **options: Any) -> None:
        mode = args[1] if mode_name and len(args) > 1 else options.get(mode_name, default)
        if mode not in ("r", "rb"):
            _make_own(args[0] if args else options.get(path_name))
        initialize(self, *args, **options)

    cls.__init__ = run


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)) or event in ("os.truncate", "sqlite3.connect"):
        _make_own(arguments[0])


def _make_own(path: Any) -> None:
    if isinstance(path, (str, bytes, os.PathLike)):
        path = os.path.abspath(os.fsdecode(path))
        if path.startswith(_root) and os.path.islink(path) and os.path.isfile(path):
            target = os.path.realpath(path)
            if not target.startswith(_root):
                os.unlink(path)
                shutil.copyfile(target, path)
