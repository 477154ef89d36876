"""`tfmigrate explain`."""

from __future__ import annotations

import argparse
import sys

from tfmigrate.base.errors import UsageError, suggestion
from tfmigrate.cli.status import CLEAN, FINDINGS
from tfmigrate.lint.errors import causes_of, suspects_for
from tfmigrate.lint.registry import Rule, all_rules
from tfmigrate.report.rules import print_documentation, print_list
from tfmigrate.report.terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RULE_OR_ERROR",
        help="a rule's code, code prefix or name; a TensorFlow error message; or - to read one from standard input",
    )


def run(arguments: argparse.Namespace) -> int:
    output = Terminal(sys.stdout)
    rules = list(all_rules().values())
    if not arguments.words:
        print_list(output, rules)
        return CLEAN
    query = sys.stdin.buffer.read().decode(errors="replace") if arguments.words == ["-"] else " ".join(arguments.words)
    query = query.strip()
    if not query:
        raise UsageError("nothing to explain: the text is empty")
    if named := [rule for rule in rules if rule.code.startswith(query.upper()) or rule.name == query.lower()]:
        return _show(output, named)
    for find, sentence in (
        (causes_of, "This error points to {}. `tfmigrate check` finds the place."),
        (suspects_for, "This error has several causes. `tfmigrate check` tells whether yours is {}."),
    ):
        if causes := find(query):
            codes = " or ".join(f"{rule.code} ({rule.name})" for rule in causes)
            output.print_wrapped([[(sentence.format(codes), "bold")], []])
            return _show(output, causes)
    if len(query.split()) == 1:
        hint = suggestion(query, [word for rule in rules for word in (rule.code, rule.name)])
        raise UsageError(f"unknown rule `{query}`{hint or '; `tfmigrate explain` lists the rules'}")
    output.print_wrapped([[("No rule knows this error message. `tfmigrate check` may still find its cause.", "")]])
    return FINDINGS


def _show(output: Terminal, rules: list[Rule]) -> int:
    if len(rules) == 1:
        print_documentation(output, rules[0])
    else:
        print_list(output, rules)
    return CLEAN
