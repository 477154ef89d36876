"""Writes docs/differences.md from the rows and their measured outcomes."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections import Counter
from pathlib import Path

from judging import Verdict
from kinds import Kind

PAGE = Path(__file__).parents[2] / "docs" / "differences.md"

METHOD = """\
The [sweep](../benchmarks/sweep/README.md) generates this page. It ran {count:,} small programs on {old} and on {new},
on a CPU, with the same weights and inputs. {differing:,} of them differed. They call the public layers, activations,
losses, metrics, optimizers, schedules, initializers, regularizers, constraints, callbacks and utilities of Keras 2,
alone and in combination. Numbers count as equal within one part in 10,000, and random results are compared by their
distribution.

The last column says what tfmigrate does about each program that shows the difference. **Repaired** means that it gives
its Keras 2 results on Keras 3 after `tfmigrate fix --unsafe-fixes`. **Reported** means a finding without that proof."""


def write_page(kinds: list[Kind], verdict: Verdict, **figures: object) -> None:
    method = METHOD.format(differing=verdict.differing, **figures)
    lines = ["# What silently differs between Keras 2 and Keras 3", ""]
    for paragraph in method.split("\n\n"):
        lines += [textwrap.fill(paragraph, 120), ""]
    matter = [it for it in kinds if not it.harmless]
    for heading, raises in ("Silent differences", False), ("Differences that raise an error", True):
        chosen = [it for it in matter if bool(it.raises) == raises]
        lines += [f"## {heading}", "", f"There are {len(chosen)} kinds.", ""]
        for subject, group in itertools.groupby(chosen, lambda it: it.subject):
            rows = {it: _outcome(it, verdict.outcomes[it]) for it in group}
            lines += [f"### {subject.replace('-', ' ').capitalize()}", "", *_table("tfmigrate", rows), ""]
    harmless = {it: it.harmless for it in kinds if it.harmless}
    lines += ["## Differences that do not matter", "", *_table("Why", harmless), ""]
    PAGE.write_text("\n".join(lines), encoding="utf-8")


def _table(last: str, rows: dict[Kind, str]) -> list[str]:
    body = [f"| {it.title} | {it.keras2} | {it.keras3} | {text} |" for it, text in rows.items()]
    return [f"| Where | Keras 2 | Keras 3 | {last} |", "|---|---|---|---|", *body]


def _outcome(kind: Kind, outcomes: Counter[str]) -> str:
    counted = [f"{count} {name}" if len(+outcomes) > 1 else name for name, count in (+outcomes).most_common()]
    anchor = re.search(rf"\[{kind.rule}\]\((#.*?)\)", PAGE.with_name("rules.md").read_text(encoding="utf-8"))
    return f"[{kind.rule}](rules.md{anchor[1] if anchor else ''}): {', '.join(counted)}"
