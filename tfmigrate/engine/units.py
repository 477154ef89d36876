"""Analyse one root module and run the rules on it. This is what a worker does."""

from __future__ import annotations

import os
import pickle
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.analysis.domain.state import SUPPORT_LOCATION, Module, Run, Watch
from tfmigrate.analysis.domain.values import Deferred, Trail
from tfmigrate.engine import workers
from tfmigrate.engine.cache import Cache
from tfmigrate.engine.files import encode_tree
from tfmigrate.engine.merging import involved_in
from tfmigrate.engine.native import keras3_use
from tfmigrate.engine.reach import reach_of
from tfmigrate.engine.reads import Fingerprints
from tfmigrate.engine.recordings import with_observed
from tfmigrate.engine.records import Read, Unit, digest, short_key
from tfmigrate.fixes.bundle import bundle, has_piece
from tfmigrate.fixes.tf_keras import is_on_tf_keras
from tfmigrate.knowledge.releases import Version
from tfmigrate.lint.findings import Companion, Finding, Step, steps
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import Rule, all_rules
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes

_MOST_LOADED = 200

Keys = Mapping[str, tuple[Step, ...]]


class Entry(Struct, dict=True):
    """A file, with all that its analysis depends on."""

    code: str
    digest: bytes
    on_keras2: bool
    assumes_keras_tensors: bool
    recording: Recording

    @cached_property
    def stamp(self) -> bytes:
        """A digest of the content and the settings."""
        settings = self.on_keras2, self.assumes_keras_tensors, self.recording and self.recording.listed()
        return digest(self.digest, repr(settings).encode()) if any(settings) else self.digest


class Loaded(dict[str, Fingerprints]):
    """The modules that a process has decoded. Another process decodes its own."""

    def keep_recent(self, used: Iterable[str]) -> None:
        for path in self.keys() & used:
            self[path] = self.pop(path)
        for path in list(self)[:-_MOST_LOADED]:
            vars(self.pop(path).module).pop("deferred", None)  # a cycle, and the collector passes over old objects

    def __reduce__(self) -> tuple[type[Loaded], tuple[()]]:
        return Loaded, ()


class Library(Struct, dict=True):
    """One version of the project, as the analysis sees it."""

    layout: Layout
    entries: Mapping[str, Entry]
    wrapper_users: Collection[str]
    trees: Mapping[str, bytes | None]
    """The compact forms at hand; None for a file that does not parse."""
    loaded: Loaded
    cache: Cache
    keras_release: Version
    keras_ops: bool
    to_tf_keras: bool
    known_keys: Mapping[str, Keys] = {}
    """By group of files."""
    _read: dict[str, Module | None] = {}
    _module_names: set[str] = set()
    _imports_wrapper: bool | None = None

    @cached_property
    def context(self) -> bytes:
        return digest(repr((self.keras_release, self.keras_ops, self.to_tf_keras)).encode())

    def has(self, location: str) -> bool:
        self._module_names.add(location.rpartition(os.sep)[2])
        return self.layout.has(location)

    def locate(self, importer: str, dotted: str) -> str | None:
        self._module_names.update(dotted.split("."))
        return self.layout.locate(importer, dotted)

    def locate_support(self, piece: str) -> str | None:
        return SUPPORT_LOCATION + piece if has_piece(piece) else None

    def imports_wrapper(self, path: str) -> bool:
        """Whether the root holds the wrapper layer or imports support code, if only through other files."""
        self._imports_wrapper = path in self.wrapper_users
        return self._imports_wrapper

    def module_at(self, location: str) -> Module | None:
        if location.startswith(SUPPORT_LOCATION):
            return _support_module(location)
        path = self.has(location) and self.layout.files.get(location)
        return self.module(path) if path else None

    def module(self, path: str) -> Module | None:
        if path not in self._read:
            found = self._load(path)
            self._read[path] = found.module if found else None
            if found:
                found.module.index.asked.clear()
        return self._read[path]

    def _load(self, path: str) -> Fingerprints | None:
        entry = self.entries[path]
        if path not in self.loaded or self.loaded[path].stamp != entry.stamp:
            trees = self.trees
            data = trees[path] if path in trees else self.cache.read_tree(path, entry.digest) or encode_tree(entry.code)
            if data is None or isinstance(data, str):
                return None
            tree = msgspec.msgpack.decode(data, type=nodes.Tree)
            module = Module(path, entry.code, tree, entry.on_keras2, entry.assumes_keras_tensors, entry.recording)
            self.loaded[path] = Fingerprints(module, entry.stamp)
        return self.loaded[path]

    def edited_since(self, other: Library | None) -> set[str] | None:
        """None if more has changed than the text of some files."""
        if not other or (other.layout, other.context, other.wrapper_users) != (
            self.layout,
            self.context,
            self.wrapper_users,
        ):
            return None
        return {path for path, entry in self.entries.items() if entry is not other.entries[path]}

    def outdated_reads(self, unit: Unit) -> list[str]:
        """The files that were edited or removed since the analysis was last known to hold."""
        entries = self.entries
        return [path for path, read in unit.read.items() if path not in entries or entries[path].stamp != read.stamp]

    def still_holds(self, path: str, unit: Unit, outdated: Sequence[str]) -> bool:
        if unit.meaning != self.layout.meaning_of(unit.module_names):
            return False
        if unit.imports_wrapper not in (None, path in self.wrapper_users):
            return False
        return all(
            unit.read[it].fingerprint
            and it in self.entries
            and (found := self._load(it))
            and found.agrees_with(unit.read[it])
            for it in outdated
        )

    def run(self, path: str, watch: Watch | None = None, uses_recordings: bool = False) -> Run:
        from tfmigrate.analysis.driver.entries import analyse

        root, known = self.module(path), self.known_keys.get(self.layout.group_of(path), {})
        assert root is not None
        return analyse(
            self, root, {key: _as_trail(evidence) for key, evidence in known.items()}, watch, uses_recordings
        )

    def analyse(self, path: str) -> Unit:
        self._read, self._module_names, self._imports_wrapper, crashes = {}, set(), None, list[str]()
        run, known = self.run(path), self.known_keys.get(self.layout.group_of(path), {})
        found = self._checked(run, crashes)
        reach = reach_of(run, [item for item in found if type(item) is Finding])
        if any(self.entries[it].recording for it in self._read):
            found = with_observed(found, self._checked(self.run(path, uses_recordings=True), crashes))
        findings = list(dict.fromkeys(replace(item, occasion=None) for item in found if type(item) is Finding))
        companions = list(dict.fromkeys(item for item in found if type(item) is Companion))
        published = {key: tuple(steps(trail)) for key, trail in run.published_keys.items()}
        unit = Unit(
            self.context,
            self._reads(run, pickle.dumps((findings, companions, published))),
            frozenset(self._module_names),
            self.layout.meaning_of(self._module_names),
            self._imports_wrapper,
            frozenset(run.asked_keys),
            {key: known[key] for key in run.asked_keys if key in known},
            published,
            findings,
            frozenset(path for it in findings for path in involved_in(it)),
            companions,
            list(map(short_key, run.settled)),
            list(map(short_key, run.given_keras_tensors)),
            reach,
            keras3_use(run.root.index),
            run.probes_version,
            list(dict.fromkeys((place[0], reason) for place, reason in run.notices.items())),
            crashes,
        )
        run.release()
        self.loaded.keep_recent(self._read)
        self._read = {}
        return unit

    def _reads(self, run: Run, outcome: bytes) -> dict[str, Read]:
        """A file that the outcome names anywhere is one that it may hold offsets of."""
        reads = {}
        for path, module in self._read.items():
            if module is None:
                reads[path] = Read(self.entries[path].stamp)
                continue
            variables = run.scopes[path].store if path in run.scopes else {}
            assigned = [str(name) for name, value in variables.items() if type(value) is not Deferred]
            is_pinned = path.encode(errors="surrogatepass") in outcome
            reads[path] = self.loaded[path].read(module.index.asked.union(assigned), is_pinned)
            module.index.forget_nodes()
        return reads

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
