"""Analyse one root module and run the rules on it. This is what a worker does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.analysis.domain.state import SUPPORT_LOCATION, Module, Run, Watch
from tfmigrate.analysis.domain.values import Trail
from tfmigrate.base.errors import SourceError
from tfmigrate.engine import workers
from tfmigrate.engine.cache import Cache
from tfmigrate.engine.native import keras3_use
from tfmigrate.engine.reach import reach_of
from tfmigrate.engine.recordings import with_observed
from tfmigrate.engine.records import Unit, short_key
from tfmigrate.fixes.bundle import bundle, has_piece
from tfmigrate.fixes.tf_keras import is_on_tf_keras
from tfmigrate.knowledge.releases import Version
from tfmigrate.lint.findings import Companion, Finding, Step, steps
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import Rule, all_rules
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes

Keys = Mapping[str, tuple[Step, ...]]


class Entry(Struct, frozen=True):
    """A file, with all that its analysis depends on."""

    code: str
    digest: bytes
    stamp: bytes
    """A digest of the content and of the settings below."""
    on_keras2: bool
    assumes_keras_tensors: bool
    recording: Recording


def encode_tree(code: str) -> bytes | str:
    """The compact form as bytes, or why there is none."""
    from tfmigrate.syntax.parsing import parse

    try:
        return msgspec.msgpack.encode(parse(code))
    except SourceError as error:
        return str(error)
    except RecursionError:
        return "too deeply nested"


class Library(Struct):
    """The project as the analysis sees it."""

    layout: Layout
    entries: Mapping[str, Entry]
    trees: dict[str, bytes | None]
    """The compact forms at hand; None for a file that does not parse."""
    cache: Cache
    keras_release: Version
    keras_ops: bool
    to_tf_keras: bool
    context: bytes
    """A digest of what every analysis depends on: the settings and the list of files."""
    known_keys: Mapping[str, Keys] = {}
    """By group of files."""
    _modules: dict[str, Module | None] = {}
    _read: dict[str, bytes] = {}

    def has(self, location: str) -> bool:
        return self.layout.has(location)

    def locate(self, importer: str, dotted: str) -> str | None:
        return self.layout.locate(importer, dotted)

    def locate_support(self, piece: str) -> str | None:
        return SUPPORT_LOCATION + piece if has_piece(piece) else None

    def imports_wrapper(self, path: str) -> bool:
        """Whether the file holds the wrapper layer or imports support code, if only through other files."""
        files = self.layout.with_imported([path])
        self._read.update({it: self.entries[it].stamp for it in files})
        names = (part for it in files for name in self.layout.imports[it] for part in name.split("."))
        return any(map(is_support_module, names)) or any("class OpLayer(" in self.entries[it].code for it in files)

    def module_at(self, location: str) -> Module | None:
        if location.startswith(SUPPORT_LOCATION):
            return _support_module(location)
        path = self.layout.files.get(location)
        return self.module(path) if path else None

    def module(self, path: str) -> Module | None:
        entry = self.entries[path]
        self._read[path] = entry.stamp
        if path not in self._modules:
            data = (
                self.trees[path]
                if path in self.trees
                else self.cache.read_tree(path, entry.digest) or encode_tree(entry.code)
            )
            tree = msgspec.msgpack.decode(data, type=nodes.Tree) if isinstance(data, bytes) else None
            self._modules[path] = (
                Module(path, entry.code, tree, entry.on_keras2, entry.assumes_keras_tensors, entry.recording)
                if tree
                else None
            )
        return self._modules[path]

    def run(self, path: str, watch: Watch | None = None, uses_recordings: bool = False) -> Run:
        from tfmigrate.analysis.driver.entries import analyse

        root, known = self.module(path), self.known_keys.get(self.layout.group_of(path), {})
        assert root is not None
        return analyse(
            self, root, {key: _as_trail(evidence) for key, evidence in known.items()}, watch, uses_recordings
        )

    def analyse(self, path: str) -> Unit:
        self._read, crashes = {}, list[str]()
        run, known = self.run(path), self.known_keys.get(self.layout.group_of(path), {})
        found = self._checked(run, crashes)
        reach = reach_of(run, [item for item in found if type(item) is Finding])
        if self.has_recordings(self._read):
            found = with_observed(found, self._checked(self.run(path, uses_recordings=True), crashes))
        findings = [item for item in found if type(item) is Finding]
        return Unit(
            self.context,
            self._read,
            frozenset(run.asked_keys),
            {key: known[key] for key in run.asked_keys if key in known},
            {key: tuple(steps(trail)) for key, trail in run.published_keys.items()},
            list(dict.fromkeys(replace(item, occasion=None) for item in findings)),
            list(dict.fromkeys(item for item in found if type(item) is Companion)),
            list(map(short_key, run.settled)),
            list(map(short_key, run.given_keras_tensors)),
            reach,
            keras3_use(run.root.index),
            run.probes_version,
            list(dict.fromkeys((place[0], reason) for place, reason in run.notices.items())),
            crashes,
        )

    def has_recordings(self, paths: Iterable[str]) -> bool:
        return any(self.entries[path].recording for path in paths)

    def _checked(self, run: Run, crashes: list[str]) -> list[Finding | Companion]:
        found: list[Finding | Companion] = []
        facts = {guard: run.facts if guard is Guard.NONE else run.facts.without(guard.covers) for guard in Guard}
        on_tf_keras = self.to_tf_keras or is_on_tf_keras(run.root)
        for rule in all_rules().values():
            if rule.holds_for(self.keras_release, on_tf_keras) and (rule.keras or self.to_tf_keras):
                try:
                    found += [replace(it, code=rule.code) for it in rule.check(facts[rule.guard]) if _counts(it, rule)]
                except Exception as error:
                    crashes.append(f"rule {rule.code} failed on this file ({workers.describe(error)})")
        return found


def _counts(item: Finding | Companion, rule: Rule) -> bool:
    """False where the code tests for what is missing, or expects the error. No handler notices a silent change."""
    occasion = item.occasion if type(item) is Finding else None
    if type(item) is not Finding or occasion is None:
        return True
    is_answered = not item.is_silent and bool(occasion.caught & rule.raises)
    return not is_answered and not (occasion.is_probed and rule.guard is Guard.API)


@cache
def _support_module(location: str) -> Module:
    from tfmigrate.syntax.parsing import parse

    code = bundle([location.removeprefix(SUPPORT_LOCATION)])
    return Module(location, code, parse(code))


def _as_trail(evidence: Sequence[Step]) -> Trail:
    trail = None
    for step in evidence:
        place = nodes.Tree(step.offset, step.offset, (), frozenset())
        trail = Trail(Module(step.path, "", place), place, step.note, trail)
    assert trail is not None
    return trail
