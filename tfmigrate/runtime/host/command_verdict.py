"""Put the comparison of two runs into words."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from tfmigrate.base.text import counted
from tfmigrate.runtime.guest.run.records import Kind
from tfmigrate.runtime.guest.verify.verdict import Check, Verdict
from tfmigrate.runtime.host.command_compare import Comparison
from tfmigrate.runtime.host.command_side import Record

_CHECKS: dict[Kind, tuple[str, str, str]] = {
    "step": ("training steps", "step", "the logs and learning rate of "),
    "epoch": ("epochs", "epoch", "the logs of "),
    "weights": ("trainable weights", "fit", "after "),
    "update": ("hand-written loop", "update", "the weights after "),
    "evaluate": ("evaluate", "result", ""),
    "predict": ("predict", "result", ""),
    "call": ("direct calls", "result", "of layers, losses, metrics and tf.functions: "),
}
_NEVER_COMPARED = (
    "not compared: what the program prints or writes to files, and how its random draws and shuffles are distributed"
)


def _versions(record: Record) -> list[str]:
    return sorted({it.keras for it in record.events if it.keras})


def _numbers(record: Record) -> list[float]:
    parts = (values for it in record.compared for values in (*it.numbers.values(), *(w.values for w in it.weights)))
    return [value for values in parts for value in values]


def why_no_reference(before: Record) -> str | None:
    if any(it.startswith("3") for it in _versions(before)):
        return "the old code ran on Keras 3, so there is nothing to compare with"
    return None if _numbers(before) else "nothing was compared: the command trained, evaluated and called no model"


def judged(title: str, before: Record, after: Record, comparison: Comparison) -> Verdict:
    if failure := before.failure or after.failure:
        return Verdict(title, "error", error=failure)
    difference = comparison.difference
    old, new = _versions(before), _versions(after)
    ran = [f"Keras {' and '.join(it)}" if it else "no Keras" for it in (old, new)]
    noted = dict.fromkeys(it.title for it in (*before.events, *after.events) if it.kind == "note")
    verdict = Verdict(title, "same", _checks(before, after, comparison))
    verdict.notes = [
        f"the old code ran on {ran[0]}, the new code on {ran[1]}",
        *comparison.notes,
        *noted,
        _NEVER_COMPARED,
    ]
    doubts = {
        "the new code ran on Keras 2, which is no proof of a migration": any(it.startswith("2") for it in new),
        "the old code gives NaN, which proves nothing": not difference and any(map(math.isnan, _numbers(before))),
        "the old code differs from itself as much, by chance or rounding; try fewer --steps": bool(
            difference and difference.is_chance
        ),
    }
    if doubt := why_no_reference(before) or next((text for text, holds in doubts.items() if holds), None):
        return replace(verdict, status="inconclusive", notes=[doubt, *verdict.notes])
    return replace(verdict, status="different") if difference else verdict


def _checks(before: Record, after: Record, comparison: Comparison) -> list[Check]:
    """What agreed up to the first difference, and then that."""
    difference = comparison.difference
    counts = Counter(it.kind for it in comparison.old[: comparison.agreed])
    checks = [
        Check(name, "same", opening + counted(counts[kind], noun))
        for kind, (name, noun, opening) in _CHECKS.items()
        if counts[kind]
    ]
    if difference and (event := difference.old or difference.new):
        places = [before.place_of(difference.old)] if difference.old else []
        places += [after.place_of(difference.new)] if difference.new else []
        checks.append(Check(_CHECKS[event.kind][0], "different", difference.text, places))
    return checks
