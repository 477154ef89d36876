"""Run a command on the old code and on the new, and judge whether they did the same."""

from __future__ import annotations

import argparse
import contextlib
import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rich.console import Console

from tfmigrate.runtime.guest.run.records import Plan
from tfmigrate.runtime.guest.verify.verdict import CannotRun, Failure, Verdict
from tfmigrate.runtime.host.command_compare import Comparison
from tfmigrate.runtime.host.command_side import Record, Side
from tfmigrate.runtime.host.command_verdict import judged
from tfmigrate.runtime.host.interpreters import project_python
from tfmigrate.runtime.host.verify_revision import export_revision
from tfmigrate.source.roots import project_root

_JITTER = 1e-6
_SLIGHT = 1e-3


def verify_command(args: argparse.Namespace, command: list[str]) -> Verdict:
    try:
        with (
            Console(stderr=True).status("Running the old and the new code") as progress,
            ThreadPoolExecutor() as pool,
            runs_of(args, command, args.before_ref or "HEAD", progress.update) as runs,
        ):
            _, after = pool.map(lambda run: run(), (lambda: runs.before, runs.after))
            return runs.judge(after)[0]
    except CannotRun as error:
        return Verdict(shlex.join(command), "error", error=Failure("before", str(error)))


@dataclass
class Runs:
    """The old code runs only as often as is needed, whatever number of new versions are judged by it."""

    args: argparse.Namespace
    command: list[str]
    old: Side
    new: Side
    plan: Plan
    progress: Callable[[str], None]

    @cached_property
    def before(self) -> Record:
        return self.old.run(self.command, self.plan, self.args.timeout)

    def after(self, contents: Mapping[Path, bytes] | None = None, lets_ops_through: bool = False) -> Record:
        plan = replace(self.plan, lets_ops_through=lets_ops_through)
        return self.new.run(self.command, plan, self.args.timeout, contents)

    def judge(self, after: Record) -> tuple[Verdict, int]:
        """With the number of the old run's results that agree, up to the first that does not."""
        rtol = 1e-4 if self.args.rtol is None else self.args.rtol
        comparison = Comparison(self.before.compared, after.compared, rtol, self.args.atol)
        if not self.before.failure and comparison.difference and comparison.difference.new:
            reference, plan, notes = self._reference(rtol)
            comparison = replace(comparison, old=reference.compared, notes=dict(notes))
            if comparison.difference:
                again = self._again(replace(plan, jitter=_JITTER), "to tell chance from change")
                # A program that checks its own numbers may refuse other weights, and then excuses nothing.
                comparison = replace(comparison, again=None if again.failure else again.compared, notes=notes)
        return judged(shlex.join(self.command), self.before, after, comparison), comparison.agreed

    def _reference(self, rtol: float) -> tuple[Record, Plan, dict[str, None]]:
        """The old run; without Keras 2's quirks, if their effect is slight."""
        if quirks := " and ".join(it.title for it in self.before.events if it.kind == "quirk"):
            plan = replace(self.plan, without_quirks=True)
            if not (plain := self._again(plan, "without the quirks of Keras 2")).failure:
                results = [[replace(it, weights=[]) for it in record.compared] for record in (self.before, plain)]
                if effect := Comparison(results[0], results[1], max(rtol, _SLIGHT), self.args.atol).difference:
                    return self.before, self.plan, {f"only Keras 2 {quirks}; that alone changes {effect.text}": None}
                return plain, plan, {f"not compared: only Keras 2 {quirks}, which moves results by at most 0.2%": None}
        return self.before, self.plan, {}

    def _again(self, plan: Plan, reason: str) -> Record:
        key = plan.without_quirks, plan.jitter
        if key not in self._repeats:
            self.progress(f"Running the old code again, {reason}")
            self._repeats[key] = self.old.run(self.command, replace(plan, observes=False), self.args.timeout)
        return self._repeats[key]

    @cached_property
    def _repeats(self) -> dict[tuple[bool, float], Record]:
        return {}


@contextlib.contextmanager
def runs_of(
    args: argparse.Namespace, command: list[str], revision: str | None, progress: Callable[[str], None]
) -> Iterator[Runs]:
    """Without `--before` or a revision, the work tree is the old code too."""
    with tempfile.TemporaryDirectory(prefix="tfmigrate-runs-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        old, new = _sides(args, revision, scratch)
        originals = [str(it) for it in dict.fromkeys([old.sources[-1], *new.sources])]
        try:
            yield Runs(args, command, old, new, Plan(str(scratch), originals, args.steps, args.seed), progress)
        finally:
            old.stopping.set()
            new.stopping.set()


def _sides(args: argparse.Namespace, revision: str | None, scratch: Path) -> tuple[Side, Side]:
    """The whole project is copied, also where the command starts in a folder of it."""
    for option, given in (("--after", args.after), ("--before", args.before)):
        if given and not given.is_dir():
            raise CannotRun(f"{option} {given} is not a folder")
    start = args.after.resolve()
    root = project_root(start) or start
    inside, python = start.relative_to(root), args.after_python or project_python(root)
    old = Side("before", args.before_python or python, [root], inside)
    if args.before:
        old_start = args.before.resolve()
        is_alike = inside.parts and old_start.parts[-len(inside.parts) :] == inside.parts
        old.sources, old.inside = (
            ([old_start.parents[len(inside.parts) - 1]], inside) if is_alike else ([old_start], Path())
        )
    elif revision:  # the work tree supplies the data that Git does not track
        old.sources = [export_revision(revision, root, scratch), root]
    return old, Side("after", python, [root], inside)
