"""`tfmigrate verify`: compare what the old code does on Keras 2 with what the new code does on Keras 3."""

from __future__ import annotations

import argparse

from tfmigrate.base.errors import UsageError
from tfmigrate.cli import sides
from tfmigrate.runtime.guest.verify.verdict import Verdict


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
    sides.add_sides(parser, "HEAD")
    sides.add_steps(parser)
    sides.add_comparison(parser)
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        choices=["gradients", "training", "losses", "predict", "reload"],
        help="leave out a check of builders; may be repeated",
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

        verdicts = verify(args, list(map(sides.builder, args.builders)))
    (print_json if args.output_format == "json" else print_table)(verdicts)
    statuses = {verdict.status for verdict in verdicts}
    return 0 if statuses == {"same"} else 1 if statuses <= {"same", "different"} else 2


def _of_command(args: argparse.Namespace, command: list[str]) -> Verdict:
    from tfmigrate import api
    from tfmigrate.runtime.host.command_run import verify_command
    from tfmigrate.runtime.host.verify_report import explained

    verdict, options = verify_command(args, command), api.Options(no_cache=True, no_baseline=True)
    return explained(verdict, api.check(args.after, options).diagnostics if verdict.status == "different" else [])


def _is_builder(text: str) -> bool:
    try:
        return bool(sides.builder(text))
    except UsageError:
        return False
