"""Keep a workspace for each project with an open file, in step with the editor. It is for one thread."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from pygls.workspace import PositionCodec

from tfmigrate.api.run import Run
from tfmigrate.base.errors import UsageError
from tfmigrate.base.text import relative
from tfmigrate.config.settings import Options
from tfmigrate.engine.diagnostics import Report
from tfmigrate.engine.merging import involved_in
from tfmigrate.engine.workspace import Workspace
from tfmigrate.server.documents import Buffer, Document, View
from tfmigrate.source.file import SourceFile
from tfmigrate.source.roots import INSTALLED_PACKAGES, project_root, top_level_package


class Project:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.shown: set[str] = set()
        """Its open files."""
        self.reports: list[Report] | None = None
        """None after a change."""

    def check(self) -> list[Report]:
        if self.reports is None:
            self.reports = self.workspace.check(self.shown) if self.shown else []
        return self.reports


class Session:
    def __init__(self, codec: PositionCodec, warn: Callable[[str], None], progress: Callable[[str, int, int], None]):
        self.codec, self._warn, self._progress = codec, warn, progress
        self.contents: dict[Path, bytes] = {}
        self._documents: dict[Path, Document] = {}
        self._good: dict[str, str] = {}
        """Each buffer's last text that parsed."""
        self._projects: dict[tuple[Path, Path], Project] = {}
        self._reload_with: Options | None = None
        """A reload waits until it is needed, since editors open many files at once."""
        self._warned: set[str] = set()

    def follow(self, documents: Sequence[Document], options: Options, reloads: bool) -> None:
        """With `reloads`, settings and files on disk are read again too."""
        seen = {buffer for it in self._documents.values() for buffer in it.buffers}
        self._good = {
            buffer.uri: self._good_text(it, buffer, buffer in seen) for it in documents for buffer in it.buffers
        }
        known, self._documents = self._documents, {it.path: it for it in documents}
        before, self.contents = (
            self.contents,
            {it.path: self.contents[it.path] if it == known.get(it.path) else it.data(self._good) for it in documents},
        )
        if reloads or self._reload_with or before.keys() != self.contents.keys():
            self._reload_with = options
            return
        for path, data in self.contents.items():
            for project in self._projects.values() if data != before[path] else ():
                if project.workspace.files.has(str(path)):
                    project.workspace.set_file(path, data)
                    project.reports = None

    def _good_text(self, document: Document, buffer: Buffer, is_seen: bool) -> str:
        is_good = buffer.uri not in self._good or (not is_seen and document.parses(buffer))
        return buffer.text if is_good else self._good[buffer.uri]

    def _current_projects(self) -> Collection[Project]:
        if options := self._reload_with:
            self._reload_with = None
            self._reload(options)
        return self._projects.values()

    def _reload(self, options: Options) -> None:
        by_root: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in self._documents:
            if INSTALLED_PACKAGES.isdisjoint(path.parts):  # as after going to a definition in a library
                by_root[project_root(path.parent) or top_level_package(path.parent) or path.parent].append(path)
        for project in self._projects.values():
            project.shown, project.reports = set(), None
        for root, paths in by_root.items():
            try:
                requests = Run(paths, options, self.contents, self._progress).project_requests()
            except UsageError as error:
                self.warn(str(error))
                requests = {
                    home: replace(it.workspace.request, contents=self.contents)
                    for (of, home), it in self._projects.items()
                    if of == root
                }
            for home, request in requests.items():
                if (root, home) in self._projects:
                    self._projects[root, home].workspace.load(request)
                else:
                    self._projects[root, home] = Project(Workspace(request))
                project = self._projects[root, home]
                project.shown = project.workspace.targets.intersection(map(str, paths))

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)

    def cancel(self, at_once: bool = False) -> None:
        """From any thread. A first check goes on unless `at_once`, since its work is needed whatever is typed."""
        for project in list(self._projects.values()):
            if at_once or project.workspace.units:
                project.workspace.cancel()

    def findings(self) -> Iterator[tuple[Project, Report]]:
        """Those in open files, and those elsewhere that an open file has a part in."""
        for project in self._current_projects():
            reports = project.check()
            result = project.workspace.result(reports)
            for it in (*result.problems, *result.notices) if project.shown else ():
                if str(it.path) in project.shown or it.message.startswith("internal error"):
                    self.warn(f"{relative(it.path)}: {it.message}")
            for report in reports:
                if not project.shown.isdisjoint(involved_in(report.finding)):
                    yield project, report

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for it in self._documents.values() for buffer in it.buffers]

    def view(self, source: SourceFile) -> View:
        return View(source, self._documents.get(source.path), self._good, self.codec)

    def at(self, uri: str) -> tuple[Project, View] | None:
        """The checked project of a buffer, unless its text is half-typed."""
        path = next((str(it.path) for it in self._documents.values() if uri in (of.uri for of in it.buffers)), None)
        project = next((it for it in self._current_projects() if path in it.shown), None)
        source = project.workspace.files.sources.get(path) if project and path else None
        if project is None or source is None or (view := self.view(source)).is_half_typed(uri):
            return None
        project.check()
        return project, view
