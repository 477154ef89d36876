"""The rows of differences.toml, whose head explains the columns."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from comparing import ERROR
from patterns import matches

TABLE = Path(__file__).with_name("differences.toml")


@dataclass(frozen=True, eq=False)
class Kind:
    subject: str
    title: str
    keras2: str
    keras3: str
    probes: list[str]
    quantities: list[str] = field(default_factory=lambda: ["*"])
    raises: str | None = None
    rule: str | None = None
    harmless: str | None = None

    def __post_init__(self) -> None:
        if bool(self.rule) == bool(self.harmless):
            raise ValueError(f"{self.title}: a row needs a rule, or a reason why it is harmless")

    def covers(self, probe: str, quantity: str, run: dict) -> bool:
        if quantity == ERROR:
            return bool(self.raises) and matches(run["error"], [f"{self.raises}*"]) and matches(probe, self.probes)
        return not self.raises and matches(quantity, self.quantities) and matches(probe, self.probes)


def load() -> list[Kind]:
    subjects = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    return [Kind(subject, **row) for subject, rows in subjects.items() for row in rows]
