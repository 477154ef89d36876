"""Turns the templates and tables of probes/*.toml into programs. README.md explains their form."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import tomllib
from patterns import spelled_out

TABLES = Path(__file__).with_name("probes")

# One choice along an axis: for each placeholder, its label in the id and its text in the program.
Choice = dict[str, tuple[str, str]]


def all_probes() -> dict[str, str]:
    """The source of each probe, by id."""
    files = {it.stem: tomllib.loads(it.read_text(encoding="utf-8")) for it in sorted(TABLES.glob("*.toml"))}
    common = files.pop("common")
    probes = {}
    for families in files.values():
        definitions = common | families.pop("definitions", {})
        for id_template, axes in families.items():
            for name, body in _family(id_template, axes.pop("program", "$case"), axes):
                source = _with_definitions(body, definitions)
                if probes.setdefault(name, source) != source:
                    raise ValueError(f"two probes are called {name}")
    return probes


def _family(id_template: str, program: str, axes: dict) -> Iterator[tuple[str, str]]:
    for choices in itertools.product(*itertools.starmap(_choices, axes.items())):
        name, body = id_template, program
        for placeholder, (label, text) in (item for choice in choices for item in choice.items()):
            name, body = name.replace(f"${placeholder}", label), body.replace(f"${placeholder}", text.strip())
        yield name, body


def _choices(placeholders: str, rows: str | dict[str, str]) -> list[Choice]:
    if isinstance(rows, dict):
        return [{placeholders: row} for row in rows.items()]
    table = [it.split(" @ ") for row in rows.strip().splitlines() for it in spelled_out(row)]
    return [{name: (_label(it), it) for name, it in zip(placeholders.split(), row, strict=True)} for row in table]


def _label(text: str) -> str:
    """`Dense(3, activation="relu")` becomes `Dense/3,activation=relu`."""
    text = re.sub(r"""[\s"']|keras\.(\w+\.)?""", "", text)
    if call := re.fullmatch(r"([\w.]+)\((.*)\)", text):
        return f"{call[1]}/{call[2] or 'default'}"
    return text.strip(",") or "default"


def _with_definitions(body: str, definitions: dict[str, str]) -> str:
    """Put before the body the definition of each name that it uses and does not bind, and theirs before those."""
    source = body.strip() + "\n"
    unbound = _unbound(source)
    for name, definition in reversed(definitions.items()):
        if name in unbound:
            source = f"{definition.strip()}\n{source}"
            unbound |= _unbound(definition)
    return source


def _unbound(source: str) -> set[str]:
    names = [it for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Name)]
    return {it.id for it in names} - {it.id for it in names if isinstance(it.ctx, ast.Store)}
