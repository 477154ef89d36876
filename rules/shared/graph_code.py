"""What the graph-mode rules share."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.analysis.domain.values import Items, Kind, Tensor, Value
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


def literal_parts(node: nodes.Node, value: Value) -> Iterator[tuple[nodes.Node, Value]]:
    """The innermost parts of a literal, each with its value."""
    if (
        type(node) is nodes.Display
        and type(value) is Items
        and len(value.items or ()) == len(node.items)
        and not any(type(it) is nodes.Starred for it in node.items)
    ):
        for item, part in zip(node.items, value.items or (), strict=True):
            yield from literal_parts(item, part)
    else:
        yield node, value
