"""`tfmigrate verify`: compare what the old code does on Keras 2 with what the new code does on Keras 3."""

from __future__ import annotations

import argparse
import math
import os
from pathlib import Path

from tfmigrate.base.errors import UsageError
from tfmigrate.base.text import place
from tfmigrate.runtime.guest.verify.verdict import Verdict

_MOST_SUSPECTS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Run the old code on Keras 2 and the new code on Keras 3, and compare them. With a COMMAND, both run in copies "
        "of the project with chance pinned, and their training steps, results and weights are compared. With builders, "
        "each model gets the same weights and inputs, and its outputs, gradients and reloading are compared."
    )
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND...\n       %(prog)s [OPTIONS] MODULE:BUILDER..."
    parser.epilog = "Exit 0: the same. 1: different. 2: could not run, or the run proved nothing."
    parser.add_argument(
        "builders",
        nargs="+",
        metavar="COMMAND | MODULE:BUILDER",
        help="`python train.py`, `pytest` or a notebook; or functions that return a model, or a model and its inputs",
    )
    before = parser.add_mutually_exclusive_group()
    before.add_argument("--before", type=Path, metavar="DIR", help="folder with the old code")
    before.add_argument("--before-ref", metavar="REV", help="Git revision with the old code (default: HEAD)")
    parser.add_argument(
        "--after", type=Path, default=Path(), metavar="DIR", help="folder with the new code (default: .)"
    )
    parser.add_argument(
        "--before-python",
        default=os.environ.get("TFMIGRATE_KERAS2_PYTHON"),
        metavar="PYTHON",
        help="interpreter with Keras 2 or tf_keras (default: $TFMIGRATE_KERAS2_PYTHON, else as --after-python's)",
    )
    parser.add_argument(
        "--after-python",
        metavar="PYTHON",
        help="interpreter with Keras 3 (default: for a command the active environment or .venv, else tfmigrate's own)",
    )
    parser.add_argument(
        "--steps", type=_count, default=200, metavar="N", help="end a command's training after N steps (default: 200)"
    )
    parser.add_argument(
        "--rtol", type=_tolerance, help="relative tolerance (default: 1e-4, or more for models that compute in 16 bits)"
    )
    parser.add_argument("--atol", type=_tolerance, default=1e-6, help="absolute tolerance (default: 1e-6)")
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        choices=["gradients", "training", "losses", "predict", "reload"],
        help="leave out a check of builders; may be repeated",
    )
    parser.add_argument("--seed", type=_seed, default=0, help="seed of the weights and inputs (default: 0)")
    parser.add_argument(
        "--timeout", type=_seconds, default=600, metavar="SECONDS", help="limit per run or builder (default: 600)"
    )
    parser.add_argument("--output-format", choices=["table", "json"], default="table", help="default: table")


def run(args: argparse.Namespace) -> int:
    from tfmigrate.runtime.host.verify_report import print_json, print_table

    command = args.after_dashes
    if command and not all(_is_builder(it) for it in command):
        if args.builders != command:
            raise UsageError("give either builders or a command, not both")
        verdicts = [_of_command(args, command)]
    else:
        from tfmigrate.runtime.host.verify_run import verify

        verdicts = verify(args, list(map(_builder, args.builders)))
    (print_json if args.output_format == "json" else print_table)(verdicts)
    statuses = {verdict.status for verdict in verdicts}
    return 0 if statuses == {"same"} else 1 if statuses <= {"same", "different"} else 2


def _of_command(args: argparse.Namespace, command: list[str]) -> Verdict:
    from tfmigrate import api
    from tfmigrate.lint.errors import causes_of
    from tfmigrate.runtime.host.command_run import verify_command

    verdict = verify_command(args, command)
    if verdict.error and verdict.error.side == "after":
        verdict.notes += [f"{it.code} {it.name} explains such an error" for it in causes_of(verdict.error.cause)]
    elif verdict.status == "different":
        found = api.check(args.after, api.Options(no_cache=True, no_baseline=True)).diagnostics
        suspects = [
            f"{it.code} at {place(it.path, it.cell, it.line)} may explain it: {it.message}" for it in found if it.silent
        ]
        verdict.notes[:0] = suspects[:_MOST_SUSPECTS]
    return verdict


def _is_builder(text: str) -> bool:
    try:
        return bool(_builder(text))
    except UsageError:
        return False


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _builder(text: str) -> str:
    module, _, function = text.rpartition(":")
    if module.endswith(".py") and not Path(module).anchor:
        module = ".".join(Path(module).with_suffix("").parts)
    if not all(module.split(".")) or "/" in module or not all(map(str.isidentifier, function.split("."))):
        raise UsageError(
            f"{text!r} is not like `package.module:function` or `folder/file.py:function`; a command goes after --"
        )
    return f"{module}:{function}"


def _tolerance(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a finite number of at least 0")
    return number


def _seconds(text: str) -> float:
    if not 0 < _tolerance(text) <= 10**6:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and at most 1000000")
    return float(text)


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)
