"""Give findings their lines and columns, and keep those that count."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tfmigrate.engine.merging import without_fix
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.registry import all_rules
from tfmigrate.lint.results import Diagnostic, Evidence
from tfmigrate.source.file import SourceFile


class Report(NamedTuple):
    finding: Finding
    diagnostic: Diagnostic


def diagnose(
    findings: Sequence[Finding], sources: Mapping[str, SourceFile], keep: Callable[[list[Diagnostic]], list[Diagnostic]]
) -> list[Report]:
    reports = [Report(finding, _diagnostic(finding, sources)) for finding in findings]
    kept = set(map(id, keep([report.diagnostic for report in reports])))
    silenced = {(it.code, it.link) for it, diagnostic in reports if it.link and id(diagnostic) not in kept}
    result = []
    for finding, diagnostic in reports:
        if id(diagnostic) in kept:
            if (finding.code, finding.link) in silenced:
                finding = without_fix(finding, "a finding that belongs with it is suppressed")
                diagnostic = _diagnostic(finding, sources)
            result.append(Report(finding, diagnostic))
    return result


def _diagnostic(finding: Finding, sources: Mapping[str, SourceFile]) -> Diagnostic:
    source, fix = sources[finding.path], finding.fix
    start, end = map(source.position, finding.span)
    evidence = {}
    for step in (it for it in finding.evidence if it.path in sources):  # support code is no file of the project
        line, _, cell = sources[step.path].position(step.offset)
        evidence[step.path, line, step.note, cell] = Evidence(sources[step.path].path, line, step.note, cell)
    return Diagnostic(
        code=finding.code,
        name=all_rules()[finding.code].name,
        path=source.path,
        line=start.line,
        column=start.column,
        end_line=end.line,
        end_column=end.column,
        cell=start.cell,
        severity="error" if finding.is_error else "warning",
        silent=finding.is_silent,
        message=finding.message,
        evidence=tuple(evidence.values()),
        fix=None if fix is None else "unsafe" if fix.is_unsafe else "safe",
        advice=fix.title if fix else finding.advice,
        caveat=fix.caveat if fix else None,
        source=source,
        span=finding.span,
        statement=finding.statement,
    )
