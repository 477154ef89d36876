"""Write docs/rules.md from the rules' docstrings."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from tfmigrate.lint.registry import Rule, all_rules

PAGE = Path(__file__).parents[1] / "docs" / "rules.md"
INTRODUCTION = """\
# Rules

<!-- Generated from the rules' docstrings by scripts/generate_rule_reference.py. -->

TFM1 rules find what breaks on Keras 3, TFM2 rules what breaks in graph mode, TFM3 rules faults in input
pipelines, and TFM4 rules what breaks on NumPy 2. `tfmigrate explain CODE` shows the same text in a terminal.

| Code | Name | Summary |
|---|---|---|
"""


def reference() -> str:
    rules = all_rules().values()
    return INTRODUCTION + "".join(map(table_row, rules)) + "".join(map(section, rules))


def table_row(rule: Rule) -> str:
    summary = rule.summary.replace("|", "\\|")
    return f"| [{rule.code}](#{rule.code.lower()}-{rule.name}) | {rule.name} | {summary} |\n"


def section(rule: Rule) -> str:
    # Code blocks are matched only so that the comments in them are not taken for headings.
    demoted = re.sub(r"(?ms)^```.*?^```|^(#+ )", lambda match: "#" * bool(match[1]) + match[0], rule.documentation)
    return f"\n## {rule.code} {rule.name}\n\n{demoted}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(reference(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != reference():
        sys.exit("docs/rules.md is out of date: run `python scripts/generate_rule_reference.py`")


if __name__ == "__main__":
    main()
