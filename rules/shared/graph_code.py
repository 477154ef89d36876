"""What the graph-mode rules share."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.analysis.domain.values import Kind, Tensor, Value
from tfmigrate.syntax import nodes


def is_really_symbolic(value: Value | None) -> bool:
    return type(value) is Tensor and value.kind is Kind.SYMBOLIC and not value.is_likely


def enclosing_function(fact: Fact) -> nodes.Node:
    return fact.frame.function.node if fact.frame.function else fact.module.tree


def uses_of(fact: Fact, name: str) -> Iterator[list[nodes.Node]]:
    """For each place where the fact's function names a variable, the nodes from that name outwards."""
    scope = enclosing_function(fact)
    for node in fact.module.index.uses(name, scope):
        yield nodes.ancestors(scope, node.start, node.end)[::-1]
