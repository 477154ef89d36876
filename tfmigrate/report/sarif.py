"""Findings as a SARIF 2.1.0 log."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from tfmigrate.base.text import relative
from tfmigrate.base.version import __version__
from tfmigrate.config.baseline import fingerprint
from tfmigrate.lint.registry import Rule, all_rules
from tfmigrate.lint.results import CheckResult, Diagnostic

Json = dict[str, object]


def log(result: CheckResult) -> Json:
    notifications = [
        {"level": level, "message": _message(problem.message), "locations": [_location(problem.path)]}
        for level, problems in (("note", result.notices), ("error", result.problems))
        for problem in problems
    ]
    driver = {"name": "tfmigrate", "version": __version__, "rules": list(map(_rule, all_rules().values()))}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {"driver": driver},
                "columnKind": "unicodeCodePoints",
                "invocations": [
                    {"executionSuccessful": not result.problems, "toolExecutionNotifications": notifications}
                ],
                "results": list(_results(result.diagnostics)),
            }
        ],
    }


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(" ".join(rule.documentation.split("\n\n")[:2]).split())},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
    }


def _results(diagnostics: list[Diagnostic]) -> Iterator[Json]:
    """Code scanning follows an alert by this one fingerprint. Findings that are alike are told apart by their order."""
    seen: Counter[tuple[Path, str, str]] = Counter()
    for found in diagnostics:
        key = found.path, found.code, fingerprint(found)
        seen[key] += 1
        yield {**_result(found), "partialFingerprints": {"primaryLocationLineHash": f"{key[2]}:{seen[key]}"}}


def _result(found: Diagnostic) -> Json:
    region = {
        "startLine": found.line,
        "startColumn": found.column,
        "endLine": found.end_line,
        "endColumn": found.end_column,
    }
    where = f"Cell {found.cell}, line {found.line}: " if found.cell else ""
    return {
        "ruleId": found.code,
        "level": found.severity,
        "message": _message(where + found.message),
        "locations": [_location(found.path, found.cell, region)],
        "relatedLocations": [
            {"id": number, "message": _message(step.note), **_location(step.path, step.cell, {"startLine": step.line})}
            for number, step in enumerate(found.evidence, 1)
        ],
        "properties": {"fix": found.fix, "advice": found.advice, "caveat": found.caveat, "silent": found.silent},
    }


def _location(path: Path, cell: int | None = None, region: dict[str, int] | None = None) -> Json:
    physical: Json = {"artifactLocation": {"uri": quote(os.fsencode(relative(path)))}}
    if cell:
        # A region counts lines of the file, here of JSON. Code scanning insists on one, so it gets the first line.
        physical["region"] = {"startLine": 1}
        return {"physicalLocation": physical, "properties": {"cell": cell, **(region or {})}}
    return {"physicalLocation": {**physical, "region": region} if region else physical}


def _message(text: str) -> Json:
    # Viewers turn `[text](target)` into a link.
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}
