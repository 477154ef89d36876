"""Discover the rules. A rule's module docstring is its only documentation."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from tfmigrate.lint.guards import Guard

if TYPE_CHECKING:
    from tfmigrate.analysis.domain.facts import Facts
    from tfmigrate.lint.findings import Companion, Finding

Check: TypeAlias = "Callable[[Facts], Iterable[Finding | Companion]]"
Sign: TypeAlias = "str | Callable[[str], object]"


class Rule(Struct, frozen=True):
    code: str
    name: str
    documentation: str
    """Markdown whose first line is a summary."""
    errors: tuple[Sign, ...]
    """Regular expressions or tests for the error messages and warnings that this fault causes, and others do not."""
    hints: tuple[Sign, ...]
    """As `errors`, for messages that have other causes too."""
    explains_alone: bool
    """A message that shows one of its `errors` points to no other rule, whatever else it shows."""
    check: Check
    keras: tuple[int, ...]
    """The major versions of Keras on which the fault occurs."""
    since: tuple[int, ...]
    """The first release with the fault."""
    guard: Guard
    raises: frozenset[str]
    """The exceptions that the fault may raise, and their base classes."""
    restores_keras2: bool
    """Nothing need fail: its fix only brings back what Keras 2 did, so code written for Keras 3 is exempt."""
    on_tf_keras: bool
    """It holds for code on tf_keras too. With no version in `keras`, only where that is the target."""

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]

    @property
    def is_keras3_only(self) -> bool:
        return 2 not in self.keras

    def holds_for(self, release: tuple[int, ...], on_tf_keras: bool) -> bool:
        if on_tf_keras:
            return self.on_tf_keras or 2 in self.keras
        return release[0] in self.keras and release >= self.since


class OperatorNotAllowedInGraphError(TypeError):
    """Stands for TensorFlow's class of this name."""


class InaccessibleTensorError(ValueError):
    """Stands for TensorFlow's class of this name."""


_registered: dict[str, Rule] = {}


def rule(
    code: str,
    name: str,
    *,
    keras: tuple[int, ...],
    since: tuple[int, ...] = (),
    guard: Guard = Guard.NONE,
    raises: Sequence[type[Exception]] = (),
    restores_keras2: bool = False,
    on_tf_keras: bool = False,
    errors: Sequence[Sign] = (),
    hints: Sequence[Sign] = (),
    explains_alone: bool = False,
) -> Callable[[Check], Check]:
    """Register the decorated function as a rule's check. It gets no fact that the guard covers."""

    def register(check: Check) -> Check:
        if taken := next((it for it in _registered.values() if it.code == code or it.name == name), None):
            raise ValueError(f"{code} {name} repeats {taken.code} {taken.name} of {taken.check.__module__}")
        documentation = (sys.modules[check.__module__].__doc__ or "").strip()
        raised = frozenset(base.__name__ for error in raises for base in error.__mro__)
        conditions = keras, since, guard, raised, restores_keras2, on_tf_keras
        _registered[code] = Rule(
            code, name, documentation, tuple(errors), tuple(hints), explains_alone, check, *conditions
        )
        return check

    return register


@cache
def all_rules() -> dict[str, Rule]:
    """Every rule, by code and in order."""
    package = importlib.import_module("tfmigrate.rules")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return dict(sorted(_registered.items()))
