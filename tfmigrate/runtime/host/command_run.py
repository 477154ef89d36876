"""Run a command on the old code and on the new, and judge whether they did the same."""

from __future__ import annotations

import argparse
import math
import os
import shlex
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from tfmigrate.base.text import counted
from tfmigrate.runtime.guest.run.records import Event, Kind, Plan
from tfmigrate.runtime.guest.verify.verdict import CannotRun, Check, Failure, Verdict
from tfmigrate.runtime.host.command_compare import COMPARED, Comparison, Difference
from tfmigrate.runtime.host.command_side import Record, Side
from tfmigrate.runtime.host.verify_revision import export_revision
from tfmigrate.source.roots import project_root

_JITTER = 1e-6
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


def verify_command(args: argparse.Namespace, command: list[str]) -> Verdict:
    title = shlex.join(command)
    with tempfile.TemporaryDirectory(prefix="tfmigrate-verify-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        try:
            old, new = _sides(args, scratch)
        except CannotRun as error:
            return Verdict(title, "error", error=Failure("before", str(error)))
        originals = [str(it) for it in dict.fromkeys([old.sources[-1], *new.sources])]
        plan = Plan(str(scratch), originals, "", False, args.steps, args.seed, 0.0)
        with Console(stderr=True).status("Running the old and the new code") as progress, ThreadPoolExecutor() as pool:
            try:
                before, after = pool.map(lambda side: side.run(command, plan, args.timeout), (old, new))
                comparison = Comparison(
                    _compared(before), _compared(after), 1e-4 if args.rtol is None else args.rtol, args.atol
                )
                if not before.failure and not after.failure and comparison.first_difference():
                    progress.update("Running the old code again, to tell chance from change")
                    again = pool.submit(old.run, command, replace(plan, jitter=_JITTER), args.timeout).result()
                    # A program that checks its own numbers may refuse other weights, and then excuses nothing.
                    comparison = replace(comparison, again=None if again.failure else _compared(again), notes={})
            finally:
                old.stopping.set()
                new.stopping.set()
        return _judged(title, before, after, comparison)


def _sides(args: argparse.Namespace, scratch: Path) -> tuple[Side, Side]:
    """The whole project is copied, also where the command starts in a folder of it."""
    for option, given in (("--after", args.after), ("--before", args.before)):
        if given and not given.is_dir():
            raise CannotRun(f"{option} {given} is not a folder")
    start = args.after.resolve()
    root = project_root(start) or start
    inside, python = start.relative_to(root), args.after_python or _own_python(root)
    old_python = args.before_python or python
    if args.before:
        old_start = args.before.resolve()
        is_alike = inside.parts and old_start.parts[-len(inside.parts) :] == inside.parts
        old = Side(
            "before",
            old_python,
            [old_start.parents[len(inside.parts) - 1] if is_alike else old_start],
            inside if is_alike else Path(),
        )
    else:  # the work tree supplies the data that Git does not track
        old = Side("before", old_python, [export_revision(args.before_ref or "HEAD", root, scratch), root], inside)
    return old, Side("after", python, [root], inside)


def _own_python(root: Path) -> str:
    environments = [
        *(os.environ[it] for it in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(it)),
        str(root / ".venv"),
    ]
    candidates = (Path(it, name) for it in environments for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((str(it) for it in candidates if it.is_file()), sys.executable)


def _compared(record: Record) -> list[Event]:
    return [it for it in record.events if it.kind in COMPARED]


def _versions(record: Record) -> list[str]:
    return sorted({it.keras for it in record.events if it.keras})


def _judged(title: str, before: Record, after: Record, comparison: Comparison) -> Verdict:
    if failure := before.failure or after.failure:
        return Verdict(title, "error", error=failure)
    difference = comparison.first_difference()
    old, new = _versions(before), _versions(after)
    ran = [f"Keras {' and '.join(it)}" if it else "no Keras" for it in (old, new)]
    noted = dict.fromkeys(it.title for it in (*before.events, *after.events) if it.kind == "note")
    verdict = Verdict(title, "same", _checks(before, after, comparison, difference))
    verdict.notes = [
        f"the old code ran on {ran[0]}, the new code on {ran[1]}",
        *comparison.notes,
        *noted,
        _NEVER_COMPARED,
    ]
    numbers = [
        value
        for it in comparison.old
        for values in (*it.numbers.values(), *(w.values for w in it.weights))
        for value in values
    ]
    doubts = {
        "the new code ran on Keras 2, which is no proof of a migration": any(it.startswith("2") for it in new),
        "the old code ran on Keras 3, so there is nothing to compare with": any(it.startswith("3") for it in old),
        "nothing was compared: the command trained, evaluated and called no model": not numbers,
        "the old code gives NaN, which proves nothing": not difference and any(map(math.isnan, numbers)),
        "the old code differs from itself as much, by chance or rounding; try fewer --steps": bool(
            difference and difference.is_chance
        ),
    }
    if doubt := next((text for text, holds in doubts.items() if holds), None):
        return replace(verdict, status="inconclusive", notes=[doubt, *verdict.notes])
    return replace(verdict, status="different") if difference else verdict


def _checks(before: Record, after: Record, comparison: Comparison, difference: Difference | None) -> list[Check]:
    """What agreed up to the first difference, and then that."""
    end = next((at for at, it in enumerate(comparison.old) if difference and it is difference.old), None)
    counts = Counter(it.kind for it in comparison.old[:end])
    checks = [
        Check(name, "same", opening + counted(counts[kind], noun))
        for kind, (name, noun, opening) in _CHECKS.items()
        if counts[kind]
    ]
    if difference and (event := difference.old or difference.new):
        places = [before.place("before", difference.old)] if difference.old else []
        places += [after.place("after", difference.new)] if difference.new else []
        checks.append(Check(_CHECKS[event.kind][0], "different", difference.text, places))
    return checks
