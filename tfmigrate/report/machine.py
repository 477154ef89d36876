"""Findings as JSON and as GitHub annotations."""

from __future__ import annotations

import json
from collections.abc import Sequence

from tfmigrate.base.text import place, printable, relative
from tfmigrate.lint.results import CheckResult, Diagnostic
from tfmigrate.report.findings import by_rule


def as_json(value: object) -> str:
    # GitHub's runner would obey `##[command]` even inside a JSON string.
    return json.dumps(value, indent=2).replace("##[", "##\\u005b") + "\n"


def findings(diagnostics: Sequence[Diagnostic]) -> list[dict[str, object]]:
    return [
        {
            "code": found.code,
            "name": found.name,
            "path": relative(found.path),
            "cell": found.cell,
            "line": found.line,
            "column": found.column,
            "end_line": found.end_line,
            "end_column": found.end_column,
            "severity": found.severity,
            "silent": found.silent,
            "message": found.message,
            "fix": found.fix,
            "advice": found.advice,
            "caveat": found.caveat,
            "evidence": [
                {"path": relative(step.path), "cell": step.cell, "line": step.line, "note": step.note}
                for step in found.evidence
            ],
        }
        for found in diagnostics
    ]


def statistics(diagnostics: Sequence[Diagnostic]) -> list[dict[str, object]]:
    return [
        {
            "code": group[0].code,
            "name": group[0].name,
            "count": len(group),
            "safe_fixes": sum(found.fix == "safe" for found in group),
            "unsafe_fixes": sum(found.fix == "unsafe" for found in group),
        }
        for group in by_rule(diagnostics)
    ]


def github_annotations(result: CheckResult) -> str:
    commands = [_annotation(found) for found in result.diagnostics]
    for level, problems in (("notice", result.notices), ("error", result.problems)):
        for problem in problems:
            name = relative(problem.path)
            commands.append(_command(level, {"title": "tfmigrate", "file": name}, [f"{name}: {problem.message}"]))
    return "".join(commands)


def _annotation(found: Diagnostic) -> str:
    properties: dict[str, object] = {"title": f"tfmigrate ({found.code})", "file": relative(found.path)}
    # A notebook's lines count within a cell, which GitHub cannot point at. It takes columns on one line only.
    if found.cell is None:
        properties |= {"line": found.line, "endLine": found.end_line}
        if found.line == found.end_line:
            properties |= {"col": found.column, "endColumn": found.end_column}
    lines = [
        f"{place(found.path, found.cell, found.line, found.column)}: {found.code} {found.message}",
        *(f"{step.note} ({place(step.path, step.cell, step.line)})" for step in found.evidence),
        *filter(None, [found.advice, found.caveat]),
    ]
    return _command(found.severity, properties, lines)


def _command(level: str, properties: dict[str, object], lines: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return printable(text).replace("%", "%25")

    fields = ",".join(
        f"{key}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {fields}::{'%0A'.join(map(escaped, lines))}\n"
