"""Merge the findings of all units into one per place, each with the fix that is right wherever the line runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import chain

from msgspec.structs import replace

from tfmigrate.engine.records import MOVES, Unit, short_key
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint.findings import Companion, Finding, site_link


def merge(units: Sequence[Unit], targets: Collection[str], shown: Collection[str] | None) -> list[Finding]:
    """The findings in the targets, in order. With `shown`, only those that bear on what is reported there."""
    if shown is not None and all(unit.involved.isdisjoint(shown) for unit in units):
        return []
    candidates = (
        [it for unit in units for it in unit.findings] if shown is None else _bearing_on(units, {*shown, MOVES})
    )
    decided = _decided_functions(units) if any(finding.supposed_for for finding in candidates) else set()
    companions: defaultdict[tuple[str, str | None], set[Companion]] = defaultdict(set)
    for unit in units:
        for companion in unit.companions:
            companions[companion.code, companion.link].add(companion)
    by_place: defaultdict[tuple[str, tuple[int, int], str], list[Finding]] = defaultdict(list)
    for finding in candidates:
        is_overruled = finding.supposed_for and short_key(finding.supposed_for) in decided
        is_overruled = is_overruled or (finding.code, finding.yields_to) in companions
        if not is_overruled and (not finding.awaits_companion or (finding.code, finding.link) in companions):
            by_place[finding.path, finding.span, finding.code].append(finding)

    merged, edits_of = [], cache(partial(_edits_of, targets))
    for (path, span, code), findings in sorted(by_place.items()):
        if path in targets:
            best = _best(findings)
            related = companions.get((code, best.link), set()) | companions.get((code, site_link(path, span)), set())
            merged.append(_completed(best, edits_of(frozenset(related)), targets) if best.fix else best)
    blocked = {(finding.code, finding.link) for finding in merged if finding.link and not finding.fix}
    return [
        without_fix(finding, "an edit that belongs with it cannot be made")
        if (finding.code, finding.link) in blocked
        else finding
        for finding in merged
    ]


def involved_in(finding: Finding) -> list[str]:
    """A move to tf_keras bears on all files, since it makes other findings needless."""
    return [finding.path, *(it.path for it in finding.evidence), *[MOVES] * bool(finding.fix and finding.fix.move)]


def _bearing_on(units: Sequence[Unit], shown: set[str]) -> list[Finding]:
    """Those that involve the files or are linked to one that does, with all others at the same places."""

    def of_units_with(paths: set[str]) -> list[Finding]:
        return [it for unit in units if not unit.involved.isdisjoint(paths) for it in unit.findings]

    def at_places_of(findings: list[Finding]) -> list[Finding]:
        places = {(it.path, it.span, it.code) for it in findings}
        return [it for it in of_units_with({it.path for it in findings}) if (it.path, it.span, it.code) in places]

    own = at_places_of([it for it in of_units_with(shown) if not shown.isdisjoint(involved_in(it))])
    if links := {(it.code, it.link) for it in own if it.link}:
        return at_places_of(
            own + [it for unit in units for it in unit.findings if it.link and (it.code, it.link) in links]
        )
    return own


def _decided_functions(units: Sequence[Unit]) -> set[int]:
    """Functions whose known callers give them no KerasTensor, so that nothing need be supposed about them."""
    settled = set[int]().union(*[unit.settled for unit in units])
    return settled.difference(*(unit.given_keras_tensors for unit in units))


def _best(findings: list[Finding]) -> Finding:
    if len(findings) == 1:
        return findings[0]
    best = min(
        findings,
        key=lambda it: (
            not it.is_error,
            -it.certainty,
            it.site.start,
            len(it.evidence),
            it.evidence,
            it.message,
            it.advice,
        ),
    )
    # What is only supposed does not overrule what is proven.
    fixes = [finding.fix for finding in findings if finding.is_error == best.is_error or not finding.supposed_for]
    if None in fixes:
        return replace(best, fix=None, advice=min(it.advice for it in findings if not it.fix))
    ranked = sorted(
        {fix for fix in fixes if fix},
        key=lambda fix: (-fix.generality, fix.edits, not fix.is_unsafe, fix.caveat or "", repr(fix.needs)),
    )
    rivals = [fix for fix in ranked if fix.generality == ranked[0].generality]
    if len({fix.edits for fix in rivals}) > 1 and not all(fix.adds_up for fix in rivals):
        return without_fix(best, "the line runs in several ways, which need different fixes")
    return replace(best, fix=ranked[0])


def _edits_of(targets: Collection[str], companions: frozenset[Companion]) -> tuple[Edit, ...] | str:
    """Or why they cannot be made."""
    if reasons := sorted(companion.reason for companion in companions if companion.edits is None):
        return reasons[0]
    # Where several ways of running ask for edits at the same places, the first in order serves.
    by_places: dict[object, tuple[Edit, ...]] = {}
    for companion in sorted(companions, key=lambda it: (-it.generality, it.edits)):
        if not companion.is_optional or all(edit.path in targets for edit in companion.edits or ()):
            by_places.setdefault(frozenset(edit.place for edit in companion.edits or ()), companion.edits or ())
    return tuple(chain(*by_places.values()))


def _completed(finding: Finding, added: tuple[Edit, ...] | str, targets: Collection[str]) -> Finding:
    assert finding.fix
    if isinstance(added, str):
        return without_fix(finding, added)
    fix = _with_edits(finding.fix, added)
    if any(edit.path not in targets for edit in fix.edits):
        return without_fix(finding, "it also needs an edit in a file that was not given")
    return replace(finding, fix=fix)


def _with_edits(fix: Fix, added: tuple[Edit, ...]) -> Fix:
    otherwise = fix.otherwise and _with_edits(fix.otherwise, added)
    return replace(fix, edits=tuple(dict.fromkeys(fix.edits + added)), otherwise=otherwise)


def without_fix(finding: Finding, reason: str) -> Finding:
    if finding.fix is None:
        return finding
    return replace(finding, fix=None, advice=f"{finding.advice or finding.fix.title} (not automatic: {reason})")
