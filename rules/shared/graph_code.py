"""What the graph-mode rules share."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.analysis.domain.values import Kind, Tensor, Value
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.syntax import nodes

_STATEFUL_METHODS = ("add_loss", "add_metric", "add_update", "add_weight")


def is_really_symbolic(value: Value | None) -> bool:
    return type(value) is Tensor and value.kind is Kind.SYMBOLIC and not value.is_likely


def enclosing_function(fact: Fact) -> nodes.Node:
    return fact.frame.function.node if fact.frame.function else fact.module.tree


def uses_of(fact: Fact, name: str) -> Iterator[list[nodes.Node]]:
    """For each place where the fact's function names a variable, the nodes from that name outwards."""
    scope = enclosing_function(fact)
    for node in fact.module.index.uses(name, scope):
        yield nodes.ancestors(scope, node.start, node.end)[::-1]


def with_autograph(fact: Fact) -> Fix | None:
    """Have AutoGraph convert the function that holds the fact."""
    tracing = fact.context.tracing
    if tracing and tracing.call and tracing.call.syntax and not fact.context.in_keras:
        argument = tracing.call.argument(None, "autograph")
        if argument and argument.node and not tracing.autograph and not _raises(fact.statement):
            removal = edits.remove_arguments(tracing.call.module, tracing.call.syntax, [argument.node])
            return Fix("let AutoGraph convert the function", tuple(removal))
    function = enclosing_function(fact)
    if type(function) is not nodes.Function or not function.name or function.is_generator or _raises(fact.statement):
        return None
    if (tracing and not tracing.is_graph) or any(map(_has_python_effect, nodes.walk(function))):
        return None
    decorator = edits.insert_before(fact.module, nodes.Node(function.keyword, function.end), f"@{edits.TF}.function")
    return Fix("let AutoGraph convert the function, with @tf.function", (decorator,))


def _raises(statement: nodes.Node) -> bool:
    """A graph traces both sides of a branch, so a `raise` in either would always happen."""
    return any(type(node) is nodes.Simple and node.keyword == "raise" for node in nodes.walk(statement))


def _has_python_effect(node: nodes.Node) -> bool:
    """Whether it does something that a tf.function would do only once, or that would leak its tensors."""
    if isinstance(node, nodes.Assign | nodes.AugmentedAssign):
        targets = node.targets if isinstance(node, nodes.Assign) else (node.target,)
        return any(type(target) is nodes.Attribute for target in targets)
    return type(node) is nodes.Attribute and node.name in _STATEFUL_METHODS
