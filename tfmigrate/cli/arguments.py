"""Parse the command line, importing only the subcommand that it names."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from tfmigrate.base.errors import suggestion
from tfmigrate.base.version import __version__
from tfmigrate.cli.status import FAILED
from tfmigrate.report.terminal import Terminal

# Each module has `add_arguments(parser)` and `run(arguments)`.
_COMMANDS = {
    "migrate": ("tfmigrate.cli.migrate", "Fix a program until it runs on Keras 3 as on Keras 2. Runs your code."),
    "check": ("tfmigrate.cli.check", "Report code that breaks on Keras 3 or in graph mode."),
    "fix": ("tfmigrate.cli.fix", "Show the fixes as a diff, or apply them with --write."),
    "explain": ("tfmigrate.cli.explain", "Explain a rule or a TensorFlow error message, or list the rules."),
    "server": ("tfmigrate.cli.server", "Serve an editor, as a language server on standard input and output."),
    "dump": ("tfmigrate.cli.dump", "Show what the analysis infers about each line of a file."),
    "verify": ("tfmigrate.cli.verify", "Compare a command's run, or a model, on Keras 2 and 3. Runs your code."),
    "convert": ("tfmigrate.cli.convert", "Turn models and weights that Keras 2 saved into files of Keras 3."),
    "trace": ("tfmigrate.cli.trace", "Record what the values are in a run, for check and fix. Runs your code."),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        errors = Terminal(sys.stderr)
        errors.error(message)
        errors.print([[(f"See `{self.prog} --help` for usage.", "")]])
        sys.exit(FAILED)


def parse(argv: Sequence[str]) -> tuple[Callable[[argparse.Namespace], int], argparse.Namespace]:
    if not argv or argv[0] not in _COMMANDS:
        _exit_without_command(argv)
    module_name, description = _COMMANDS[argv[0]]
    command = importlib.import_module(module_name)
    parser = _Parser(prog=f"tfmigrate {argv[0]}", description=description, allow_abbrev=False)
    command.add_arguments(parser)
    # Paths may stand on both sides of an option, as when pre-commit appends them. Before Python 3.12 the parser
    # for that mishandles `--`, and it never takes the rest of a line as a command.
    is_plain = "--" in argv or argv[0] in ("trace", "migrate")
    arguments, unknown = (parser.parse_known_args if is_plain else parser.parse_known_intermixed_args)(argv[1:])
    if unknown:
        flags = [flag for action in parser._actions for flag in action.option_strings]
        parser.error(f"unexpected argument `{unknown[0]}`{suggestion(unknown[0].partition('=')[0], flags)}")
    arguments.after_dashes = list(argv[argv.index("--") + 1 :]) if "--" in argv else []
    return command.run, arguments


def _exit_without_command(argv: Sequence[str]) -> NoReturn:
    parser = _Parser(
        prog="tfmigrate",
        description="Find and fix TensorFlow code that breaks on Keras 3 or in graph mode.",
        epilog="`tfmigrate COMMAND --help` lists a command's options.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"tfmigrate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (_, description) in _COMMANDS.items():
        commands.add_parser(name, help=description)
    if argv and not argv[0].startswith("-"):
        hint = suggestion(argv[0], _COMMANDS) or f"; to check it, run `tfmigrate check {argv[0]}`"
        parser.error(f"unknown command `{argv[0]}`{hint}")
    parser.parse_args(argv[:1])
    parser.print_help(sys.stderr)
    sys.exit(FAILED)
