"""What rules yield. It is plain data, which crosses processes and is cached."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from tfmigrate.analysis.domain.certainty import Certainty, certainty_of, trail_of
from tfmigrate.analysis.domain.facts import Call, ClassDefinition, Fact, SymbolUse
from tfmigrate.analysis.domain.state import Context
from tfmigrate.analysis.domain.values import IN_GRAPH, Trail, Value
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Extent, Fix, Generality
from tfmigrate.lint import probes
from tfmigrate.syntax import nodes
from tfmigrate.syntax.outline import Place

_MOST_STEPS = 6
OLD_FILE = "{convert}"


class Step(Struct, frozen=True, array_like=True, order=True):
    path: str
    offset: int
    note: str


class Site(Struct, frozen=True, array_like=True):
    """The code whose other runs a fix must suit."""

    path: str
    start: int
    end: int
    statement: Place


class Occasion(Struct, frozen=True, array_like=True):
    """The run of a site that showed a fault. It means something only within its analysis, and is not kept."""

    fact: int
    entry: str
    caught: frozenset[str]
    is_probed: bool


class Finding(Struct, frozen=True, array_like=True):
    path: str
    span: tuple[int, int]
    statement: tuple[int, int]
    message: str
    certainty: Certainty
    may_work: bool
    is_silent: bool
    evidence: tuple[Step, ...]
    fix: Fix | None
    advice: str
    link: str | None
    supposed_for: str
    """The function whose callers were guessed at. If real ones turn up, they decide instead."""
    site: Site
    occasion: Occasion | None
    awaits_companion: bool = False
    """It counts only if some analysis has a companion with its link."""
    yields_to: str = ""
    """It counts only if no analysis has a companion with this link."""
    old_file: str = ""
    """It counts only if Keras 2 saved a file at this path. Its advice may then name the conversion as OLD_FILE."""
    code: str = ""

    @property
    def is_error(self) -> bool:
        return self.certainty >= Certainty.OBSERVED and not self.may_work


class Companion(Struct, frozen=True, array_like=True):
    """Edits that must be made along with the fixes of the same rule and link. Without edits, it forbids those fixes."""

    link: str
    edits: tuple[Edit, ...] | None = None
    reason: str = ""
    generality: Generality = Generality.NARROW
    is_optional: bool = False
    """In a file that was not given, it is left for later."""
    code: str = ""


def finding(
    fact: Fact,
    message: str,
    *,
    at: Extent | None = None,
    evidence: Sequence[Context | Value | Trail | None] = (),
    is_certain: bool = True,
    may_work: bool = False,
    is_silent: bool = False,
    fix: Fix | None = None,
    edited: Fact | None = None,
    advice: str = "",
    link: str | None = None,
    rests_on_guess: bool | None = None,
    awaits_companion: bool = False,
    yields_to: str = "",
) -> Finding:
    """A finding at a fact's node. `advice` says what to do by hand when there is no fix, or it cannot be applied.

    `evidence` is what the fault rests on. The finding is as certain as the weakest of that, unless `is_certain` lowers
    it. An uncertain finding is a warning, and by default `rests_on_guess`: it is dropped if the function that it was
    found from turns out to have callers that decide. `may_work` makes a warning of a proven fault that luck
    can hide. `edited` is the code that the fix changes, if that is not the fact.
    Findings with the same `link` are fixed together or not at all.
    """
    where, statement, edited = at or fact.node, fact.statement, edited or fact
    receivers = [fact.receiver] if type(fact) is Call and fact.method else []
    certainty = min(
        [Certainty.PROVEN if is_certain else Certainty.GUESSED, *map(certainty_of, [*evidence, *receivers])]
    )
    is_guess = certainty <= Certainty.GUESSED if rests_on_guess is None else rests_on_guess
    if fix and type(fact) in (SymbolUse, ClassDefinition):  # no value has a part in these
        fix = replace(fix, needs=ANY_VALUE)
    if fix and _replaces_computed_callee(edited, fix):
        advice, fix = f"{advice or fix.title} (not automatic: the line may call something else another time)", None
    return Finding(
        fact.module.path,
        (where.start, where.end),
        (statement.start, statement.header_end if isinstance(statement, nodes.Block) else statement.end),
        message,
        certainty,
        may_work,
        is_silent,
        tuple(dict.fromkeys(step for part in evidence for step in steps(trail_of(part)))),
        fix,
        advice,
        link,
        fact.entry.key + IN_GRAPH * fact.context.is_graph if is_guess and fact.entry else "",
        Site(
            edited.module.path,
            edited.node.start,
            edited.node.end,
            edited.module.index.outline.place(edited.statement.start),
        ),
        Occasion(id(edited), edited.entry.key if edited.entry else "", fact.context.caught, probes.is_probed(fact)),
        awaits_companion,
        yields_to,
    )


def _replaces_computed_callee(fact: Fact, fix: Fix) -> bool:
    """As `classes[kind](...)` is: one run does not show all that it may be."""
    callee = fact.callee_node if type(fact) is Call and not fact.method else None
    if callee is None or type(fact) is not Call or (nodes.dotted(callee) and not fact.is_indirect):
        return False
    return any(it.path == fact.module.path and it.start <= callee.start and callee.end <= it.end for it in fix.edits)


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
