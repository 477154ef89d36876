"""`tfmigrate server`."""

from __future__ import annotations

import argparse

from tfmigrate.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="does nothing; some editors pass it")
    common.add_jobs(parser.add_argument)


def run(arguments: argparse.Namespace) -> int:
    from tfmigrate.server.protocol import serve

    return 0 if serve(arguments.jobs) else 1  # as the protocol asks
