"""What a metric's `update_state` returns is taken for an op.

In Keras 3 it returns None, which `tf.group` and `tf.control_dependencies` refuse in a graph. The fix leaves out each
None. A `tf.function` runs the updates anyway, but a session does not, so the fix is unsafe.

## Example

```python
import tensorflow as tf


def update(metrics, values):
    return tf.group([metric.update_state(values) for metric in metrics])
```

## Fixed

```python
import tensorflow as tf

from op_layers import without_none


def update(metrics, values):
    return tf.group(without_none([metric.update_state(values) for metric in metrics]))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index


@rule(
    "TFM179",
    "update-op",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError],
    hints=["should be zero or more .nested. Tensors. Received 'None'", "Can not convert a NoneType into a Tensor"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.group", "tf.control_dependencies"):
        index, syntax, function = call.module.index, call.syntax, call.frame.function
        given = [it for it in syntax.arguments if not it.keyword] if syntax else []
        if not function or not any(_holds_update(index, it.value, function.node) for it in given):
            continue
        first, piece = given[0], edits.support("without_none")
        if len(given) == 1:
            changes = edits.wrap(call.module, first.value, "without_none")
        else:
            changes = edits.surround(call.module, nodes.Node(first.start, given[-1].end), f"{piece}([", "])")
        yield finding(
            call,
            "update_state() returns None in Keras 3, which is no op to wait for",
            may_work=True,
            fix=Fix("leave out each None", changes, "a tf.compat.v1.Session no longer runs the updates", True),
        )


def _holds_update(index: Index, value: nodes.Node, function: nodes.Function) -> bool:
    """Whether the value is or collects such a result, and the function does not look for None itself."""
    names = {it.id for it in index.of(nodes.Name, value)}
    if "without_none" in index.words(value):
        return False
    sources: list[nodes.Node] = [value]
    statements: list[nodes.Assign | nodes.Evaluate] = [
        *index.of(nodes.Assign, function),
        *index.of(nodes.Evaluate, function),
    ]
    for statement in statements:
        holder = (
            statement.targets[0] if type(statement) is nodes.Assign else getattr(statement.value, "function", statement)
        )
        if nodes.dotted(holder).partition(".")[0] in names - {"self"}:
            sources.append(statement)
    is_filtered = any(
        nodes.is_literal(it, None)
        for source in sources
        for loop in index.of(nodes.Comprehension, source)
        for it in nodes.walk(loop)
    )
    return not is_filtered and any(index.calls("update_state", within=it) for it in sources)
