"""One run over a project: read it, parse what matters, and analyse what the cache does not cover."""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import msgspec

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.base.errors import Problem, SourceError
from tfmigrate.engine import merging, workers
from tfmigrate.engine.cache import Cache
from tfmigrate.engine.diagnostics import Report, diagnose
from tfmigrate.engine.moving import Moves
from tfmigrate.engine.native import KERAS3_ONLY, native_files
from tfmigrate.engine.old_files import with_files_on_disk
from tfmigrate.engine.options import Request
from tfmigrate.engine.recordings import carried
from tfmigrate.engine.records import Index, Survey, Unit, digest
from tfmigrate.engine.safety import Judge
from tfmigrate.engine.units import Entry, Keys, Library, encode_tree
from tfmigrate.fixes.copies import copy_at
from tfmigrate.fixes.homes import Homes
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Finding, Step
from tfmigrate.lint.registry import all_rules
from tfmigrate.lint.results import CheckResult
from tfmigrate.source.file import SourceFile, load, read
from tfmigrate.source.layout import Layout, scan_imports
from tfmigrate.source.scanner import without_prose

R = TypeVar("R")

_SELECTS_KERAS2 = re.compile(r"""TF_USE_LEGACY_KERAS["'][\s)]*(?:\]\s*=|,|:)[\s(]*["'](?:1|[Tt]rue)["']""")
_MOST_KEY_ROUNDS = 2  # A key is published only for a proven tensor, and a published key gives only likely ones.
_MOST_STORED_UNITS = 6
_CODE_WORTH_A_PROCESS = 150_000


def _may_need_numpy1(code: str) -> bool:
    """A file that uses only NumPy is worth reading if it has one of these words, as other than a built-in's name."""
    removals = tables.numpy_removals()
    names = removals.names | removals.methods
    return bool(re.search(rf"\.({'|'.join(names)})\b|\b({'|'.join(names - vars(builtins).keys())})\b", code))


class Project:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.targets = {str(path) for path in request.targets}
        self.sources: dict[str, SourceFile] = {}
        self.support_modules: list[Path] = []
        self._unreadable: dict[str, str] = {}
        self._crashes: dict[str, str] = {}
        self._consulted: set[str] = set()
        self._cache = Cache(request.cache_dir)
        self._index = self._cache.read_index()
        self._recordings = {str(path): recording for path, recording in request.recordings.items()}
        self._edited: set[str] = set()
        self._is_index_stale = False
        self._trees: dict[str, bytes | None] = {}
        self._units: list[tuple[str, Unit]] = []
        self._stored: dict[str, list[Unit]] = {}
        self._renewed: set[str] = set()
        self._native: set[str] | None = None
        for path in dict.fromkeys([*request.targets, *request.context]):
            source = self._load(path)
            if copy_at(source):
                self.support_modules.append(path)
            else:
                self._adopt(source)
        self.library = self._survey()

    def _load(self, path: Path) -> SourceFile:
        data = b""
        try:
            data = self.request.contents[path] if path in self.request.contents else read(path)
            return load(path, data)
        except SourceError as error:
            self._unreadable[str(path)], self._trees[str(path)] = str(error), None
            # What can be made out still shows which files it imports. The NUL sets it apart from any real source.
            return SourceFile(path, data, data.decode(errors="replace").replace("\0", "") + "\n\0")

    def update(self, sources: Sequence[SourceFile]) -> dict[str, str]:
        """Continue with edited files, if they all parse. Otherwise change nothing, and return the errors."""
        codes = {str(source.path): source.code for source in sources}
        parsed = dict(
            self._each(
                "Parsing", partial(_parse_edited, codes, {path: self.sources[path].code for path in codes}), codes
            )
        )
        errors = {
            path: tree if isinstance(tree, str) else "it crashed the parser"
            for path, tree in parsed.items()
            if not isinstance(tree, bytes)
        }
        if not errors:
            self._edited.update(codes)
            for path in codes.keys() & self._recordings.keys():
                self._recordings[path] = carried(self._recordings[path], self.sources[path].code, codes[path])
            for source in sources:
                survey = self._adopt(source)
                survey.is_checked = survey.is_parsed = True
            self._trees.update({path: tree for path, tree in parsed.items() if isinstance(tree, bytes)})
            self.library = self._survey()
        return errors

    def check(self) -> list[Report]:
        layout, surveys = self.library.layout, self._index.surveys
        relevant = layout.with_importers(
            path
            for path in self.sources
            if surveys[path].mentions_tensorflow or path in self._unreadable or path in self._recordings
        )
        groups = {layout.group_of(path) for path in self.targets & relevant}
        neighbours = [path for path in relevant if layout.group_of(path) in groups]
        near = layout.with_importers([*self.targets, *neighbours]) & relevant
        # What a target imports may show that it was written for Keras 3.
        near |= {path for path in layout.with_imported(near) & relevant if surveys[path].may_need_keras3}
        self._analyse(near)
        # A save path's load may be in any file.
        if near != relevant and any(
            it.link and it.path in self.targets for _, unit in self._units for it in unit.findings
        ):
            self._analyse(relevant)
        if self._is_index_stale and not self._edited:
            self._save_index()
        findings = self._judged(dict(self._units))
        moves = Moves(self.library, self.targets, self._native or ())
        return moves.without_needless(diagnose(moves.completed(findings), self.sources, self.request.keep))

    def _judged(self, units: Mapping[str, Unit]) -> list[Finding]:
        layout, surveys = self.library.layout, self._index.surveys
        if self._native is None:  # as the files were found, since a fix may bring in keras.ops
            self._native = native_files(units, layout)
        unread = [path for path in self.sources if surveys[path].error or path in (*self._unreadable, *self._crashes)]
        findings = [
            it
            for it in with_files_on_disk(merging.merge(list(units.values()), self.targets))
            if it.path not in self._native or not all_rules()[it.code].restores_keras2
        ]
        return Judge(units, layout, unread, self._native).decide(findings)

    def result(self, reports: Sequence[Report]) -> CheckResult:
        layout, surveys = self.library.layout, self._index.surveys
        refused = {path: error for path in self.sources if (error := self._unreadable.get(path, surveys[path].error))}
        problems = {(path, error) for path, error in refused.items() if path in self.targets}
        notices = {notice for _, unit in self._units for notice in unit.notices if notice[0] in self.targets}
        notices.update(
            (path, f"left out, so faults that it causes in the checked files are missed: {error}")
            for path, error in refused.items()
            if path in self._consulted and path not in self.targets
        )
        notices.update((str(self.request.cache_dir), fault) for fault in self._cache.faults)
        crashes = [*self._crashes.items(), *((path, crash) for path, unit in self._units for crash in unit.crashes)]
        connected = layout.with_importers(self.targets) | layout.with_imported(self.targets) if crashes else set()
        for path, crash in crashes:
            (problems if path in connected else notices).add((path, f"internal error: {crash}"))
        diagnostics = [report.diagnostic for report in reports]
        return CheckResult(diagnostics, len(self.targets), _listed(problems), _listed(notices))

    def homes(self) -> Homes:
        surveys = self._index.surveys
        users = {
            path
            for path, source in self.sources.items()
            if surveys[path].mentions_tensorflow and not source.is_notebook
        }
        return Homes(self.library.layout, users, {str(path.parent) for path in self.support_modules})

    def _adopt(self, source: SourceFile) -> Survey:
        path, code = str(source.path), source.code
        self.sources[path] = source
        content = digest(code.encode(errors="surrogatepass"))
        survey = self._index.surveys.get(path)
        if survey is None or survey.digest != content:
            code = without_prose(code)
            is_relevant = "tensorflow" in code or "keras" in code or ("numpy" in code and _may_need_numpy1(code))
            may_need_keras3 = "keras" in code and any(name in code for name in KERAS3_ONLY)
            survey = Survey(
                content, scan_imports(code), is_relevant, may_need_keras3, bool(_SELECTS_KERAS2.search(code))
            )
            self._index.surveys[path], self._is_index_stale = survey, True
        return survey

    def _survey(self) -> Library:
        request, surveys = self.request, self._index.surveys
        layout = Layout({path: surveys[path].imports for path in self.sources})
        on_keras2 = _on_keras2(layout, [path for path in self.sources if surveys[path].selects_keras2])
        assumed = set(map(str, request.assume_keras_tensors))
        entries = {}
        for path, source in self.sources.items():
            settings = (path in on_keras2, path in assumed, self._recordings.get(path, Recording()))
            stamp = surveys[path].digest
            if any(settings):
                stamp = digest(stamp + repr((settings[:2], settings[2].listed())).encode())
            entries[path] = Entry(source.code, surveys[path].digest, stamp, *settings)
        target = request.keras_release, request.keras_ops, request.to_tf_keras
        context = digest(ascii((sorted(entries), target)).encode())
        return Library(layout, entries, self._trees, self._cache, *target, context)

    def _analyse(self, roots: set[str]) -> None:
        self._parse(roots)
        library, surveys = self.library, self._index.surveys
        groups = {
            path: library.layout.group_of(path)
            for path in sorted(roots)
            if not surveys[path].error and path not in self._unreadable
        }
        stored = {path: self._valid_units(path) for path in groups}
        known: dict[str, dict[str, tuple[Step, ...]]] = {group: {} for group in groups.values()}
        library.known_keys = known
        current: dict[str, Unit] = {}
        for _ in range(_MOST_KEY_ROUNDS):
            current = {path: kept for path in groups if (kept := _matching(stored[path], known[groups[path]]))}
            missing = {
                path: self.sources[path].code for path in groups if path not in current and path not in self._crashes
            }
            for path, unit in self._each("Analysing", library.analyse, missing):
                if isinstance(unit, workers.Crash):
                    self._crashes[path] = f"the analysis failed on this file ({unit.cause})"
                else:
                    current[path], self._is_index_stale = unit, True
                    self._stored[path] = [*self._stored[path], unit][-_MOST_STORED_UNITS:]
                    self._renewed.add(path)
                    stored[path].append(unit)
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
        self._units = sorted(current.items())

    def _valid_units(self, path: str) -> list[Unit]:
        """Drop the outcomes that an edit has outdated. Those of runs with other settings stay for those runs."""
        context, entries = self.library.context, self.library.entries
        units = self._stored[path] if path in self._stored else self._cache.units_of(self._index, path)
        self._stored[path] = [
            unit
            for unit in units
            if unit.context != context or all(entries[read].stamp == stamp for read, stamp in unit.read.items())
        ]
        return [unit for unit in self._stored[path] if unit.context == context]

    def _parse(self, roots: set[str]) -> None:
        """Parse the roots and what they import, where that is new. Other targets only have their syntax checked."""
        surveys = self._index.surveys
        needed = self._consulted = self.library.layout.with_imported(roots)
        new = {
            path: self.sources[path].code
            for path in (needed | (self.targets & self.sources.keys())) - self._unreadable.keys()
            if not (surveys[path].is_parsed if path in needed else surveys[path].is_checked)
        }
        for path, tree in self._each("Parsing", partial(_parse, new, needed), new):
            survey, self._is_index_stale = surveys[path], True
            if isinstance(tree, workers.Crash):
                self._crashes[path], self._trees[path] = f"parsing failed ({tree.cause})", None
                continue
            survey.is_checked, survey.is_parsed = True, path in needed
            if isinstance(tree, str):
                survey.error, self._trees[path] = tree, None
            elif tree:
                self._trees[path] = tree
                self._cache.write_tree(path, survey.digest, tree)

    def _each(
        self, stage: str, job: Callable[[str], R], codes: Mapping[str, str]
    ) -> Iterator[tuple[str, R | workers.Crash]]:
        processes = max(1, min(self.request.jobs, sum(map(len, codes.values())) // _CODE_WORTH_A_PROCESS + 1))
        if processes > 1:  # forked workers then need not import these one by one
            import_module(
                "tfmigrate.analysis.driver.entries" if stage == "Analysing" else "tfmigrate.syntax.lower_statements"
            )
            all_rules()
        for done, outcome in enumerate(workers.for_each(job, sorted(codes), processes), 1):
            if self.request.progress:
                self.request.progress(stage, done, len(codes))
            yield outcome

    def _save_index(self) -> None:
        index = self._index
        # MessagePack holds no file name that is not UTF-8. Such a file, and what reads it, is analysed in every run.
        for path in self._renewed:
            with suppress(UnicodeEncodeError):
                index.units[path] = msgspec.msgpack.encode(self._stored[path])
        present = {it for it in index.surveys if it.isprintable() and (it in self.sources or os.path.exists(it))}
        surveys = {path: survey for path, survey in index.surveys.items() if path in present}
        self._cache.write_index(Index(surveys, {path: units for path, units in index.units.items() if path in present}))


def _parse(codes: Mapping[str, str], needed: Collection[str], path: str) -> bytes | str | None:
    if path in needed:
        return encode_tree(codes[path])
    from tfmigrate.syntax.parsing import check_syntax

    try:
        check_syntax(codes[path])
    except SourceError as error:
        return str(error)
    return None


def _parse_edited(codes: Mapping[str, str], before: Mapping[str, str], path: str) -> bytes | str:
    from tfmigrate.syntax.parsing import check_edit

    try:
        check_edit(before[path], codes[path])
    except SourceError as error:
        return str(error)
    return encode_tree(codes[path])


def _matching(units: Sequence[Unit], known: Keys) -> Unit | None:
    return next(
        (
            unit
            for unit in units
            if unit.known_keys == {key: steps for key, steps in known.items() if key in unit.asked_keys}
        ),
        None,
    )


def _listed(messages: Collection[tuple[str, str]]) -> list[Problem]:
    return [Problem(Path(path), text) for path, text in sorted(messages)]


def _on_keras2(layout: Layout, setters: Sequence[str]) -> set[str]:
    """The files that run in a process where one of the setters has set TF_USE_LEGACY_KERAS."""
    if not setters:
        return set()
    packages = tuple(os.path.dirname(path) + os.sep for path in setters if path.endswith("__init__.py"))
    return layout.with_imported(
        layout.with_importers([*setters, *(path for path in layout.imports if path.startswith(packages))])
    )
