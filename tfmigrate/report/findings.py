"""Findings for people: in full, one to a line, or counted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tfmigrate.base.text import place
from tfmigrate.lint.results import Diagnostic, FixKind
from tfmigrate.report.excerpt import excerpt
from tfmigrate.report.terminal import Line, wrapped

SILENT_STYLE = "bold magenta"
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}
_REMEDIES: dict[FixKind | None, tuple[str, str]] = {
    "safe": ("fix", "green"),
    "unsafe": ("unsafe fix", "yellow"),
    None: ("by hand", "cyan"),
}


def full(diagnostic: Diagnostic, width: int | None) -> Iterator[Line]:
    style = _SEVERITY_STYLES[diagnostic.severity]
    yield from wrapped([*_label(diagnostic), (f": {diagnostic.message}", "bold")], width, 2)
    yield [("  --> ", "blue"), (_place(diagnostic), "")]
    yield from excerpt(diagnostic, style, width)
    for index, step in enumerate(diagnostic.evidence):
        where = place(step.path, step.cell, step.line)
        yield from wrapped(
            [("      " if index else "  why:", "blue"), (f" {step.note}", ""), (f" ({where})", "dim")], width, 9
        )
    if diagnostic.advice:
        remedy, colour = _REMEDIES[diagnostic.fix]
        yield from wrapped([(f"  {remedy}:", colour), (f" {diagnostic.advice}", "")], width, len(remedy) + 4)
    if diagnostic.caveat:
        yield from wrapped([("  caution:", "yellow"), (f" {diagnostic.caveat}", "")], width, 11)
    yield []


def concise(diagnostic: Diagnostic) -> Line:
    remedy, colour = _REMEDIES[diagnostic.fix]
    marker = [(f" [{remedy}]", colour)] if diagnostic.fix else []
    return [(_place(diagnostic), "bold"), (": ", ""), *_label(diagnostic), (f": {diagnostic.message}", ""), *marker]


def statistics(diagnostics: Sequence[Diagnostic]) -> Iterator[Line]:
    groups = by_rule(diagnostics)
    for group in groups:
        first = group[0]
        line = [
            (str(len(group)).rjust(len(str(len(diagnostics)))), "bold"),
            (f"  {first.code}  ", "bold red"),
            (first.name.ljust(max(len(other[0].name) for other in groups)), ""),
        ]
        for kind, (remedy, colour) in _REMEDIES.items():
            if count := sum(diagnostic.fix == kind for diagnostic in group):
                line.append((f"  {remedy}: {count}", colour))
        yield line
    if groups:
        yield []


def by_rule(diagnostics: Sequence[Diagnostic]) -> list[list[Diagnostic]]:
    """The findings of each rule, the most frequent rule first."""
    groups = defaultdict(list)
    for diagnostic in diagnostics:
        groups[diagnostic.code].append(diagnostic)
    return sorted(groups.values(), key=lambda group: (-len(group), group[0].code))


def _label(diagnostic: Diagnostic) -> Line:
    silent = [(" (silent change)", SILENT_STYLE)] if diagnostic.silent else []
    return [(f"{diagnostic.severity} {diagnostic.code}", _SEVERITY_STYLES[diagnostic.severity]), *silent]


def _place(diagnostic: Diagnostic) -> str:
    return place(diagnostic.path, diagnostic.cell, diagnostic.line, diagnostic.column)
