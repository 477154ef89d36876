"""One run, from paths and options to the engine's results and files on disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.base.errors import Problem, SourceError, UsageError
from tfmigrate.base.text import relative
from tfmigrate.config import keras_version
from tfmigrate.config.baseline import Baseline
from tfmigrate.config.discovery import Discovery
from tfmigrate.config.settings import Configuration, Options, Settings
from tfmigrate.config.suppression import unsuppressed
from tfmigrate.engine.options import Request
from tfmigrate.engine.workspace import Workspace
from tfmigrate.lint.results import CheckResult, Diagnostic, FixResult
from tfmigrate.source.file import is_notebook, read
from tfmigrate.source.roots import project_root

if TYPE_CHECKING:
    from tfmigrate.engine.inference import Inferred

StrPath = str | os.PathLike[str]


class Run:
    """The files under each `[tool.tfmigrate]` go to the engine together, with their own settings."""

    def __init__(
        self,
        paths: Iterable[StrPath],
        options: Options,
        contents: Mapping[Path, bytes] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self._options = options
        self._contents = {resolved(path): data for path, data in (contents or {}).items()}
        self._progress = progress
        self._problems: list[Problem] = []
        self._baselined: dict[Settings, int] = {}
        self.recordings = self._read_trace()
        self.approves: Callable[[list[Diagnostic]], bool] | None = None
        existing = self._existing(paths)
        self.configuration = Configuration(options, _default_root(existing))
        self._discovery = Discovery(self.configuration)
        targets, unlisted = self._discovery.targets(existing)
        self._problems += [*unlisted, *self._skipped_cells(targets)]
        # A folder's settings count even when it is empty: its baseline may have entries to drop.
        self._targets: dict[Settings, list[Path]] = {
            self.configuration.settings_for(path): [] for path in existing if os.path.isdir(path)
        }
        for target in targets:
            self._targets.setdefault(self.configuration.settings_for(target.parent), []).append(target)

    @property
    def baselined(self) -> int:
        """How many findings a baseline kept out of the latest result."""
        return sum(self._baselined.values())

    def check(self) -> CheckResult:
        return self._check(self._requests(use_baseline=not self._options.no_baseline))

    def project_requests(self) -> dict[Path, Request]:
        """For an editor, whose fixes may reach any file with the same settings. By the folder of those settings."""
        found = {}
        for request in self._requests(use_baseline=not self._options.no_baseline):
            settings = self.configuration.settings_for(request.targets[0].parent)
            own = [it for it in request.context if self.configuration.settings_for(it.parent) is settings]
            found[settings.root] = msgspec.structs.replace(request, targets=[*request.targets, *own])
        return found

    def infer(self) -> tuple[list[Inferred], list[Problem]]:
        from tfmigrate.engine.inference import infer

        requests = self._requests(use_baseline=False)
        inferred, problems = infer(Workspace(requests[0])) if requests else ([], [])
        return inferred, self._problems + problems

    def fix(self) -> FixResult:
        from tfmigrate.engine.rounds import fix_until_done
        from tfmigrate.fixes.copies import Copies

        # Files with different settings may share a package, and so its support module.
        copies = Copies(self._contents)
        requests = self._requests(use_baseline=not self._options.no_baseline)
        parts = [fix_until_done(Workspace(request), copies) for request in requests]
        merged = self._merged(parts)
        return FixResult(
            **vars(replace(merged, notices=merged.notices + copies.edited())),
            fixed=[diagnostic for part in parts for diagnostic in part.fixed],
            changes=[*copies.changes(), *(change for part in parts for change in part.changes)],
            linked=[paths for part in parts for paths in part.linked],
        )

    def fix_and_write(self) -> FixResult:
        """The result holds only the changes that were made. Files given as `contents` are the caller's to write."""
        from tfmigrate.source.write import write_changes

        planned = self.fix()
        given = [change for change in planned.changes if change.after.path in self._contents]
        on_disk = [change for change in planned.changes if change.after.path not in self._contents]
        written, problems = write_changes(on_disk, planned.linked)
        if not problems:
            return planned
        unwritten = {problem.path for problem in problems} | {change.after.path for change in given}
        return replace(
            planned,
            diagnostics=self.check().diagnostics,
            problems=planned.problems + problems,
            fixed=[diagnostic for diagnostic in planned.fixed if diagnostic.path not in unwritten],
            changes=written,
        )

    def write_baselines(self) -> tuple[CheckResult, list[Path]]:
        """Accept every current finding. Returns them, and the baseline files."""
        baselines = {settings.baseline: Baseline(settings.baseline) for settings in self._targets}
        result = self._check(self._requests(use_baseline=False))
        failed = {problem.path for problem in result.problems}
        reported = {diagnostic.path for diagnostic in result.diagnostics}
        for settings, targets in self._targets.items():
            # Entries stay for a file that could not be analysed this time.
            checked = set(targets) - (failed - reported)

            def was_checked(code: str, path: Path, settings: Settings = settings, checked: set[Path] = checked) -> bool:
                return path in checked and settings.selects(code, path)

            found = [diagnostic for diagnostic in result.diagnostics if diagnostic.path in checked]
            baselines[settings.baseline].update(found, was_checked)
        for baseline in baselines.values():
            baseline.save()
        return result, list(baselines)

    def _check(self, requests: Sequence[Request]) -> CheckResult:
        self._workspaces = list(map(Workspace, requests))  # kept, since a command ends sooner than they are freed
        return self._merged([it.result(it.check()) for it in self._workspaces])

    def _merged(self, parts: Sequence[CheckResult]) -> CheckResult:
        diagnostics = [diagnostic for part in parts for diagnostic in part.diagnostics]
        return CheckResult(
            diagnostics=sorted(diagnostics, key=lambda found: (found.path, found.span[0], found.code)),
            files=sum(part.files for part in parts),
            problems=[*self._problems, *(problem for part in parts for problem in part.problems)],
            notices=[notice for part in parts for notice in part.notices],
        )

    def _requests(self, use_baseline: bool) -> list[Request]:
        return [
            self._request(settings, targets, use_baseline) for settings, targets in self._targets.items() if targets
        ]

    def _request(self, settings: Settings, targets: list[Path], use_baseline: bool) -> Request:
        if use_baseline and settings.requires_baseline and not os.path.exists(settings.baseline):
            name = relative(settings.baseline)
            raise UsageError(f"the baseline {name} does not exist; `tfmigrate check --write-baseline` creates it")
        baseline = Baseline(settings.baseline) if use_baseline else None

        def keep(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
            wanted = unsuppressed([found for found in diagnostics if settings.selects(found.code, found.path)])
            new = baseline.new_among(wanted) if baseline else wanted
            self._baselined[settings] = len(wanted) - len(new)
            return new

        context = self._discovery.context(targets)
        return Request(
            targets=targets,
            context=context,
            contents=self._contents,
            keras_release=settings.keras_version or keras_version.pinned(targets),
            keras_ops=settings.keras_ops,
            to_tf_keras=settings.to_tf_keras,
            unsafe_fixes=settings.unsafe_fixes,
            assume_keras_tensors=frozenset(
                path for glob in settings.assume_keras_tensors for path in (*targets, *context) if glob.covers(path)
            ),
            recordings=self.recordings,
            approves=self.approves,
            cache_dir=settings.cache_dir,
            jobs=self._options.jobs,
            keep=keep,
            progress=self._progress,
        )

    def _existing(self, paths: Iterable[StrPath]) -> list[Path]:
        existing = []
        for path in paths:
            try:
                if resolved(path) not in self._contents:
                    os.stat(path)
            except OSError as error:
                self._problems.append(Problem(Path(os.path.abspath(path)), f"cannot be read: {error.strerror}"))
            else:
                existing.append(resolved(path))
        return existing

    def _skipped_cells(self, targets: Iterable[Path]) -> list[Problem]:
        problems = []
        for path in filter(is_notebook, targets):
            from tfmigrate.source.notebook import load_notebook

            with suppress(SourceError):  # The engine reports a notebook that does not load at all.
                notebook = load_notebook(path, self._contents[path] if path in self._contents else read(path))
                problems += [Problem(path, message) for message in notebook.skipped]
        return problems

    def _read_trace(self) -> Mapping[Path, Recording]:
        if not self._options.trace:
            return {}
        from tfmigrate.config.trace_file import TraceError, read_trace

        try:
            traced, stale = read_trace(resolved(self._options.trace))
        except TraceError as error:
            raise UsageError(str(error)) from error
        self._problems += stale
        return traced


def resolved(path: StrPath) -> Path:
    return Path(os.path.realpath(path))


def _default_root(paths: Sequence[Path]) -> Path:
    """Where the cache and the baseline lie when no `[tool.tfmigrate]` says."""
    here = Path.cwd()
    root = project_root(here)
    if root and all(path.is_relative_to(root) for path in paths):
        return root
    roots = {project_root(path if os.path.isdir(path) else path.parent) for path in paths}
    return (roots.pop() if len(roots) == 1 else None) or here
