"""`tfmigrate check`."""

from __future__ import annotations

import argparse
import sys

from tfmigrate import report
from tfmigrate.cli import common
from tfmigrate.cli.status import CLEAN, FAILED
from tfmigrate.report import summary
from tfmigrate.report.progress import ProgressBar
from tfmigrate.report.terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write-baseline", action="store_true", help="accept the current findings in the baseline")
    common.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.write_baseline:
        return _write_baseline(arguments)
    with ProgressBar(hidden=arguments.quiet) as progress:
        started = common.start(arguments, common.standard_input(arguments), progress)
        result = started.check()
    output = Terminal(sys.stdout)
    report.print_findings(output, result, arguments.output_format, arguments.statistics)
    report.print_problems(Terminal(sys.stderr), result)
    if arguments.output_format in report.FORMATS_FOR_PEOPLE and not arguments.quiet:
        output.print_wrapped(summary.of_check(result, started.baselined))
    return common.exit_status(arguments, started, result)


def _write_baseline(arguments: argparse.Namespace) -> int:
    with ProgressBar(hidden=arguments.quiet) as progress:
        result, files = common.start(arguments, common.standard_input(arguments), progress).write_baselines()
    report.print_problems(Terminal(sys.stderr), result)
    if files and not arguments.quiet:
        Terminal(sys.stdout).print_wrapped(summary.of_baseline(result, files))
    return FAILED if result.problems else CLEAN
