"""Merge the findings of all units into one per place, each with the fix that is right wherever the line runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from tfmigrate.engine.records import Unit, short_key
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint.findings import Companion, Finding, site_link

_Place = tuple[str, tuple[int, int], str]


def merge(units: Sequence[Unit], targets: Collection[str], shown: Collection[str] | None) -> list[Finding]:
    """The findings in the targets, in order. With `shown`, only those that bear on what is reported there."""
    candidates = [finding for unit in units for finding in unit.findings]
    decided = _decided_functions(units) if any(finding.supposed_for for finding in candidates) else set()
    companions: defaultdict[tuple[str, str | None], set[Companion]] = defaultdict(set)
    for unit in units:
        for companion in unit.companions:
            companions[companion.code, companion.link].add(companion)
    by_place: defaultdict[_Place, list[Finding]] = defaultdict(list)
    for finding in candidates:
        is_overruled = finding.supposed_for and short_key(finding.supposed_for) in decided
        is_overruled = is_overruled or (finding.code, finding.yields_to) in companions
        if not is_overruled and (not finding.awaits_companion or (finding.code, finding.link) in companions):
            by_place[finding.path, finding.span, finding.code].append(finding)

    merged = []
    for (path, span, code), findings in sorted((by_place if shown is None else _bearing_on(by_place, shown)).items()):
        if path in targets:
            best = _best(findings)
            related = companions.get((code, best.link), set()) | companions.get((code, site_link(path, span)), set())
            merged.append(_completed(best, related, targets))
    blocked = {(finding.code, finding.link) for finding in merged if finding.link and not finding.fix}
    return [
        without_fix(finding, "an edit that belongs with it cannot be made")
        if (finding.code, finding.link) in blocked
        else finding
        for finding in merged
    ]


def _bearing_on(by_place: Mapping[_Place, list[Finding]], shown: Collection[str]) -> dict[_Place, list[Finding]]:
    """A move to tf_keras bears on all, since it makes other findings needless."""
    own = {
        place
        for place, findings in by_place.items()
        for it in findings
        if it.path in shown or (it.fix and it.fix.move) or any(step.path in shown for step in it.evidence)
    }
    links = {(it.code, it.link) for place in own for it in by_place[place] if it.link}
    return {
        place: findings
        for place, findings in by_place.items()
        if place in own or (links and any((it.code, it.link) in links for it in findings))
    }


def _decided_functions(units: Sequence[Unit]) -> set[int]:
    """Functions whose known callers give them no KerasTensor, so that nothing need be supposed about them."""
    settled = {function for unit in units for function in unit.settled}
    return settled.difference(*(unit.given_keras_tensors for unit in units))


def _best(findings: list[Finding]) -> Finding:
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


def _completed(finding: Finding, companions: set[Companion], targets: Collection[str]) -> Finding:
    if finding.fix is None:
        return finding
    if reasons := sorted(companion.reason for companion in companions if companion.edits is None):
        return without_fix(finding, reasons[0])
    # Where several ways of running ask for edits at the same places, the first in order serves.
    by_places: dict[object, tuple[Edit, ...]] = {}
    for companion in sorted(companions, key=lambda it: (-it.generality, it.edits)):
        if not companion.is_optional or all(edit.path in targets for edit in companion.edits or ()):
            by_places.setdefault(frozenset(edit.place for edit in companion.edits or ()), companion.edits or ())
    fix = _with_edits(finding.fix, tuple(chain(*by_places.values())))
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
