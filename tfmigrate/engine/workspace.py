"""A project that is checked again and again, by a command, its fix rounds or an editor. Only what changed is redone."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.base.errors import Problem
from tfmigrate.base.recursion import deeply
from tfmigrate.engine import merging, workers
from tfmigrate.engine.cache import Cache
from tfmigrate.engine.diagnostics import Report, diagnose
from tfmigrate.engine.files import Files
from tfmigrate.engine.moving import Moves
from tfmigrate.engine.native import native_files
from tfmigrate.engine.old_files import with_files_on_disk
from tfmigrate.engine.options import Request
from tfmigrate.engine.outcomes import Outcomes
from tfmigrate.engine.recordings import carried
from tfmigrate.engine.records import Index, Unit, Verdict, digest
from tfmigrate.engine.safety import Judge
from tfmigrate.engine.units import Entry, Library, Loaded
from tfmigrate.lint.findings import Step
from tfmigrate.lint.registry import all_rules
from tfmigrate.lint.results import CheckResult
from tfmigrate.source.file import SourceFile
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import quick_libcst

R = TypeVar("R")

_MOST_KEY_ROUNDS = 2  # A key is published only for a proven tensor, and a published key gives only likely ones.
_NOT_RECORDED = Recording()


class Cancelled(Exception):
    """A check was stopped. What it had finished is kept for the next."""


class Workspace:
    """For one thread at a time, except for `cancel`. It writes nothing but the cache."""

    def __init__(self, request: Request) -> None:
        self._cache = Cache(request.cache_dir)
        index = self._cache.read_index()
        self.files, self._outcomes = Files(self._cache, index.surveys), Outcomes(self._cache, index.units)
        self.units: dict[str, Unit] = {}
        """Those of the latest check that did not come whole from the cache."""
        self.verdict = Verdict()
        self._loaded, self._entries = Loaded(), dict[str, Entry]()
        self._library: Library | None = None
        self._crashes: dict[str, str] = {}
        self._consulted: Collection[str] = ()
        self._is_cancelled = False
        self.load(request)

    def load(self, request: Request) -> None:
        """Go on with these settings and files, which are all read again."""
        self.request, self.targets = request, {str(path) for path in request.targets}
        self._recordings = {str(path): recording for path, recording in request.recordings.items()}
        paths = {str(path): path for path in (*request.targets, *request.context)}
        for name in {*self.files.sources, *self.files.support_modules}.difference(paths):
            self.files.remove(name)
        for path in paths.values():
            self.files.set(path, request.contents.get(path))
        self._note_change(is_edit=False)

    def set_file(self, path: Path, data: bytes) -> None:
        """Stand in for a file on disk. A new one becomes a target."""
        name, old = str(path), self.files.sources.get(str(path))
        if not self.files.has(name):
            self.targets = self.targets | {name}
        if self.files.set(path, data):
            self._note_change(old)

    def remove_file(self, path: Path) -> None:
        self.targets = self.targets - {str(path)}
        self.files.remove(str(path))
        self._note_change()

    def edit(self, sources: Sequence[SourceFile]) -> dict[str, str]:
        """As `set_file` for each, if they all parse. Otherwise change nothing, and return the errors."""
        olds = [self.files.sources[str(source.path)] for source in sources]
        errors = self.files.edit(sources, self._each)
        if not errors:
            self._note_change(*olds)
        return errors

    def branch(self) -> Workspace:
        """A workspace that starts from this one's state, and whose edits leave this one as it is."""
        other = copy.copy(self)
        other.files, other._outcomes, other._loaded = self.files.copy(), self._outcomes.copy(), Loaded(self._loaded)
        other._recordings, other._is_cancelled = dict(self._recordings), False
        other._note_change()
        return other

    def cancel(self) -> None:
        """Make the check that another thread is in raise Cancelled."""
        self._is_cancelled = True

    def check(self, shown: Collection[str] | None = None, native: frozenset[str] | None = None) -> list[Report]:
        """The findings in the targets; with `shown`, those that involve these files, and any that belong with them.

        Fix rounds pass `native` as the files were found, since a fix may bring in keras.ops.
        """
        self._is_cancelled = False
        inputs = None if shown is not None or self._is_edited or self._recordings else self._inputs()
        self.verdict = (inputs and self._cache.read_verdict(inputs)) or self._decide(shown, native, inputs)
        reports = diagnose(list(with_files_on_disk(self.verdict.findings)), self.files.sources, self.request.keep)
        has_move = any(it.fix and it.fix.move for it, _ in reports)
        return self._moves(self.verdict.native).without_needless(reports) if has_move else reports

    def result(self, reports: Sequence[Report]) -> CheckResult:
        notices = self.verdict.notices | {(str(self.request.cache_dir), fault) for fault in self._cache.faults}
        diagnostics = [report.diagnostic for report in reports]
        return CheckResult(diagnostics, len(self.targets), _listed(self.verdict.problems), _listed(notices))

    def _inputs(self) -> bytes:
        """A digest of all that a verdict depends on. Its advice may name files from the working folder."""
        request, files = self.request, self.files
        settings = request.keras_release, request.keras_ops, request.to_tf_keras, sorted(request.assume_keras_tensors)
        described = settings, os.getcwd(), sorted(self.targets), list(files.sources), files.unreadable
        return digest(ascii(described).encode(), *[files.surveys[path].digest for path in files.sources])

    def _decide(self, shown: Collection[str] | None, native: frozenset[str] | None, inputs: bytes | None) -> Verdict:
        files = self.files
        self._analyse_around(self.targets if shown is None else self.targets.intersection(shown))
        if (files.has_news or self._outcomes.has_news) and not self._is_edited:
            self._save_index()
        native = native_files(self.units, files.layout) if native is None else native
        merged = merging.merge(list(self.units.values()), self.targets, shown)
        findings = [it for it in merged if it.path not in native or not all_rules()[it.code].restores_keras2]
        crashed = files.crashes | self._crashes
        unread = [*filter(files.error_in, files.sources), *crashed]
        judged = Judge(self.units, files.layout, unread, native).decide(findings)
        verdict = Verdict(self._moves(native).completed(judged), native, *self._failures(crashed))
        if inputs and not crashed:
            self._cache.write_verdict(inputs, verdict)
        return verdict

    def _moves(self, native: Collection[str]) -> Moves:
        return Moves(self.library, self.files.surveys, self.targets, native)

    def _analyse_around(self, wanted: set[str]) -> None:
        files = self.files
        layout, surveys = files.layout, files.surveys
        relevant = layout.with_importers(
            path
            for path in files.sources
            if surveys[path].mentions_tensorflow or path in files.unreadable or path in self._recordings
        )
        groups = {layout.group_of(path) for path in wanted & relevant}
        neighbours = [path for path in relevant if layout.group_of(path) in groups]
        near = layout.with_importers([*wanted, *neighbours]) & relevant
        # What a target imports may show that it was written for Keras 3.
        near |= {path for path in layout.with_imported(near) & relevant if surveys[path].may_need_keras3}
        self._analyse(near, wanted)
        # A save path's load may be in any file.
        if near != relevant and any(it.link and it.path in wanted for of in self.units.values() for it in of.findings):
            self._analyse(relevant, wanted)

    def _failures(self, crashed: Mapping[str, str]) -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
        """The problems and the notices."""
        files = self.files
        refused = {path: error for path in files.sources if (error := files.error_in(path))}
        problems = {(path, error) for path, error in refused.items() if path in self.targets}
        notices = {notice for unit in self.units.values() for notice in unit.notices if notice[0] in self.targets}
        notices.update(
            (path, f"left out, so faults that it causes in the checked files are missed: {error}")
            for path, error in refused.items()
            if path in self._consulted and path not in self.targets
        )
        crashes = [*crashed.items(), *((path, crash) for path, unit in self.units.items() for crash in unit.crashes)]
        layout = files.layout
        connected = layout.with_importers(self.targets) | layout.with_imported(self.targets) if crashes else set()
        for path, crash in crashes:
            (problems if path in connected else notices).add((path, f"internal error: {crash}"))
        return problems, notices

    @property
    def library(self) -> Library:
        self._library = self._library or self._new_library()
        return self._library

    def _note_change(self, *olds: SourceFile | None, is_edit: bool = True) -> None:
        self._library, self._crashes = None, {}
        self._is_edited = is_edit  # The cache stays with the files as they were loaded.
        for old in filter(None, olds):
            if (path := str(old.path)) in self._recordings and path in self.files.sources:
                self._recordings[path] = carried(self._recordings[path], old.code, self.files.sources[path].code)

    def _new_library(self) -> Library:
        request, files, surveys = self.request, self.files, self.files.surveys
        on_keras2 = _on_keras2(files.layout, [path for path in files.sources if surveys[path].selects_keras2])
        assumed, known = set(map(str, request.assume_keras_tensors)), self._entries
        self._entries = {}
        for path, source in files.sources.items():
            recording = self._recordings.get(path, _NOT_RECORDED)
            entry = Entry(source.code, surveys[path].digest, path in on_keras2, path in assumed, recording)
            self._entries[path] = known[path] if known.get(path) == entry else entry
        wrapper_users = files.layout.with_importers(path for path in files.sources if surveys[path].has_wrapper)
        target = request.keras_release, request.keras_ops, request.to_tf_keras
        return Library(files.layout, self._entries, wrapper_users, files.trees, self._loaded, self._cache, *target)

    def _analyse(self, roots: Collection[str], wanted: set[str]) -> None:
        files, outcomes, library = self.files, self._outcomes, self.library
        self._consulted = files.layout.with_imported(roots)
        files.parse(self._consulted, wanted & files.sources.keys(), self._each, not self._is_edited)
        groups = {
            path: files.layout.group_of(path)
            for path in sorted(roots)
            if not files.error_in(path) and path not in files.crashes
        }
        deeply(partial(outcomes.drop_outdated, library, list(groups)))
        known: dict[str, dict[str, tuple[Step, ...]]] = {group: {} for group in groups.values()}
        library.known_keys = known
        current: dict[str, Unit] = {}
        for _ in range(_MOST_KEY_ROUNDS):
            current = {path: kept for path in groups if (kept := outcomes.matching(library, path, known[groups[path]]))}
            missing = {
                path: files.sources[path].code for path in groups if path not in current and path not in self._crashes
            }
            for path, unit in self._each("Analysing", library.analyse, missing):
                if isinstance(unit, workers.Crash):
                    self._crashes[path] = f"the analysis failed on this file ({unit.cause})"
                else:
                    current[path] = unit
                    outcomes.add(path, unit)
            news = [
                (groups[path], key, steps)
                for path, unit in sorted(current.items())
                for key, steps in unit.published_keys.items()
                if key not in known[groups[path]]
            ]
            for group, key, steps in news:
                known[group].setdefault(key, steps)
            if not news:
                break
        self.units = dict(sorted(current.items()))

    def _each(
        self, stage: str, job: Callable[[str], R], codes: Mapping[str, str]
    ) -> Iterator[tuple[str, R | workers.Crash]]:
        processes = workers.worth_starting(self.request.jobs, sum(map(len, codes.values())))
        if processes > 1:  # forked workers then need not import these one by one
            if stage == "Parsing":
                quick_libcst.load()
            else:
                import_module("tfmigrate.analysis.driver.entries")
            all_rules()
        for done, outcome in enumerate(workers.for_each(job, sorted(codes), processes), 1):
            if self.request.progress:
                self.request.progress(stage, done, len(codes))
            yield outcome
            if self._is_cancelled:
                self._is_cancelled = False
                raise Cancelled

    def _save_index(self) -> None:
        files = self.files
        present = {it for it in files.surveys if it.isprintable() and (it in files.sources or os.path.exists(it))}
        surveys = {path: survey for path, survey in files.surveys.items() if path in present}
        units = {path: data for path, data in self._outcomes.encoded().items() if path in present}
        self._cache.write_index(Index(surveys, units))
        files.has_news = False


def _listed(messages: Collection[tuple[str, str]]) -> list[Problem]:
    return [Problem(Path(path), text) for path, text in sorted(messages)]


def _on_keras2(layout: Layout, setters: Sequence[str]) -> Collection[str]:
    """The files that run in a process where one of the setters has set TF_USE_LEGACY_KERAS."""
    if not setters:
        return set()
    packages = tuple(os.path.dirname(path) + os.sep for path in setters if path.endswith("__init__.py"))
    return layout.with_imported(
        layout.with_importers([*setters, *(path for path in layout.imports if path.startswith(packages))])
    )
