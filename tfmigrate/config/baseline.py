"""A file of accepted findings, so that only new ones fail a run."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from tfmigrate.base.errors import UsageError
from tfmigrate.base.text import relative
from tfmigrate.lint.results import Diagnostic

VERSION = 1


class _Key(NamedTuple):
    path: str
    code: str
    fingerprint: str


class _Entry(msgspec.Struct):
    path: str
    code: str
    fingerprint: str
    count: int


class _Versioned(msgspec.Struct):
    version: int


class _Document(_Versioned):
    findings: list[_Entry]


class Baseline:
    def __init__(self, file: Path) -> None:
        """Read the file. One that does not exist yet accepts nothing."""
        self.file = file
        self._accepted: Counter[_Key] = Counter()
        if os.path.exists(file):
            for entry in _read(file).findings:
                self._accepted[_Key(entry.path, entry.code, entry.fingerprint)] += entry.count

    def new_among(self, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        if not self._accepted:
            return diagnostics
        remaining = self._accepted.copy()
        new = []
        for diagnostic in diagnostics:
            key = self._key(diagnostic)
            remaining[key] -= 1
            if remaining[key] < 0:
                new.append(diagnostic)
        return new

    def update(self, diagnostics: Iterable[Diagnostic], was_checked: Callable[[str, Path], bool]) -> None:
        """Accept these findings, in place of the entries whose rule and file were checked or whose file is gone."""
        for key in list(self._accepted):
            path = Path(os.path.normpath(self.file.parent / key.path))
            if was_checked(key.code, path) or not os.path.exists(path):
                del self._accepted[key]
        self._accepted.update(map(self._key, diagnostics))

    def save(self) -> None:
        import json

        from tfmigrate.source.write import replace_file

        document = _Document(VERSION, [_Entry(*key, count) for key, count in sorted(self._accepted.items())])
        try:
            replace_file(self.file, json.dumps(msgspec.to_builtins(document), indent=2).encode() + b"\n")
        except OSError as error:
            raise UsageError(f"the baseline {relative(self.file)} cannot be written: {error.strerror}") from error

    def _key(self, diagnostic: Diagnostic) -> _Key:
        path = os.path.relpath(diagnostic.path, self.file.parent).replace(os.sep, "/")
        return _Key(path, diagnostic.code, fingerprint(diagnostic))


def fingerprint(diagnostic: Diagnostic) -> str:
    """Names a finding by the words of its code and statement, which survive moving and reformatting."""
    code = diagnostic.source.code
    words = [" ".join(re.findall(r"\w+", code[start:end])) for start, end in (diagnostic.span, diagnostic.statement)]
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]


def _read(file: Path) -> _Document:
    import json

    try:
        content = json.loads(file.read_bytes())
        version = msgspec.convert(content, _Versioned).version
        if version != VERSION:
            raise UsageError(f"the baseline {relative(file)} has version {version}; this tfmigrate reads {VERSION}")
        return msgspec.convert(content, _Document)
    except OSError as error:
        raise UsageError(f"the baseline {relative(file)} cannot be read: {error.strerror}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(f"{relative(file)} is not a tfmigrate baseline: {error}") from error
