"""Keep what a run recorded in step with edits, and add what it shows to the findings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain.certainty import Certainty
from tfmigrate.analysis.domain.observed import Recording, TracedCall
from tfmigrate.lint.findings import Companion, Finding, Step
from tfmigrate.source.alignment import Alignment


def carried(recording: Recording, old: str, new: str) -> Recording:
    """For another version of the file. What was seen in code that is gone is dropped."""
    if old == new:
        return recording
    alignment = Alignment(old, new)
    places = ((it, alignment.position(it.line, it.column)) for it in recording.values)
    return Recording(
        frozenset(moved for it in recording.calls for moved in _moved(it, alignment, old, new)),
        frozenset((line, way) for before, way in recording.lines if (line := alignment.line(before))),
        frozenset(replace(it, line=place[0], column=place[1]) for it, place in places if place),
    )


def _moved(call: TracedCall, alignment: Alignment, old: str, new: str) -> Iterator[TracedCall]:
    """A call whose text has changed was repaired, or is another."""
    first, column, last, end = call.span or (call.line, 0, call.line, 0)
    if call.span and (start := alignment.position(first, column)) and (closing := alignment.position(last, end - 1)):
        span = (*start, closing[0], closing[1] + 1)
        if _text(old, call.span) == _text(new, span):
            yield replace(call, line=start[0], span=span)
    elif not call.span and (line := alignment.line(first)) and old.split("\n")[first - 1] == new.split("\n")[line - 1]:
        yield replace(call, line=line)


def _text(code: str, span: tuple[int, int, int, int]) -> bytes:
    lines = code.encode(errors="surrogatepass").split(b"\n")[span[0] - 1 : span[2]]
    return b"\n".join([*lines[:-1], *(it[: span[3]] for it in lines[-1:])])[span[1] :]


def with_observed(
    read: Sequence[Finding | Companion], seen: Sequence[Finding | Companion]
) -> list[Finding | Companion]:
    """A run says nothing of other runs. So it removes no finding, and those that it adds or confirms are observed."""
    known = {_key(it) for it in read if type(it) is Finding and it.is_error and it.fix}
    guessed = {(_key(it), it.is_error, bool(it.fix)) for it in read if type(it) is Finding}
    added = [
        _as_observed(it)
        for it in seen
        if type(it) is Finding and _key(it) not in known and (_key(it), it.is_error, bool(it.fix)) not in guessed
    ]
    replaced = {_key(it) for it in added if it.is_error and it.fix}
    links = {(it.code, it.link) for it in added}
    return [
        *(it for it in read if type(it) is not Finding or _key(it) not in replaced),
        *(it for it in added if _key(it) in replaced or not any(_key(it) == key for key, _, _ in guessed)),
        *(it for it in seen if type(it) is Companion and (it.code, it.link) in links),
    ]


def _key(finding: Finding) -> tuple[str, str, tuple[int, int]]:
    return finding.code, finding.path, finding.span


def _as_observed(finding: Finding) -> Finding:
    is_explained = any("recorded run" in step.note for step in finding.evidence)
    source = () if is_explained else (Step(finding.path, finding.span[0], "a recorded run shows what the values are"),)
    return replace(finding, certainty=min(finding.certainty, Certainty.OBSERVED), evidence=source + finding.evidence)
