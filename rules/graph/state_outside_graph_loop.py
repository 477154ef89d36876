"""A graph loop replaces a tensor in a dict, list or object that it does not carry.

The body of a graph loop is traced once. AutoGraph carries only what the loop's own text assigns, such as `cache` or
`cache["keys"]`. A tensor that a helper stores, or that goes under a computed key, is left out: every round reads the
value from before the loop, and using the new one afterwards raises.

The fix assigns the container in the loop, which makes AutoGraph carry all of it. The loop then works on a copy, so the
fix is unsafe unless the function made the container itself.

## Example

```python
import tensorflow as tf


def add(totals, x):
    totals["sum"] += x


@tf.function
def total(values):
    totals = {"sum": tf.zeros([])}
    for x in values:
        add(totals, x)
    return totals["sum"]


total(tf.ones([3]))
```

## Fixed

```python
import tensorflow as tf


def add(totals, x):
    totals["sum"] += x


@tf.function
def total(values):
    totals = {"sum": tf.zeros([])}
    for x in values:
        totals = totals  # so that the graph loop carries it
        add(totals, x)
    return totals["sum"]


total(tf.ones([3]))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import nests
from tfmigrate.analysis.domain.facts import Facts, Overwrite
from tfmigrate.analysis.domain.values import Const, Python, Tensor, Value
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import starts_line
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_COPIED = "The loop then updates a copy, which other names for the container do not see."


@rule("TFM208", "state-outside-graph-loop", keras=(2, 3), errors=[r"<tf.Tensor '[\w/]*while/.* is out of scope"])
def check(facts: Facts) -> Iterator[Finding]:
    for write in facts.of(Overwrite):
        loop = write.loop
        yield finding(
            write,
            "the graph loop does not carry this tensor, so every round sees the value from before the loop",
            evidence=[loop.frame.trail(loop.node, "the loop is traced once", loop.context.trail), loop.context],
            is_silent=True,
            edited=loop,
            fix=_carry(write),
            advice="make it one of the loop's variables, and return the new value",
        )


def _carry(write: Overwrite) -> Fix | None:
    loop, node, module = write.loop, write.loop.node, write.loop.module
    if type(node) is not nodes.Loop or not loop.frame.function:
        return None
    used = {it.id for it in module.index.of(nodes.Name, node)}
    variables = loop.frame.scope.store
    names = [name for name in sorted(used) if name in variables and _holds(variables[name], write.container)]
    first = next(it for it in node.body if not loop.options or it is not loop.options.statement)
    if len(names) != 1 or not starts_line(module, first.start):
        return None
    name = names[0]
    if not all(type(leaf) in (Tensor, Const, Python) for _, leaf in nests.walk(variables[name])):
        return None
    function = loop.frame.function.node
    made = [it.value for it in module.index.of(nodes.Assign, function) if name in nodes.names_bound_by(it)]
    is_own = bool(made) and all(isinstance(it, nodes.Display | nodes.DictDisplay | nodes.Comprehension) for it in made)
    is_copied = any(nodes.dotted(it.value) == name for it in module.index.of(nodes.Assign, function))
    is_safe = is_own and not is_copied and name not in (loop.frame.arguments or ())
    edit = edits.insert_before(module, first, f"{name} = {name}  # so that the graph loop carries it")
    return Fix("carry the container through the loop", (edit,), None if is_safe else _COPIED, not is_safe)


def _holds(nest: Value, container: Value, depth: int = 4) -> bool:
    return nest is container or any(depth and _holds(part, container, depth - 1) for _, part in nests.parts(nest))
