"""What rules yield. It is plain data, which crosses processes and is cached."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.analysis.domain.values import IN_GRAPH, Trail
from tfmigrate.fixes.fix import Edit, Extent, Fix, Generality
from tfmigrate.syntax import nodes

_MOST_STEPS = 6


class Step(Struct, frozen=True, array_like=True, order=True):
    path: str
    offset: int
    note: str


class Finding(Struct, frozen=True, array_like=True):
    path: str
    span: tuple[int, int]
    statement: tuple[int, int]
    message: str
    is_error: bool
    is_silent: bool
    evidence: tuple[Step, ...]
    fix: Fix | None
    advice: str
    link: str | None
    supposed_for: str
    """The function whose callers were guessed at. If real ones turn up, they decide instead."""
    code: str = ""


class Companion(Struct, frozen=True, array_like=True):
    """Edits that must be made along with the fixes of the same rule and link. Without edits, it forbids those fixes."""

    link: str
    edits: tuple[Edit, ...] | None = None
    reason: str = ""
    generality: Generality = Generality.NARROW
    code: str = ""


def finding(
    fact: Fact,
    message: str,
    *,
    at: Extent | None = None,
    evidence: Iterable[Trail | None] = (),
    is_certain: bool = True,
    is_silent: bool = False,
    fix: Fix | None = None,
    advice: str = "",
    link: str | None = None,
    rests_on_guess: bool | None = None,
) -> Finding:
    """A finding at a fact's node. `advice` says what to do by hand when there is no fix, or it cannot be applied.

    Findings with the same `link` are fixed together or not at all. An uncertain finding is a warning, and by default
    `rests_on_guess`: it is dropped if the function that it was found from turns out to have callers that decide.
    """
    where, statement = at or fact.node, fact.statement
    is_guess = not is_certain if rests_on_guess is None else rests_on_guess
    return Finding(
        fact.module.path,
        (where.start, where.end),
        (statement.start, statement.header_end if isinstance(statement, nodes.Block) else statement.end),
        message,
        is_certain,
        is_silent,
        tuple(dict.fromkeys(step for trail in evidence for step in steps(trail))),
        fix,
        advice,
        link,
        fact.entry.key + IN_GRAPH * fact.context.is_graph if is_guess and fact.entry else "",
    )


def site_link(path: str, span: tuple[int, int]) -> str:
    return f"{path}:{span[0]}:{span[1]}"


def veto(fact: Fact, reason: str, at: Extent | None = None) -> Companion:
    """Forbid the fix at this place, because the line also runs in a way for which it would be wrong."""
    where = at or fact.node
    return Companion(site_link(fact.module.path, (where.start, where.end)), None, reason)


def steps(trail: Trail | None) -> list[Step]:
    """A trail from its beginning; of a long one, its two ends."""
    found = []
    while trail:
        found.append(Step(trail.module.path, trail.node.start, trail.note))
        trail = trail.previous
    found = list(dict.fromkeys(reversed(found)))
    return found if len(found) <= _MOST_STEPS else found[:2] + found[2 - _MOST_STEPS :]
