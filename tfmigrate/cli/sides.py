"""The options of the commands that run the old code on Keras 2 and the new code on Keras 3."""

from __future__ import annotations

import argparse
import math
import os
from pathlib import Path

from tfmigrate.base.errors import UsageError


def add_sides(parser: argparse.ArgumentParser, old_code: str) -> None:
    before = parser.add_mutually_exclusive_group()
    before.add_argument("--before", type=Path, metavar="DIR", help="folder with the old code")
    before.add_argument("--before-ref", metavar="REV", help=f"Git revision with the old code (default: {old_code})")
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
        help="interpreter with Keras 3 (default: the active environment or .venv; for builders, tfmigrate's own)",
    )


def add_steps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--steps", type=_count, default=200, metavar="N", help="end a command's training after N steps (default: 200)"
    )


def add_comparison(parser: argparse.ArgumentParser, timeout: int = 600) -> None:
    parser.add_argument(
        "--rtol", type=_tolerance, help="relative tolerance (default: 1e-4, or more for models that compute in 16 bits)"
    )
    parser.add_argument("--atol", type=_tolerance, default=1e-6, help="absolute tolerance (default: 1e-6)")
    parser.add_argument("--seed", type=_seed, default=0, help="seed of the weights and inputs (default: 0)")
    parser.add_argument(
        "--timeout", type=_seconds, default=timeout, metavar="SECONDS", help=f"limit for each run (default: {timeout})"
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def builder(text: str) -> str:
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
