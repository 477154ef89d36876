"""A project's files: their text, what can be told from it without an analysis, and their compact forms."""

from __future__ import annotations

import builtins
import copy
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import msgspec

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.base.errors import SourceError
from tfmigrate.engine import workers
from tfmigrate.engine.cache import Cache
from tfmigrate.engine.native import KERAS3_ONLY
from tfmigrate.engine.records import Survey, digest
from tfmigrate.fixes.copies import copy_at
from tfmigrate.knowledge import tables
from tfmigrate.source.file import SourceFile, load, read
from tfmigrate.source.layout import Layout, scan_imports
from tfmigrate.source.scanner import without_prose

_SELECTS_KERAS2 = re.compile(r"""TF_USE_LEGACY_KERAS["'][\s)]*(?:\]\s*=|,|:)[\s(]*["'](?:1|[Tt]rue)["']""")
_KERAS_IN_TF = re.compile(r"\b(?:tf|tensorflow)\.(?:losses|metrics|optimizers|initializers)\b")


class Files:
    def __init__(self, cache: Cache, surveys: dict[str, Survey]) -> None:
        """`surveys` are those of an earlier run, and may be outdated."""
        self._cache, self.surveys = cache, surveys
        self.sources: dict[str, SourceFile] = {}
        self.support_modules: dict[str, SourceFile] = {}
        self.unreadable: dict[str, str] = {}
        self.crashes: dict[str, str] = {}
        self.trees: dict[str, bytes | None] = {}
        self.has_news = False
        """A survey differs from that in the cache."""
        self._layout: Layout | None = None

    def copy(self) -> Files:
        other = copy.copy(self)
        vars(other).update({name: dict(it) for name, it in vars(self).items() if type(it) is dict})
        return other

    @property
    def layout(self) -> Layout:
        self._layout = self._layout or Layout({path: self.surveys[path].imports for path in self.sources})
        return self._layout

    def has(self, path: str) -> bool:
        return path in self.sources or path in self.support_modules

    def error_in(self, path: str) -> str | None:
        """Why the file cannot be read or parsed."""
        return self.unreadable.get(path, self.surveys[path].error)

    def set(self, path: Path, data: bytes | None) -> bool:
        """Take this content, or else that on disk. Returns whether it is news."""
        name, old = str(path), self.sources.get(str(path))
        try:
            data = read(path) if data is None else data
            if old and old.data == data and name not in self.unreadable:
                return False
            source = load(path, data)
        except SourceError as error:
            data = data or b""
            # What can be made out still shows which files it imports. The NUL sets it apart from any real source.
            self._adopt(SourceFile(path, data, data.decode(errors="replace").replace("\0", "") + "\n\0"))
            self.unreadable[name], self.trees[name] = str(error), None
        else:
            if copy_at(source):
                self.remove(name)
                self.support_modules[name] = source
            else:
                self._adopt(source)
        return True

    def remove(self, path: str) -> None:
        if self.sources.pop(path, None):
            self._layout = None
        self._forget(path)

    def edit(self, sources: Sequence[SourceFile], each: workers.Each) -> dict[str, str]:
        """Take edited files, if they all parse. Otherwise change nothing, and return the errors."""
        codes = {str(source.path): source.code for source in sources}
        before = {path: self.sources[path].code for path in codes}
        parsed = dict(each("Parsing", partial(_parse_edited, codes, before), codes))
        trees = {path: tree for path, tree in parsed.items() if isinstance(tree, bytes)}
        errors = {
            path: tree if isinstance(tree, str) else "it crashed the parser"
            for path, tree in parsed.items()
            if path not in trees
        }
        if not errors:
            for source in sources:
                survey = self._adopt(source)
                survey.is_checked = survey.is_parsed = True
            self.trees.update(trees)
        return errors

    def parse(self, needed: Collection[str], others: Collection[str], each: workers.Each, stores: bool) -> None:
        """Parse what is needed, where that is new. The others only have their syntax checked."""
        surveys = self.surveys
        new = {
            path: self.sources[path].code
            for path in {*needed, *others}.difference(self.unreadable, self.crashes)
            if not (surveys[path].is_parsed if path in needed else surveys[path].is_checked)
        }
        for path, tree in each("Parsing", partial(_parse, new, needed), new):
            survey, self.has_news = surveys[path], True
            if isinstance(tree, workers.Crash):
                self.crashes[path], self.trees[path] = f"parsing failed ({tree.cause})", None
                continue
            survey.is_checked, survey.is_parsed = True, path in needed
            if isinstance(tree, str):
                survey.error, self.trees[path] = tree, None
            elif tree:
                self.trees[path] = tree
                if stores:
                    self._cache.write_tree(path, survey.digest, tree)

    def _adopt(self, source: SourceFile) -> Survey:
        path = str(source.path)
        old, content = self.surveys.get(path), digest(source.code.encode(errors="surrogatepass"))
        if old is None or old.digest != content:
            self.surveys[path], self.has_news = _survey(content, without_prose(source.code)), True
        if old is None or path not in self.sources or old.imports != self.surveys[path].imports:
            self._layout = None
        self._forget(path)
        self.sources[path] = source
        return self.surveys[path]

    def _forget(self, path: str) -> None:
        for known in (self.support_modules, self.unreadable, self.crashes, self.trees):
            known.pop(path, None)


def _survey(content: bytes, code: str) -> Survey:
    imports, has_keras = scan_imports(code), "keras" in code
    return Survey(
        content,
        imports,
        "tensorflow" in code or has_keras or ("numpy" in code and bool(_numpy1_word().search(code))),
        has_keras or any(name in code for name in tables.legacy_libraries()) or bool(_KERAS_IN_TF.search(code)),
        has_keras and any(name in code for name in KERAS3_ONLY),
        bool(_SELECTS_KERAS2.search(code)),
        "class OpLayer(" in code or any(is_support_module(part) for name in imports for part in name.split(".")),
    )


@cache
def _numpy1_word() -> re.Pattern[str]:
    """A file that uses only NumPy is worth reading if it has one of these words, as other than a built-in's name."""
    removals = tables.numpy_removals()
    names = removals.names | removals.methods
    return re.compile(rf"\.({'|'.join(names)})\b|\b({'|'.join(names - vars(builtins).keys())})\b")


def encode_tree(code: str) -> bytes | str:
    """The compact form as bytes, or why there is none."""
    from tfmigrate.syntax.parsing import parse

    try:
        return msgspec.msgpack.encode(parse(code))
    except SourceError as error:
        return str(error)
    except RecursionError:
        return "too deeply nested"


def _parse(codes: Mapping[str, str], needed: Collection[str], path: str) -> bytes | str | None:
    from tfmigrate.syntax.parsing import syntax_error

    return encode_tree(codes[path]) if path in needed else syntax_error(codes[path])


def _parse_edited(codes: Mapping[str, str], before: Mapping[str, str], path: str) -> bytes | str:
    from tfmigrate.syntax.parsing import new_error

    return new_error(before[path], codes[path]) or encode_tree(codes[path])
