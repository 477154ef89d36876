"""Print verdicts as tables or as JSON."""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tfmigrate.base.text import place, printable
from tfmigrate.lint.errors import causes_of
from tfmigrate.lint.results import Diagnostic
from tfmigrate.runtime.guest.verify.verdict import Check, Failure, Place, Verdict

_STYLES = {"same": "green", "different": "red", "skipped": "yellow", "inconclusive": "yellow", "error": "red"}
_MOST_SUSPECTS = 5
_SIDES = {"before": "before (Keras 2)", "after": "after (Keras 3)"}


def explained(verdict: Verdict, findings: Sequence[Diagnostic]) -> Verdict:
    """With the rules that may be behind a command's error or difference."""
    notes = []
    if verdict.error and verdict.error.side == "after":
        notes = [f"{it.code} {it.name} explains such an error" for it in causes_of(verdict.error.cause)]
    elif verdict.status == "different":
        silent = [it for it in findings if it.silent][:_MOST_SUSPECTS]
        notes = [f"{it.code} at {place(it.path, it.cell, it.line)} may explain it: {it.message}" for it in silent]
    return dataclasses.replace(verdict, notes=[*notes, *verdict.notes])


def print_json(verdicts: list[Verdict]) -> None:
    print(json.dumps([dataclasses.asdict(verdict) for verdict in verdicts], indent=2))


def print_table(verdicts: list[Verdict]) -> None:
    print_verdicts(verdicts)
    print(", ".join(f"{count} {status}" for status, count in Counter(it.status for it in verdicts).items()))


def print_verdicts(verdicts: list[Verdict]) -> None:
    console = Console(highlight=False)
    shown: list[Failure] = []
    for verdict in verdicts:
        heading = Text.assemble((printable(verdict.builder), "bold"), ": ", (verdict.status, _STYLES[verdict.status]))
        console.print(heading, soft_wrap=True)
        if verdict.checks:
            console.print(_table(verdict.checks))
        lines = [line for check in verdict.checks for it in check.places for line in _place(it)]
        if verdict.error in shown:
            lines.append("for the same cause as above")
        elif verdict.error:
            shown.append(verdict.error)
            lines += f"could not run {_SIDES[verdict.error.side]}: {verdict.error.cause}".split("\n")
            lines += [line for it in verdict.error.places for line in _place(it)]
        for line in [*lines, *(f"note: {note}" for note in verdict.notes)]:
            console.print(Text("  " + printable(line)), soft_wrap=True)  # Unwrapped, paths and commands stay usable.
        console.print()


def _table(checks: list[Check]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column("Check", no_wrap=True)
    table.add_column("Result", no_wrap=True)
    table.add_column("Detail", overflow="fold")
    for check in checks:
        table.add_row(printable(check.name), Text(check.status, _STYLES[check.status]), Text(printable(check.detail)))
    return table


def _place(place: Place) -> list[str]:
    where = f" {place.path}:{place.line}" if place.path else ""
    return [f"{place.side}{where}: {place.note}", *([f"    {place.source}"] if place.source else [])]
