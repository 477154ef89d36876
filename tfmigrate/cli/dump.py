"""`tfmigrate dump`."""

from __future__ import annotations

import argparse
import json
import os
import sys

import msgspec

from tfmigrate import report
from tfmigrate.api.run import Run, resolved
from tfmigrate.base.errors import UsageError
from tfmigrate.base.text import place
from tfmigrate.cli.status import CLEAN, FAILED
from tfmigrate.config.settings import Options
from tfmigrate.lint.results import CheckResult
from tfmigrate.report.terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a Python file or notebook; the project around it is read too")
    parser.add_argument("--output-format", choices=("text", "json"), default="text", help="[text]")


def run(arguments: argparse.Namespace) -> int:
    if os.path.isdir(arguments.file):
        raise UsageError(f"dump takes one file, but {arguments.file} is a folder")
    inferred, problems = Run([arguments.file], Options(no_cache=True, force_exclude=False)).infer()
    output = Terminal(sys.stdout)
    if arguments.output_format == "json":
        output.write(json.dumps(msgspec.to_builtins(inferred), indent=2) + "\n")
    else:
        output.print(
            [
                (place(resolved(arguments.file), it.cell, it.line), "dim"),
                (f" [{it.context}]", "cyan"),
                (f" {it.name}: {it.value}" if it.name else "", ""),
            ]
            for it in inferred
        )
    report.print_problems(Terminal(sys.stderr), CheckResult([], 1, problems, []))
    return FAILED if problems else CLEAN
