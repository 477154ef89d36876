"""The report that ends a migration: the edits, what was proven, and what is left."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator, Sequence

from tfmigrate import report
from tfmigrate.base.text import counted, place, relative
from tfmigrate.lint.results import Diagnostic
from tfmigrate.report import summary
from tfmigrate.report.terminal import Line, Terminal
from tfmigrate.runtime.host.migrate_run import Attempt, Migration
from tfmigrate.runtime.host.verify_report import explained, print_verdicts
from tfmigrate.source.saved_files import convert_line


def print_report(migration: Migration, attempt: Attempt, command: Sequence[str]) -> None:
    output, result = Terminal(sys.stdout), attempt.result
    edits = summary.of_changes(result, written=True) if result.changes else [[("No file was changed.", "bold")]]
    output.print_wrapped([*edits, *_unjudged(migration, attempt), []])
    print_verdicts([explained(attempt.verdict, result.diagnostics)])
    output.print_wrapped(_left(migration, attempt))
    if files := list(migration.old_files()):
        output.print([[("The run loads files of Keras 2. Convert them, and load the results instead:", "bold cyan")]])
        output.print([*([(f"  {convert_line(relative(path), is_weights)}", "")] for path, is_weights in files), []])
    report.print_problems(Terminal(sys.stderr), result)
    if attempt.verdict.status == "same":
        output.print_wrapped([[("Migrated: the runs agree.", "bold green"), (" Read the diff, and commit it.", "")]])
    else:
        again = f" When you have seen to the above, compare again: tfmigrate verify -- {shlex.join(command)}"
        output.print([[("Not proven.", "bold red"), (again, "")]])


def _unjudged(migration: Migration, attempt: Attempt) -> Iterator[Line]:
    originals = migration.originals
    unsafe = [it for it in attempt.result.fixed if it.fix == "unsafe"]
    if repairs := {originals.repair_of(it) for it in unsafe if migration.ran_before.isdisjoint(originals.lines_of(it))}:
        yield [("The run does not reach these unsafe fixes, so read them:", "bold yellow")]
        yield from ([(f"  {it}", "")] for it in sorted(repairs))


def _left(migration: Migration, attempt: Attempt) -> Iterator[Line]:
    groups: dict[str, list[Diagnostic]] = {}
    for found in attempt.result.diagnostics:
        heading = "left to `fix --unsafe-fixes`, in files that never ran"
        if migration.originals.repair_of(found) in attempt.refused:
            heading = "whose fix made matters worse, and was taken back"
        elif found.fix is None or found.path in migration.originals.recordings:
            heading = "left to change by hand"
        groups.setdefault(heading, []).append(found)
    for heading, group in sorted(groups.items(), reverse=True):
        yield [(f"{counted(len(group), 'finding')} {heading}:", "bold cyan")]
        for it in group:
            advice = f"; {it.advice}" if it.advice and it.fix is None else ""
            yield [(f"  {place(it.path, it.cell, it.line)}", "bold"), (f": {it.code} {it.message}{advice}", "")]
        yield []
