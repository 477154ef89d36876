"""Decide which fixes are safe. One is, if its fault is proven and it suits every run that reaches its place."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from tfmigrate.analysis.domain.certainty import Certainty
from tfmigrate.engine.records import Reach, Unit, claim, short_key
from tfmigrate.fixes.fix import ANY_SETTING, ANY_VALUE, SAME_FAULT, Fix, Need
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.registry import all_rules
from tfmigrate.source.layout import Layout

_ASSUMED = {
    Certainty.GUESSED_MODE: "this code runs as a graph",
    Certainty.GUESSED: "the fault is real; the code may work as it is",
    Certainty.OBSERVED: "every run is like the traced one",
}
_ON_KERAS3 = "this code was written for Keras 2, though its project uses what only Keras 3 has"
_DEFINITIONS = msgspec.msgpack.Decoder(dict[str, msgspec.Raw])
_STATEMENTS = msgspec.msgpack.Decoder(dict[int, set[int]])


class Judge:
    def __init__(self, units: Mapping[str, Unit], layout: Layout, unread: Collection[str], native: Collection[str]):
        """`unread` are the files that could not be analysed, and `native` those that cannot have run on Keras 2."""
        self._reaches = [unit.reach for unit in units.values()]
        self._reaching: dict[str, list[Reach]] = {}
        self._unread_files = layout.with_imported(unread)
        self._native = native
        self._definitions: dict[str, list[tuple[Reach, dict[str, msgspec.Raw]]]] = {}
        self._visitors: dict[tuple[str, str], list[tuple[set[tuple[int, int]], int, set[int]]]] = {}

    def decide(self, findings: Sequence[Finding]) -> list[Finding]:
        paths = {it.site.path for it in findings if it.fix}
        self._reaching = {path: [] for path in paths}
        for reach in self._reaches if paths else ():
            for path in reach.statements.keys() & paths:
                self._reaching[path].append(reach)
        proven = {(it.code, it.link) for it in findings if it.link and it.is_error and it.certainty is Certainty.PROVEN}
        judged = [
            replace(it, fix=self._judged(it, it.fix, (it.code, it.link) in proven)) if it.fix else it for it in findings
        ]
        # Linked fixes are made together, so none is safer than the least safe.
        unsafe = {(it.code, it.link): it.fix for it in reversed(judged) if it.link and it.fix and it.fix.is_unsafe}
        return [
            replace(it, fix=replace(it.fix, is_unsafe=True, caveat=other.caveat))
            if it.fix and not it.fix.is_unsafe and (other := unsafe.get((it.code, it.link or "")))
            else it
            for it in judged
        ]

    def _judged(self, finding: Finding, fix: Fix, is_linked_to_error: bool) -> Fix:
        assumption = self._assumption(finding, fix, Certainty.PROVEN if is_linked_to_error else finding.certainty)
        if not assumption:
            return fix
        if fix.otherwise and not (other := self._judged(finding, fix.otherwise, is_linked_to_error)).is_unsafe:
            return other
        said = fix.caveat and fix.caveat[0].upper() + fix.caveat[1:].removesuffix(".") + ". "
        return replace(fix, is_unsafe=True, caveat=f"{said or ''}It assumes that {assumption}.")

    def _assumption(self, finding: Finding, fix: Fix, certainty: Certainty) -> str:
        """What is not known to hold, of all that the fix needs."""
        if finding.path in self._native:
            if all_rules()[finding.code].is_keras3_only and (finding.is_silent or not finding.is_error):
                return _ON_KERAS3
            certainty = min(certainty, Certainty.GUESSED) if finding.may_work else certainty
        if certainty is Certainty.GUESSED_MODE or (certainty < Certainty.PROVEN and fix.needs != ANY_VALUE):
            return _ASSUMED[certainty]
        if changed := sorted(fix.freezes & self._assigned):
            return (
                f"{'no setting of a layer' if changed[0] == ANY_SETTING else f'no .{changed[0]}'} changes between calls"
            )
        return "" if fix.needs == ANY_VALUE or self._is_met(finding, fix.needs) else fix.needs.assumption

    def _is_met(self, finding: Finding, need: Need) -> bool:
        site = finding.site
        claims = [claim(finding.code, site, it) for it in (need, SAME_FAULT)]
        definition, offset = site.statement
        return all(
            any((it, entry) in met for it in claims)
            for met, entry, statements in self._visitors_of(site.path, definition)
            if offset in statements
        )

    def _visitors_of(self, path: str, definition: str) -> list[tuple[set[tuple[int, int]], int, set[int]]]:
        """Each entry that may really run code of the definition: its unit's claims, its key, and the statements."""
        if path not in self._definitions:
            self._definitions[path] = [(it, _DEFINITIONS.decode(it.statements[path])) for it in self._reaching[path]]
        if (path, definition) not in self._visitors:
            self._visitors[path, definition] = [
                (reach.met, entry, statements)
                for reach, definitions in self._definitions[path]
                if definition in definitions
                for entry, statements in _STATEMENTS.decode(definitions[definition]).items()
                if not entry or entry not in self._called or not self._unread.isdisjoint(reach.entries[entry])
            ]
        return self._visitors[path, definition]

    @cached_property
    def _called(self) -> set[int]:
        return set[int]().union(*[it.called for it in self._reaches])

    @cached_property
    def _unread(self) -> set[int]:
        return set(map(short_key, self._unread_files)).union(*[it.unread for it in self._reaches])

    @cached_property
    def _assigned(self) -> set[str]:
        return {name for reach in self._reaches for name in reach.assigned}
