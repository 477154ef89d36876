"""Traced code replaces an attribute by a tensor that it makes from that attribute.

The tensor belongs to the first trace. A second one, as for validation, finds it there and cannot use it. The fix makes
the tensor outside the graph.

## Example

```python
import tensorflow as tf


class Scaled:
    @tf.function
    def apply(self, x):
        self.scale = tf.constant(self.scale)
        return self.scale * x
```

## Fixed

```python
import tensorflow as tf


class Scaled:
    @tf.function
    def apply(self, x):
        with tf.init_scope():
            self.scale = tf.convert_to_tensor(self.scale)
        return self.scale * x
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.fixes.text import has_own_lines, indentation
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import is_really_symbolic


@rule(
    "TFM210",
    "attribute-from-trace",
    keras=(2, 3),
    errors=[r"(?s)self\.(\w+) = tf\.\w+\(self\.\1\b.*(is out of scope|Expected .*, but got (a t|T)ensor)"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.constant", "tf.convert_to_tensor", "tf.cast", "keras.backend.constant"):
        module, statement = call.module, call.statement
        if not call.context.is_graph or type(statement) is not nodes.Assign or statement.value is not call.node:
            continue
        target = statement.targets[0]
        if type(target) is nodes.Attribute and nodes.outline(target) == nodes.outline(call.node_of(0, "value", "x")):
            if is_really_symbolic(call.first()) and getattr(call.first(), "producer", call).node is not call.node:
                continue
            indent = indentation(module, statement.start)
            opening = f"with {edits.TF}.init_scope():\n{indent}" + ("\t" if "\t" in indent else "    ")
            fix = Fix("make it outside the graph", (edits.insert(module, statement.start, opening),), needs=ANY_VALUE)
            yield finding(
                call,
                f"this keeps a tensor of one trace in {target.name}, where the next trace cannot use it",
                evidence=[call.context],
                may_work=True,
                fix=fix if has_own_lines(module, statement) else None,
                advice="keep the tensor in a local variable",
            )
