"""Holds what was measured against the rows of differences.toml."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from comparing import ERROR, differences
from kinds import Kind
from patterns import matches

# The probes whose fixed form runs only on a newer Keras 3, by the reason.
UNPORTABLE = {
    "TFM135 writes the key of Keras 3, and says so": ["callback/LearningRateScheduler/logged-rate"],
    "Keras 3.3.3 lacks what the probe itself uses": [
        "callback/ModelCheckpoint/model.hdf5",
        "fit/dict-outputs",
        "mask/through/Normalization/*",
        "metric/SparseCategoricalCrossentropy/ignore_class=*",
        "image/Resizing/*area/*",
    ],
}


@dataclass(frozen=True)
class Trial:
    """One probe's runs on Keras 2, on Keras 3 and on Keras 3 after the fix, with tfmigrate's codes for it."""

    probe: str
    old: dict
    new: dict
    after_fix: dict
    fixed: list[str]
    left: list[str]


@dataclass
class Verdict:
    # For each kind, how many of its probes ended in which way.
    outcomes: dict[Kind, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The cases of each fault, under its heading.
    faults: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    needless: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # For each kind, the first probe that was repaired.
    examples: dict[Kind, str] = field(default_factory=dict)
    differing: int = 0


def judge(trials: list[Trial], kinds: list[Kind]) -> Verdict:
    verdict = Verdict()
    for trial in trials:
        before, after = (_causes(trial, run, kinds) for run in (trial.new, trial.after_fix))
        verdict.differing += bool(before)
        for code in [] if before else sorted({*trial.fixed, *trial.left}):
            verdict.needless[code].append(trial.probe)
        for causes, run, when in (before, trial.new, ""), (after, trial.after_fix, " after the fix"):
            unknown = [run["error"][:200] if it == ERROR else it for it, found in causes.items() if not found]
            if unknown and not (when and run is trial.new):
                verdict.faults[f"No row for a difference{when}"].append(f"{trial.probe}: {', '.join(unknown)}")
        # An error may hide a difference until it is fixed, so both runs count.
        for kind in dict.fromkeys(it for found in (*before.values(), *after.values()) for it in found):
            outcome = _outcome(kind, trial, [found for found in after.values() if kind in found])
            verdict.outcomes[kind][outcome] += 1
            if outcome == "repaired":
                verdict.examples.setdefault(kind, trial.probe)
            if outcome in ("not reported", "not repaired"):
                verdict.faults[f"{outcome.capitalize()} by {kind.rule}: {kind.title}"].append(trial.probe)
    return verdict


def judge_elsewhere(verdict: Verdict, version: str, runs: dict[str, dict]) -> None:
    """A fixed program must run on the other versions too."""
    for probe, run in runs.items():
        if run["error"] and not any(matches(probe, it) for it in UNPORTABLE.values()):
            verdict.faults[f"A fixed program fails on {version}"].append(f"{probe}: {run['error']:.200}")


def _causes(trial: Trial, run: dict, kinds: list[Kind]) -> dict[str, list[Kind]]:
    """The kinds that cover each quantity that differs."""
    return {it: [kind for kind in kinds if kind.covers(trial.probe, it, run)] for it in differences(trial.old, run)}


def _outcome(kind: Kind, trial: Trial, remaining: list[list[Kind]]) -> str:
    """`remaining` has the causes of each quantity that still differs after the fix, and that this kind covers."""
    if not kind.rule:
        return "does not matter"
    if kind.rule in trial.left:
        return "reported"
    if kind.rule not in trial.fixed:
        return "not reported"
    if not remaining:
        return "repaired"
    # Where another cause is left in the same quantity, the repair cannot be seen.
    is_hidden = all(any(it.rule not in trial.fixed or it.rule in trial.left for it in found) for found in remaining)
    return "reported" if is_hidden else "not repaired"
