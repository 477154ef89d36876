"""`tfmigrate verify`: compare models built by the old code on Keras 2 and by the new code on Keras 3."""

from __future__ import annotations

import argparse
import math
import os
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Run your code: build each model from the old code on Keras 2 and from the new code on Keras 3, give both "
        "the same weights and inputs, and compare outputs, dtypes, trainable weights, gradients, and a save and reload."
    )
    parser.epilog = "Exit 0: the same. 1: different. 2: could not run, or the run proved nothing."
    parser.add_argument(
        "builders",
        nargs="+",
        type=_builder,
        metavar="MODULE:BUILDER",
        help="a function without arguments that returns a model, or a model and its inputs",
    )
    before = parser.add_mutually_exclusive_group()
    before.add_argument("--before", type=Path, metavar="DIR", help="folder with the old code")
    before.add_argument("--before-ref", metavar="REV", help="Git revision with the old code (default: HEAD)")
    parser.add_argument(
        "--after", type=Path, default=Path(), metavar="DIR", help="folder with the new code (default: .)"
    )
    parser.add_argument(
        "--before-python",
        default=os.environ.get("TFMIGRATE_KERAS2_PYTHON") or sys.executable,
        metavar="PYTHON",
        help="interpreter with Keras 2 (default: $TFMIGRATE_KERAS2_PYTHON, else the one running tfmigrate)",
    )
    parser.add_argument(
        "--after-python",
        default=sys.executable,
        metavar="PYTHON",
        help="interpreter with Keras 3 (default: the one running tfmigrate)",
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
        help="leave out a check; may be repeated",
    )
    parser.add_argument("--seed", type=_seed, default=0, help="seed of the weights and inputs (default: 0)")
    parser.add_argument(
        "--timeout", type=_seconds, default=600, metavar="SECONDS", help="limit per builder and side (default: 600)"
    )
    parser.add_argument("--output-format", choices=["table", "json"], default="table", help="default: table")


def run(args: argparse.Namespace) -> int:
    from tfmigrate.runtime.host.verify_report import print_json, print_table
    from tfmigrate.runtime.host.verify_run import verify

    verdicts = verify(args)
    (print_json if args.output_format == "json" else print_table)(verdicts)
    statuses = {verdict.status for verdict in verdicts}
    return 0 if statuses == {"same"} else 1 if statuses <= {"same", "different"} else 2


def _builder(text: str) -> str:
    module, _, function = text.rpartition(":")
    if module.endswith(".py") and not Path(module).anchor:
        module = ".".join(Path(module).with_suffix("").parts)
    if not all(module.split(".")) or "/" in module or not all(map(str.isidentifier, function.split("."))):
        raise argparse.ArgumentTypeError(f"{text!r} is not like `package.module:function` or `folder/file.py:function`")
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
