"""`tfmigrate fix`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tfmigrate import report
from tfmigrate.cli import common
from tfmigrate.report import summary
from tfmigrate.report.diff import print_diff
from tfmigrate.report.progress import ProgressBar
from tfmigrate.report.terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write", action="store_true", help="change the files instead of showing a diff")
    parser.add_argument("--show-generated", action="store_true", help="show support code in a diff at a terminal")
    common.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    output, errors = Terminal(sys.stdout), Terminal(sys.stderr)
    piped = common.standard_input(arguments)
    fixed: dict[Path, bytes] = {}
    try:
        with ProgressBar(hidden=arguments.quiet) as progress:
            started = common.start(arguments, piped, progress)
            result = started.fix_and_write() if arguments.write else started.fix()
        fixed = {change.after.path: change.after.data for change in result.changes}
    finally:
        # An editor replaces its buffer with the output, so the code comes back even when the run fails.
        if arguments.write:
            for path, data in piped.items():
                output.write_bytes(fixed.get(path, data))
    if not arguments.write:
        print_diff(output, errors, result.changes, arguments.show_generated)
    # A diff or fixed code has standard output to itself.
    messages = output if arguments.write and not piped else errors
    report.print_findings(messages, result, arguments.output_format, arguments.statistics)
    report.print_problems(errors, result)
    if not arguments.quiet:
        terminal = messages if arguments.output_format in report.FORMATS_FOR_PEOPLE else errors
        terminal.print_wrapped(summary.of_fix(result, started.baselined, written=arguments.write))
    return common.exit_status(arguments, started, result, has_pending_fixes=bool(fixed) and not arguments.write)
