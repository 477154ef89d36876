"""A move to tf_keras is one fix for all the files whose Keras objects may meet."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.base.recursion import deeply
from tfmigrate.base.text import relative
from tfmigrate.engine.diagnostics import Report
from tfmigrate.engine.merging import without_fix
from tfmigrate.engine.records import Survey
from tfmigrate.engine.units import Library
from tfmigrate.fixes import tf_keras
from tfmigrate.fixes.fix import Edit, Move
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.registry import all_rules


class Moves:
    def __init__(
        self, library: Library, surveys: Mapping[str, Survey], targets: Collection[str], native: Collection[str]
    ) -> None:
        self._library, self._surveys, self._targets, self._native = library, surveys, targets, native
        self._groups: dict[str, frozenset[str]] = {}

    def completed(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give each fix that asks for a move its edits."""
        movers: dict[frozenset[str], list[Finding]] = {}
        for finding in findings:
            if finding.fix and finding.fix.move:
                movers.setdefault(self._group_of(finding.path), []).append(finding)
        done = {
            id(it): moved
            for group, own in movers.items()
            for it, moved in zip(own, self._move(group, own), strict=True)
        }
        return [done.get(id(it), it) for it in findings]

    def without_needless(self, reports: list[Report]) -> list[Report]:
        """What only Keras 3 refuses is no fault in code that has to leave it."""
        leaving = {path for it, _ in reports if it.fix and it.fix.move for path in self._group_of(it.path)}
        return [
            report
            for report in reports
            if report.finding.path not in leaving
            or not (rule := all_rules()[report.finding.code]).is_keras3_only
            or rule.on_tf_keras
        ]

    def _move(self, group: frozenset[str], findings: list[Finding]) -> list[Finding]:
        if native := sorted(group.intersection(self._native)):
            return [
                without_fix(it, f"{relative(Path(native[0]))} is among code that only Keras 3 can run")
                for it in findings
            ]
        if not self._library.to_tf_keras and not self._is_mostly_concerned(group, findings):
            reason = "most of the code that would move does not need it; --target tf-keras moves it all"
            return [without_fix(it, reason) for it in findings]
        setters = {it.path for it in findings if it.fix and it.fix.move is Move.VARIABLE}
        changes = tuple(deeply(partial(self._edits, group, setters)))
        if not changes or any(edit.path not in self._targets for edit in changes):
            return [without_fix(it, "it also needs an edit in a file that was not given") for it in findings]
        is_unsafe = not self._library.to_tf_keras
        return [replace(it, fix=it.fix and replace(it.fix, edits=changes, is_unsafe=is_unsafe)) for it in findings]

    def _is_mostly_concerned(self, group: frozenset[str], findings: list[Finding]) -> bool:
        """Whether the programs that are held back take up most of the group. A package's spare function holds none."""
        layout = self._library.layout
        moves = {(it.path, it.fix.move) for it in findings if it.fix}
        held = [path for path, move in moves if move > Move.IF_PROGRAM or not layout.top_package(path)]
        return 2 * len(group & layout.with_imported(layout.with_importers(held))) >= len(group)

    def _edits(self, group: frozenset[str], setters: set[str]) -> list[Edit]:
        layout = self._library.layout
        if setters:  # whatever may run first
            packages = {os.path.join(it, "__init__.py") for it in map(layout.top_package, group) if it}
            setters = setters | {it for it in group if it in packages or not layout.importers_of(it)}
        changes: list[Edit] = []
        for module in filter(None, map(self._library.module, sorted(group))):
            changes += tf_keras.set_variable(module) if module.path in setters else ()
            changes += tf_keras.move(module, bool(setters) or module.on_keras2)
        return changes

    @cached_property
    def _keras_users(self) -> frozenset[str]:
        direct = (it for it in self._library.entries if self._surveys[it].mentions_keras)
        return self._library.layout.with_importers(direct)

    def _group_of(self, path: str) -> frozenset[str]:
        """The files that imports connect with this one, through files that use Keras or import one that does."""
        if path not in self._groups:
            layout = self._library.layout
            # The support code serves one Keras, so the files that share it go together.
            wrapping = self._library.wrapper_users
            supported = {it for it in wrapping if any(map(is_support_module, layout.imports[it]))}
            group, grown = frozenset[str](), frozenset([path])
            while grown != group:
                group = grown
                grown = layout.with_importers(group | (layout.with_imported(group) & self._keras_users))
                grown |= supported if grown & supported else set()
            self._groups.update(dict.fromkeys(group, group))
        return self._groups[path]
