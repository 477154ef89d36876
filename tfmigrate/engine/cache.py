"""The cache on disk: one index, each file's compact form, and the latest verdict.

Entries are MessagePack, decoded into fixed types, so loading one runs no code. Each starts with a digest of itself
and of this installation: a damaged entry, or one written by another version or machine, is simply not there.
A cache that cannot be written is no error.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import msgspec

from tfmigrate.engine.records import Index, Unit, Verdict, digest

T = TypeVar("T")

_INDEX, _VERDICT = "analyses", "verdict"
_SEAL_BYTES = 16
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# This folder is tfmigrate's cache; it can be deleted.\n"


@cache
def _installation() -> bytes:
    folders = [
        folder
        for name in ("tfmigrate", "tfmigrate.rules")
        if (spec := find_spec(name))
        for folder in spec.submodule_search_locations or ()
    ]
    files = [
        os.path.join(parent, name)
        for folder in folders
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.endswith(".pyc")
    ]
    parser = find_spec("libcst")
    described = [
        (path, (status := os.stat(path)).st_size, status.st_mtime_ns)
        for path in sorted([*files, parser and parser.origin or __file__])
    ]
    return digest(repr(described).encode())


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._is_prepared = False
        self.faults: set[str] = set()
        """Entries that this very installation wrote, and cannot decode."""

    def read_index(self) -> Index:
        data = self._read(_INDEX, b"")
        return (self._decode(data, Index) if data else None) or Index()

    def write_index(self, index: Index) -> None:
        if self._folder:
            self._write(_INDEX, b"", msgspec.msgpack.encode(index))

    def read_verdict(self, inputs: bytes) -> Verdict | None:
        data = self._read(_VERDICT, inputs)
        return self._decode(data, Verdict) if data else None

    def write_verdict(self, inputs: bytes, verdict: Verdict) -> None:
        if self._folder:
            with suppress(UnicodeEncodeError):
                self._write(_VERDICT, inputs, msgspec.msgpack.encode(verdict))

    def units_in(self, data: msgspec.Raw | None) -> list[Unit]:
        return (self._decode(data, list[Unit]) if data else None) or []

    def _decode(self, data: memoryview | msgspec.Raw, kind: type[T]) -> T | None:
        try:
            return msgspec.msgpack.decode(data, type=kind)
        except msgspec.DecodeError as error:
            self.faults.add(f"internal error: a cache entry cannot be read back, so runs are slow ({error})")
            return None

    def read_tree(self, path: str, content: bytes) -> memoryview | None:
        return self._read(digest(os.fsencode(path)).hex(), content)

    def write_tree(self, path: str, content: bytes, tree: bytes) -> None:
        # Named by path, so that an edit replaces the old entry.
        self._write(digest(os.fsencode(path)).hex(), content, tree)

    def _read(self, name: str, key: bytes) -> memoryview | None:
        if self._folder:
            with suppress(OSError):
                if (path := self._folder / name).is_file():
                    data = memoryview(path.read_bytes())
                    if data[:_SEAL_BYTES] == digest(_installation(), key, data[_SEAL_BYTES:]):
                        return data[_SEAL_BYTES:]
        return None

    def _write(self, name: str, key: bytes, data: bytes) -> None:
        if not self._folder:
            return
        scratch = self._folder / f"{name}.{os.urandom(6).hex()}.tmp"
        try:
            self._prepare(self._folder)
            with scratch.open("wb") as file:
                file.writelines([digest(_installation(), key, data), data])
            scratch.replace(self._folder / name)
        except OSError:
            with suppress(OSError):
                scratch.unlink()

    def _prepare(self, folder: Path) -> None:
        if not self._is_prepared:
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in ((".gitignore", "*\n"), ("CACHEDIR.TAG", _TAG)):
                with suppress(FileExistsError), open(folder / name, "x") as file:
                    file.write(text)
            self._is_prepared = True
