"""Find the rules whose faults cause an error message."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.lint.registry import Rule, Sign, all_rules

# Keras prints parts of its errors in bold, and a paste from a log keeps the codes.
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def causes_of(message: str) -> list[Rule]:
    causes = [rule for rule in all_rules().values() if _shows(message, rule.errors)]
    return [rule for rule in causes if rule.explains_alone] or causes


def suspects_for(message: str) -> list[Rule]:
    """The rules whose faults are among the causes of a message that has others too."""
    return [rule for rule in all_rules().values() if _shows(message, rule.hints)]


def _shows(message: str, signs: Sequence[Sign]) -> bool:
    plain = _COLOUR_CODE.sub("", message)
    texts = (plain, " ".join(plain.split()))  # a terminal or a chat may have wrapped the lines
    return any(sign(text) if callable(sign) else re.search(sign, text) for sign in signs for text in texts)
