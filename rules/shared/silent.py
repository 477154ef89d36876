"""Findings for code that runs on Keras 3, and computes something else."""

from __future__ import annotations

from collections.abc import Sequence

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Extent, Fix
from tfmigrate.lint.findings import Finding, finding


def difference(
    fact: Fact,
    message: str,
    repair: str,
    changes: Sequence[Edit],
    caveat: str,
    *,
    at: Extent | None = None,
    because: Sequence[tuple[Fact | None, str]] = (),
    is_certain: bool = False,
    rests_on_guess: bool = False,
) -> Finding:
    """The fix brings back what Keras 2 did. It is unsafe, since code may have come to rely on Keras 3."""
    return finding(
        fact,
        message,
        at=at,
        evidence=[cause.frame.trail(cause.node, note) for cause, note in because if cause],
        is_certain=is_certain,
        is_silent=True,
        rests_on_guess=rests_on_guess,
        fix=Fix(repair, tuple(changes), caveat, is_unsafe=True, needs=ANY_VALUE, adds_up=True) if changes else None,
        advice=repair,
    )
