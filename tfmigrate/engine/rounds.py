"""Fix in rounds until nothing is left: a fix may uncover a fault, or have to wait for one that it overlaps."""

from __future__ import annotations

import dataclasses
import os
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tfmigrate.analysis.domain.naming import SUPPORT_MAKER
from tfmigrate.base.errors import Problem, SourceError
from tfmigrate.base.recursion import deeply
from tfmigrate.engine import workers
from tfmigrate.engine.diagnostics import Report
from tfmigrate.engine.workspace import Workspace
from tfmigrate.fixes import inline
from tfmigrate.fixes.copies import EDITED, Copies
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.homes import Homes
from tfmigrate.fixes.rewrite import Rewrite
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.results import Diagnostic, FixResult
from tfmigrate.source.file import FileChange, SourceFile

MOST_ROUNDS = 25


def fix_until_done(workspace: Workspace, copies: Copies, shown: Collection[str] | None = None) -> FixResult:
    """The support code that the fixes need is noted in `copies`, which several workspaces may share.

    With `shown`, only the findings in those files are fixed, with any that belong with them.
    """
    fixer = _Fixer(workspace, copies)
    if shown is None:
        fixer.renew_support()
    reports = workspace.check(shown)
    native = workspace.verdict.native
    for _ in range(MOST_ROUNDS):
        if not fixer.round(reports if shown is None else _with_linked(reports, lambda it: it.path in shown)):
            break
        reports = workspace.check(shown, native)
    else:
        for group in fixer.choose(reports):
            fixer.refused[group[0].finding.path] = f"fixes were still left after {MOST_ROUNDS} rounds"

    checked = workspace.result(reports)
    problems = checked.problems + [Problem(Path(path), reason) for path, reason in sorted(fixer.refused.items())]
    notices = checked.notices + fixer.notices
    return FixResult(checked.diagnostics, checked.files, problems, notices, fixer.fixed, fixer.changes(), fixer.linked)


def resolve(workspace: Workspace, reports: Sequence[Report], finding: Finding, copies: Copies) -> list[FileChange]:
    """The changes of one finding's fix, safe or not, and of those that belong with it. The workspace stays as it is."""
    fixer = _Fixer(workspace.branch(), copies, allows_unsafe=True)
    if not fixer.round(_with_linked(reports, lambda it: it is finding)):
        raise SourceError(next(iter(fixer.refused.values()), "the fix has no edits"))
    return fixer.changes()


def _with_linked(reports: Sequence[Report], is_wanted: Callable[[Finding], bool]) -> list[Report]:
    links = {(it.code, it.link) for it, _ in reports if it.link and is_wanted(it)}
    return [it for it in reports if is_wanted(it.finding) or (it.finding.code, it.finding.link) in links]


class _Fixer:
    def __init__(self, workspace: Workspace, copies: Copies, allows_unsafe: bool = False) -> None:
        self.workspace, self.copies, files = workspace, copies, workspace.files
        self.allows_unsafe = allows_unsafe or workspace.request.unsafe_fixes
        self.originals = dict(files.sources)
        self.notices: list[Problem] = []
        self.fixed: list[Diagnostic] = []
        self.linked: list[frozenset[Path]] = []
        self.refused: dict[str, str] = {}
        """Files that take no further fixes, and why."""
        users = {
            path for path, it in files.sources.items() if files.surveys[path].mentions_tensorflow and not it.is_notebook
        }
        self.homes = Homes(files.layout, users, set(map(os.path.dirname, files.support_modules)))
        """As the files were found, so that every round agrees."""

    def changes(self) -> list[FileChange]:
        sources = sorted(self.workspace.files.sources.items())
        return [FileChange(self.originals[path], it) for path, it in sources if it.data != self.originals[path].data]

    def renew_support(self) -> None:
        """Bring the support code among the targets up to date, whether or not there is anything to fix."""
        workspace, files = self.workspace, self.workspace.files
        for path in workspace.targets.intersection(files.support_modules):
            self.copies.keep(Path(path))
        for path in sorted(workspace.targets & files.sources.keys()):
            if SUPPORT_MAKER in files.sources[path].code:
                module = deeply(partial(workspace.library.module, path))
                cells = list(inline.cells_of(module)) if module else []
                if any(cell.copy.is_edited for cell in cells):
                    self.notices.append(Problem(Path(path), EDITED))
                if any(cell.copy.renewed() != cell.copy.code for cell in cells):
                    self._commit([source for source, _ in deeply(partial(self._rewrite, {path: set()}))])

    def round(self, reports: Sequence[Report]) -> bool:
        """Apply all fixes that fit together, and return whether there were any."""
        # A move to tf_keras comes first, since it changes what the other fixes have to do.
        moves = [it for it in reports if it.finding.fix and it.finding.fix.move]
        while groups := self.choose(moves) or self.choose(reports):
            fixes = [report.finding.fix for group in groups for report in group if report.finding.fix]
            by_path: defaultdict[str, set[Edit]] = defaultdict(set)
            for edit in (edit for fix in fixes for edit in fix.edits):
                by_path[edit.path].add(edit)
            rewritten = deeply(partial(self._rewrite, by_path))
            if len(rewritten) == len(by_path) and self._commit([source for source, _ in rewritten]):
                self._record(groups, rewritten)
                return True
        return False

    def choose(self, reports: Sequence[Report]) -> list[list[Report]]:
        """Groups of fixes, each to be made whole, of which no two overlap."""
        groups: defaultdict[object, list[Report]] = defaultdict(list)
        for report in reports:
            groups[(report.finding.code, report.finding.link) if report.finding.link else id(report)].append(report)
        taken: defaultdict[str, list[Edit]] = defaultdict(list)
        chosen = []
        for group in map(self._approved, groups.values()):
            fixes = [report.finding.fix for report in group]
            if all(fix and (self.allows_unsafe or not fix.is_unsafe) for fix in fixes):
                edits = {edit for fix in fixes if fix for edit in fix.edits}
                if edits and not any(edit.path in self.refused or _collides(edit, taken[edit.path]) for edit in edits):
                    chosen.append(group)
                    for edit in edits:
                        insort(taken[edit.path], edit)
        return chosen

    def _approved(self, group: list[Report]) -> list[Report]:
        approves = self.workspace.request.approves
        if approves is None or approves([report.diagnostic for report in group]):
            return group
        finding, diagnostic = group[0]
        if len(group) > 1 or not (other := finding.fix and finding.fix.alternative):
            return []
        told = dataclasses.replace(diagnostic, advice=other.title, caveat=other.caveat)
        return self._approved([Report(replace(finding, fix=other), told)])

    def _rewrite(self, by_path: dict[str, set[Edit]]) -> list[tuple[SourceFile, Rewrite]]:
        library, rewritten = self.workspace.library, []
        for path, edits in by_path.items():
            module = library.module(path)
            assert module is not None
            rewrite = Rewrite(self.workspace.files.sources[path], module, library, self.homes, self.copies)
            try:
                rewritten.append((rewrite.apply(list(edits)), rewrite))
            except (SourceError, OSError) as error:
                self.refused[path] = f"cannot be fixed: {error}"
            except Exception as error:
                self.refused[path] = f"internal error: fixing failed on this file ({workers.describe(error)})"
        return rewritten

    def _commit(self, sources: Sequence[SourceFile]) -> bool:
        errors = self.workspace.edit(sources)
        self.refused.update(
            {
                path: f"internal error: a fix was dropped, as it would not parse ({error})"
                for path, error in errors.items()
            }
        )
        return not errors

    def _record(self, groups: list[list[Report]], rewritten: list[tuple[SourceFile, Rewrite]]) -> None:
        for group in groups:
            self.fixed.extend(report.diagnostic for report in group)
            paths = frozenset(
                Path(edit.path) for report in group if report.finding.fix for edit in report.finding.fix.edits
            )
            if len(paths) > 1:
                self.linked.append(paths)
        for _, rewrite in rewritten:
            for path, pieces in rewrite.imported.items():
                self.copies.keep(path, pieces)


def _collides(edit: Edit, taken: list[Edit]) -> bool:
    index = bisect_left(taken, edit)
    return any(map(edit.collides_with, taken[max(index - 1, 0) : index + 1]))
