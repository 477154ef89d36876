"""`tfmigrate trace`: run a command, and record what the analysis cannot read from the code."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Run COMMAND, which executes your code, on Keras 3, and record the kind, dtype and shape of the values at your "
        "own lines for `check --trace` and `fix --trace`. TensorFlow ops on KerasTensors go through for this run."
    )
    parser.epilog = "Exits with the status of COMMAND, or 2 if it could not be traced."
    parser.usage = "%(prog)s --output FILE [--root DIR] -- COMMAND..."
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="where to write the trace")
    parser.add_argument(
        "--root", type=Path, default=Path(), metavar="DIR", help="record the files under DIR (default: .)"
    )
    parser.add_argument("traced_command", nargs="+", metavar="COMMAND", help="such as `python train.py` or `pytest`")


def run(args: argparse.Namespace) -> int:
    from tfmigrate.runtime.host.trace_run import trace

    return trace(args.traced_command, args.output, args.root.resolve())
