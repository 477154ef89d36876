"""Show results to people and to other programs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmigrate.base.text import relative

if TYPE_CHECKING:
    from tfmigrate.lint.results import CheckResult
    from tfmigrate.report.terminal import Terminal

FORMATS_FOR_PEOPLE = ("full", "concise")
FORMATS = (*FORMATS_FOR_PEOPLE, "json", "github", "sarif")


def print_findings(terminal: Terminal, result: CheckResult, output_format: str, statistics: bool) -> None:
    if output_format in FORMATS_FOR_PEOPLE:
        from tfmigrate.report import findings

        if statistics:
            terminal.print(findings.statistics(result.diagnostics))
        elif output_format == "concise":
            terminal.print(map(findings.concise, result.diagnostics))
        else:
            terminal.print(line for found in result.diagnostics for line in findings.full(found, terminal.width))
        return
    from tfmigrate.report import machine, sarif

    if output_format == "github":
        terminal.write(machine.github_annotations(result))
    elif output_format == "sarif":
        terminal.write(machine.as_json(sarif.log(result)))
    else:
        terminal.write(machine.as_json((machine.statistics if statistics else machine.findings)(result.diagnostics)))


def print_problems(terminal: Terminal, result: CheckResult) -> None:
    for notice in result.notices:
        terminal.note(f"{relative(notice.path)}: {notice.message}")
    for problem in result.problems:
        terminal.error(f"{relative(problem.path)}: {problem.message}")
