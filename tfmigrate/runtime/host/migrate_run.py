"""Fix a project, judge the fixes by running it, and go on until the runs agree or nothing more helps.

Every attempt fixes the original files anew and runs in a copy, so the user's files are not touched meanwhile.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfmigrate.api.run import Run
from tfmigrate.base.text import counted
from tfmigrate.config.settings import Options
from tfmigrate.lint.results import Diagnostic, FixResult
from tfmigrate.runtime.guest.verify.verdict import Verdict
from tfmigrate.runtime.host.command_run import Runs
from tfmigrate.runtime.host.migrate_originals import Originals, Repair

_MOST_ROUNDS = 5
_MOST_TRIALS = 12


@dataclass
class Attempt:
    refused: frozenset[Repair]
    result: FixResult
    verdict: Verdict
    agreed: int
    reached: set[tuple[Path, int]]
    """The original lines that the new code ran."""

    @property
    def progress(self) -> tuple[bool, int, bool, int]:
        has_failed = self.verdict.error is not None
        return self.verdict.status == "same", self.agreed, not has_failed, len(self.reached) * has_failed


class Migration:
    def __init__(self, runs: Runs, options: Options, say: Callable[[str], None]) -> None:
        self._runs, self._options, self._say = runs, options, say
        self._start = runs.new.sources[0] / runs.new.inside
        self.originals = Originals(self._start)
        self.ran_before = self.originals.learn(runs.before, runs.old.inside)
        self._attempts: dict[frozenset[tuple[Path, bytes]], Attempt] = {}

    def old_files(self) -> Iterator[tuple[Path, bool]]:
        """Those that the old run loaded and did not make itself, and whether each holds only weights."""
        record = self._runs.before
        for kind, _, name in (it.title.partition(" ") for it in record.events if it.kind == "loads"):
            path = Path(name)
            if path.is_relative_to(record.root):
                path = self._start / os.path.relpath(path, record.root / self._runs.old.inside)
            if path.exists() or Path(f"{path}.index").exists():
                yield path, kind == "weights"

    def best_attempt(self) -> Attempt:
        best = self._attempt(frozenset())
        for _ in range(_MOST_ROUNDS):
            if best.verdict.status in ("same", "inconclusive"):
                break
            informed, known = self._attempt(best.refused), len(self._attempts)
            if informed.result.changes != best.result.changes and informed.progress >= best.progress:
                best = informed
                continue
            best = self._without_harm(best)
            if len(self._attempts) == known or not best.refused:
                break
        return best

    def _without_harm(self, best: Attempt) -> Attempt:
        """Try without a rule's fixes, then one at a time. Two may hide each other's harm, so then all idle ones."""
        suspects = self._suspects(best)
        idle = {key for key, it in suspects.items() if it.silent or it.severity == "warning"}
        by_rule = [frozenset(it for it in suspects if it.code == repair.code) for repair in suspects]
        for dropped in dict.fromkeys([*by_rule, *(frozenset([it]) for it in suspects)]):
            if best.verdict.status == "same" or not self._may_try:
                break
            trial = self._attempt(best.refused | dropped)
            idle = idle | dropped if trial.progress == best.progress else idle - dropped
            best = max(best, trial, key=lambda it: it.progress)
        if best.verdict.status != "same" and (trial := self._attempt(best.refused | idle)).progress > best.progress:
            best = trial
            for repair in sorted(idle)[:_MOST_TRIALS]:
                best = max(self._attempt(best.refused - {repair}), best, key=lambda it: it.progress)
        return best

    @property
    def _may_try(self) -> bool:
        return sum(bool(it.refused) for it in self._attempts.values()) < _MOST_TRIALS

    def _suspects(self, attempt: Attempt) -> dict[Repair, Diagnostic]:
        """The fixes that ran, the likeliest first. None if a finding explains the error."""
        failure = attempt.verdict.error
        places = [
            (self._runs.new.sources[0] / it.path, it.line) for it in (failure.places if failure else ()) if it.path
        ]
        if any((it.path, it.line) in places for it in attempt.result.diagnostics):
            return {}
        ran = [it for it in attempt.result.fixed if not attempt.reached.isdisjoint(self.originals.lines_of(it))]
        ran.sort(key=lambda it: (it.fix == "safe", it.path not in dict(places), it.severity == "error", not it.silent))
        return {
            self.originals.repair_of(it): it
            for it in ran
            if it.fix == "unsafe" or it.silent or it.severity == "warning"
        }

    def _attempt(self, refused: frozenset[Repair]) -> Attempt:
        self._runs.progress("Fixing")
        run = Run([self._start], self._options)
        run.recordings, run.approves = self.originals.recordings, lambda group: self._approves(group, refused)
        result = run.fix()
        contents = {change.after.path: change.after.data for change in result.changes}
        key = frozenset(contents.items())
        if key not in self._attempts:
            title = counted(len(result.fixed), "fix", "fixes")
            if refused:
                title += f", without {min(refused)}" + f" and {len(refused) - 1} more" * (len(refused) > 1)
            self._runs.progress(f"Running on Keras 3 with {title}")
            after = self._runs.after(contents)
            reached = self.originals.learn(after, self._runs.new.inside)
            verdict, agreed = self._runs.judge(after)
            self._say(f"With {title}: {'it fails' if verdict.error else verdict.status}")
            shutil.rmtree(after.root, ignore_errors=True)
            if verdict.error and "KerasTensor" in verdict.error.cause and not refused:
                self._runs.progress("Recording the ops that receive KerasTensors")
                self.originals.learn(self._runs.after(contents, lets_ops_through=True), self._runs.new.inside)
            self._attempts[key] = Attempt(refused, result, verdict, agreed, reached)
        return replace(self._attempts[key], refused=refused)

    def _approves(self, group: Sequence[Diagnostic], refused: frozenset[Repair]) -> bool:
        """The comparison cannot judge an unsafe fix in a file that the command never loads."""
        is_judged = any(it.path in self.originals.recordings for it in group) or all(it.fix == "safe" for it in group)
        return is_judged and refused.isdisjoint(map(self.originals.repair_of, group))
