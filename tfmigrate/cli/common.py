"""What `check` and `fix` share: their options, starting a run, and its exit code."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from tfmigrate.api.run import Run, resolved
from tfmigrate.base.errors import UsageError
from tfmigrate.cli.status import CLEAN, FAILED, FINDINGS
from tfmigrate.config.settings import DEFAULT_BASELINE, DEFAULT_CACHE, Options
from tfmigrate.lint.results import CheckResult
from tfmigrate.report import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] [PATH ...]"
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders, or - for standard input [.]")
    switch = argparse.BooleanOptionalAction

    add = parser.add_argument_group("rules").add_argument
    add("--select", action="extend", type=_listed, metavar="RULES", help="codes, prefixes or names to check [ALL]")
    add("--ignore", action="extend", type=_listed, metavar="RULES", help="codes, prefixes or names to leave out")
    add("--per-file-ignores", action="extend", type=_listed, metavar="GLOB:RULE", help="leave a rule out in some files")
    add("--keras-version", metavar="VERSION", help="3, a release such as 3.10, or 2 for graph and data rules alone [3]")
    add(
        "--target", choices=("keras3", "tf-keras"), help="migrate to Keras 3, or stay on Keras 2 with tf_keras [keras3]"
    )
    add("--assume-keras-tensors", action="append", metavar="GLOB", help="take unknown values there for KerasTensors")
    add("--trace", metavar="FILE", help="use what `tfmigrate trace` recorded")
    add("--baseline", metavar="FILE", help=f"leave out the findings recorded there [{DEFAULT_BASELINE}]")
    add("--no-baseline", action="store_true", help="include the findings in the baseline")

    add = parser.add_argument_group("fixes").add_argument
    add("--unsafe-fixes", action=switch, help="include fixes that may change results, file names or layer names")
    add("--keras-ops", action=switch, help="fix with keras.ops where it can; the result needs Keras 3")

    add = parser.add_argument_group("files").add_argument
    add("--exclude", action="extend", type=_listed, metavar="GLOBS", help="skip these, in place of the configured ones")
    add("--extend-exclude", action="extend", type=_listed, metavar="GLOBS", help="skip these as well")
    add("--force-exclude", action=switch, help="skip excluded files even when they are named")
    add("--respect-gitignore", action=switch, help="skip what git ignores [on]")
    add("--stdin-filename", metavar="PATH", help="read standard input as if it were this file")

    add = parser.add_argument_group("output").add_argument
    add("--output-format", choices=FORMATS, default="full", metavar="FORMAT", help=f"{', '.join(FORMATS)} [full]")
    add("--statistics", action="store_true", help="count the findings of each rule instead of listing them")
    add("-q", "--quiet", action="store_true", help="print no summary and no progress bar")
    add("--fail-on", choices=("warning", "error"), help="the lowest severity that exits 1 [warning]")
    add("--exit-zero", action="store_true", help="exit 0 even when there are findings")

    group = parser.add_argument_group("running")
    add = group.add_mutually_exclusive_group().add_argument
    add("--config", metavar="FILE", help="take [tool.tfmigrate] from this file, not the nearest pyproject.toml")
    add("--isolated", action="store_true", help="ignore every pyproject.toml")
    add = group.add_argument
    add("-n", "--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help=f"[$TFMIGRATE_CACHE_DIR, or {DEFAULT_CACHE} at the project's root]")
    add_jobs(add)


def add_jobs(add: Callable[..., object]) -> None:
    add("-j", "--jobs", type=_positive, default=_usable_cores(), metavar="N", help="worker processes [all cores]")


def standard_input(arguments: argparse.Namespace) -> dict[Path, bytes]:
    """The piped file under its name; empty when the run is on files."""
    if arguments.stdin_filename is None and "-" not in arguments.paths:
        return {}
    if arguments.paths not in ([], ["-"]):
        raise UsageError("standard input cannot be combined with other paths")
    path = resolved(arguments.stdin_filename or "-")
    if os.path.isdir(path):
        raise UsageError(f"--stdin-filename needs the name of a file, but {arguments.stdin_filename} is a folder")
    return {path: sys.stdin.buffer.read()}


def start(arguments: argparse.Namespace, piped: dict[Path, bytes], progress: Callable[[str, int, int], None]) -> Run:
    if arguments.statistics and arguments.output_format in ("github", "sarif"):
        raise UsageError(f"--statistics has no {arguments.output_format} format; use full, concise or json")
    given = {name: getattr(arguments, name) for name in Options.__struct_fields__}
    given["per_file_ignores"] = _rules_by_glob(arguments.per_file_ignores)
    options = Options(**{name: value for name, value in given.items() if value is not None})
    return Run(list(piped) or arguments.paths or ["."], options, piped, progress)


def exit_status(arguments: argparse.Namespace, run: Run, result: CheckResult, has_pending_fixes: bool = False) -> int:
    if result.problems:
        return FAILED
    fails = has_pending_fixes or any(map(run.configuration.fails_run, result.diagnostics))
    return FINDINGS if fails and not arguments.exit_zero else CLEAN


def _rules_by_glob(pairs: list[str] | None) -> dict[str, list[str]] | None:
    if pairs is None:
        return None
    rules: dict[str, list[str]] = {}
    for pair in pairs:
        glob, _, rule = pair.rpartition(":")
        if not glob:
            raise UsageError(f"--per-file-ignores takes GLOB:RULE, such as tests/*:TFM101, but got `{pair}`")
        rules.setdefault(glob, []).append(rule)
    return rules


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 1, but got `{text}`")
    return int(text)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
