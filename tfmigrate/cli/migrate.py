"""`tfmigrate migrate`: fix a program until its run on Keras 3 agrees with its run on Keras 2."""

from __future__ import annotations

import argparse
import signal

from tfmigrate.base.errors import UsageError
from tfmigrate.cli import sides
from tfmigrate.cli.status import CLEAN, FAILED, FINDINGS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Record COMMAND on Keras 2, fix the code, and run it on Keras 3, until the runs agree or nothing more helps. "
        "Unsafe fixes are applied too, and taken back if they make matters worse. The runs take place in copies of "
        "the project, and your files are written once, at the end."
    )
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND..."
    parser.epilog = (
        "Exit 0: the runs agree. 1: they differ, or the new code fails. 2: there is nothing to compare with."
    )
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="`python train.py`, `pytest` or a notebook")
    parser.add_argument("--allow-dirty", action="store_true", help="go on although there are uncommitted changes")
    sides.add_sides(parser, "the work tree")
    sides.add_steps(parser)
    sides.add_comparison(parser)


def run(args: argparse.Namespace) -> int:
    from tfmigrate.runtime.guest.verify.verdict import CannotRun
    from tfmigrate.runtime.host.migrate_command import migrate

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the runs are stopped, and their copies removed
    try:
        return {"same": CLEAN, "inconclusive": FAILED}.get(migrate(args).status, FINDINGS)
    except CannotRun as error:
        raise UsageError(str(error)) from error
