"""The lines that end a run: what was found, what was done, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfmigrate.base.text import counted, place, relative
from tfmigrate.fixes.inline import definitions
from tfmigrate.lint.results import CheckResult, Diagnostic, FixResult
from tfmigrate.report.findings import SILENT_STYLE, by_rule
from tfmigrate.report.terminal import Line

_MOST_PLACES = 3


def of_check(result: CheckResult, baselined: int) -> Iterator[Line]:
    found = result.diagnostics
    if found:
        yield from _silent_changes(found)
        files = len({diagnostic.path for diagnostic in found})
        yield [
            (f"Found {_severities(found)} in {counted(files, 'file')}", "bold"),
            (f" ({result.files:,} checked).", ""),
        ]
        fixes = Counter(diagnostic.fix for diagnostic in found)
        if fixes["safe"]:
            yield [(f"  {fixes['safe']:,} can be fixed with ", ""), ("`tfmigrate fix --write`", "green")]
        if fixes["unsafe"]:
            yield [
                (f"  {fixes['unsafe']:,} can be fixed with ", ""),
                ("`tfmigrate fix --write --unsafe-fixes`", "yellow"),
            ]
        if fixes[None]:
            yield [(f"  {fixes[None]:,} must be changed ", ""), ("by hand", "cyan")]
    else:
        yield _nothing_found(result)
    yield from _left_out(result, baselined)


def of_fix(result: FixResult, baselined: int, written: bool) -> Iterator[Line]:
    left = result.diagnostics
    yield from _silent_changes(left)
    if result.changes:
        yield from of_changes(result, written)
    for kind, heading, style in (
        ("safe", "{} could not be fixed in this run:", "bold red"),
        ("unsafe", "--unsafe-fixes would fix {}:", "bold yellow"),
        (None, "{} left to change by hand:", "bold cyan"),
    ):
        if group := [diagnostic for diagnostic in left if diagnostic.fix == kind]:
            yield [(heading.format(counted(len(group), "finding")), style)]
            yield from _rules(group, with_places=True)
    if result.changes and not written:
        numbering = " Line numbers above are those after the diff." if left else ""
        yield [("Nothing was written: add ", ""), ("--write", "green"), (f" to apply the diff.{numbering}", "")]
    elif not left:
        yield [("No findings are left.", "bold green")] if result.changes else _nothing_found(result)
    yield from _left_out(result, baselined)


def of_baseline(result: CheckResult, files: Sequence[Path]) -> Iterator[Line]:
    recorded = f"Recorded {counted(len(result.diagnostics), 'finding')} in {', '.join(map(relative, files))}."
    yield [(recorded, "bold"), (" Commit it; from now on only new findings are reported.", "")]


def of_changes(result: FixResult, written: bool) -> Iterator[Line]:
    if result.fixed:
        files = counted(sum(not change.is_generated for change in result.changes), "file")
        fixed = f"{'Fixed' if written else 'Would fix'} {counted(len(result.fixed), 'finding')} in {files}:"
        yield [(fixed, "bold green")]
        yield from _rules(result.fixed, with_places=False)
    for change in result.changes:
        name = relative(change.after.path)
        if change.before is None:
            created = f"{'Created' if written else 'Would create'} {name}"
            yield [(created, "bold green"), (f", which the fixed code imports{': commit it too' * written}.", "")]
        elif change.after.cell_count > change.before.cell_count:
            added = f"{'Added' if written else 'Would add'} a cell to {name}"
            yield [(added, "bold green"), (", which the fixed cells need: run it before them.", "")]
        elif change.is_generated or definitions(change.before.code) != definitions(change.after.code):
            yield [(f"{'Renewed' if written else 'Would renew'} the support code in {name}.", "bold green")]


def _silent_changes(diagnostics: Sequence[Diagnostic]) -> Iterator[Line]:
    if silent := [diagnostic for diagnostic in diagnostics if diagnostic.silent]:
        yield [(counted(len(silent), "silent change"), SILENT_STYLE), (": the code runs, but gives other numbers.", "")]
        yield from _rules(silent, with_places=True)


def _rules(diagnostics: Sequence[Diagnostic], with_places: bool) -> Iterator[Line]:
    """A line for each rule. Findings that are listed above get their places; fixed ones, what is left to watch."""
    groups = by_rule(diagnostics)
    digits = len(f"{len(groups[0]):,}") if groups else 0
    for group in sorted(groups, key=lambda group: not any(diagnostic.silent for diagnostic in group)):
        line = [(f"  {len(group):>{digits},} {group[0].code} {group[0].name}", "")]
        if with_places:
            yield [*line, (f" ({_places(group)})", "dim")]
            continue
        yield [*line, (" (silent change)", SILENT_STYLE)] if any(found.silent for found in group) else line
        for caveat in dict.fromkeys(diagnostic.caveat for diagnostic in group if diagnostic.caveat):
            files = dict.fromkeys(relative(diagnostic.path) for diagnostic in group if diagnostic.caveat == caveat)
            yield [(f"{'':{digits + 3}}caution:", "yellow"), (f" {caveat}", ""), (f" ({_some(list(files))})", "dim")]


def _places(diagnostics: Sequence[Diagnostic]) -> str:
    return _some(list(dict.fromkeys(place(found.path, found.cell, found.line) for found in diagnostics)))


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_PLACES:,} more" if len(names) > _MOST_PLACES else ""
    return ", ".join(names[:_MOST_PLACES]) + more


def _severities(diagnostics: Sequence[Diagnostic]) -> str:
    counts = Counter(diagnostic.severity for diagnostic in diagnostics)
    return " and ".join(counted(count, severity) for severity, count in sorted(counts.items()))


def _nothing_found(result: CheckResult) -> Line:
    if result.problems:
        return [("No findings in what could be checked.", "bold")]
    if not result.files:
        return [("No Python files or notebooks were found.", "bold yellow")]
    return [(f"No findings in {counted(result.files, 'file')}.", "bold green")]


def _left_out(result: CheckResult, baselined: int) -> Iterator[Line]:
    if baselined:
        yield [(f"The baseline hides {counted(baselined, 'finding')}; add --no-baseline to include them.", "dim")]
    if failed := len({problem.path for problem in result.problems}):
        yield [(f"{counted(failed, 'file')} could not be processed in full; see the errors above.", "bold red")]
