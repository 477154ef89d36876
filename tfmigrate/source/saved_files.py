"""Tell by its first bytes whether Keras 2 saved a file, and say how to convert it."""

from __future__ import annotations

import re
import shlex
import zipfile
from pathlib import Path

_HEAD = 1_000_000
_VERSION = re.compile(rb"[\0\"](\d)\.\d+\.\d+")


def convert_line(path: str, is_weights: bool = False) -> str:
    return f"`tfmigrate convert {shlex.quote(path)} --output-dir converted{' --builder MODULE:FUNCTION' * is_weights}`"


def is_from_keras2(path: Path) -> bool:
    """For a whole model, or a checkpoint by its prefix."""
    index = Path(f"{path}.index")
    try:
        if path.is_file() and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive, archive.open("metadata.json") as metadata:
                head = metadata.read(_HEAD)
        elif path.is_file() or index.is_file():
            with (path if path.is_file() else index).open("rb") as file:
                head = file.read(_HEAD)
        else:
            return False
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        return False
    version = _VERSION.search(head) if b"keras_version" in head else None
    return version[1] < b"3" if version else b"layer_with_weights" in head or b"keras_api" in head
