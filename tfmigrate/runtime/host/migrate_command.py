"""A migration from start to end: the checks ahead of it, its progress, and the writing of its result."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tfmigrate.base.text import counted, printable, relative
from tfmigrate.config.settings import DEFAULT_CACHE, Options
from tfmigrate.runtime.guest.verify.verdict import CannotRun, Verdict
from tfmigrate.runtime.host.command_run import Runs, runs_of
from tfmigrate.runtime.host.command_verdict import why_no_reference
from tfmigrate.runtime.host.interpreters import keras3_version
from tfmigrate.runtime.host.migrate_report import print_report
from tfmigrate.runtime.host.migrate_run import Migration
from tfmigrate.runtime.host.verify_report import print_verdicts
from tfmigrate.runtime.host.verify_revision import uncommitted
from tfmigrate.source.file import FileChange
from tfmigrate.source.roots import repository_root
from tfmigrate.source.write import write_changes


def migrate(args: argparse.Namespace) -> Verdict:
    console = Console(stderr=True)

    def say(text: str) -> None:
        console.print(Text(printable(text), "dim"), soft_wrap=True)

    with (
        console.status("Running the old code on Keras 2") as status,
        runs_of(args, args.command, args.before_ref, lambda text: status.update(Text(printable(text)))) as runs,
    ):
        root = runs.new.sources[0]
        if not args.allow_dirty and (changed := uncommitted(root)):
            named = changed[0] + f" and {len(changed) - 1} more" * (len(changed) > 1)
            raise CannotRun(f"there are uncommitted changes ({named}). Commit them, or add --allow-dirty")
        release = ".".join(keras3_version(runs.new.python).split(".")[:2])
        _record_old_run(runs)
        say(f"Recorded the old run: {counted(len(runs.before.compared), 'result')}")
        options = Options(unsafe_fixes=True, no_baseline=True, no_cache=True, keras_version=release, target="keras3")
        migration = Migration(runs, options, say)
        attempt = migration.best_attempt()
    if attempt.result.changes and not repository_root(root):
        say(f"Git does not track the project; the old files are in {relative(_kept(attempt.result.changes, root))}")
    if unwritten := write_changes(attempt.result.changes, attempt.result.linked)[1]:
        raise CannotRun("; ".join(f"{relative(it.path)} was {it.message}" for it in unwritten))
    print_report(migration, attempt, args.command)
    return attempt.verdict


def _record_old_run(runs: Runs) -> None:
    runs.plan = replace(runs.plan, observes=True)
    if failure := runs.before.failure:
        print_verdicts([Verdict(shlex.join(runs.command), "error", error=failure)])
    if reason := "the old code could not run" if failure else why_no_reference(runs.before):
        raise CannotRun(f"{reason}. No file was changed")


def _kept(changes: Sequence[FileChange], root: Path) -> Path:
    """A second migration leaves the first one's copies alone."""
    folder = root / DEFAULT_CACHE / "originals"
    for before in (it.before for it in changes if it.before and it.before.path.is_relative_to(root)):
        copy = folder / before.path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists():
            copy.write_bytes(before.data)
    return folder
