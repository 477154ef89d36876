"""An inner layer's `build` makes a `tf.Variable` from a tensor.

When an outer layer is first called on a KerasTensor, Keras 3 builds the layers inside it while it traces a graph. The
initial value is then symbolic, and the variable cannot be created. The fix runs `build` under `tf.init_scope()`, as
Keras 2 did.

## Example

```python
import tensorflow as tf


class Positions(tf.keras.layers.Layer):
    def build(self, input_shape):
        self.index = tf.Variable(tf.range(4.0), trainable=False)

    def call(self, x):
        return x + self.index


class Block(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.positions = Positions()

    def call(self, x):
        return self.positions(x)
```

## Fixed

```python
import tensorflow as tf


class Positions(tf.keras.layers.Layer):
    @tf.init_scope()
    def build(self, input_shape):
        self.index = tf.Variable(tf.range(4.0), trainable=False)

    def call(self, x):
        return x + self.index


class Block(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.positions = Positions()

    def call(self, x):
        return self.positions(x)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis import nodes
from tfmigrate.analysis.facts import Call, Facts
from tfmigrate.analysis.values import Kind, tensors_in
from tfmigrate.findings import Finding, Fix, finding
from tfmigrate.fixes import edits
from tfmigrate.registry import rule

from . import _keras


@rule("TFM162", "variable-in-nested-build", errors=["could not be lifted out of a `tf.function`"])
def check(facts: Facts) -> Iterator[Finding]:
    for made in facts.calls_to("tf.Variable"):
        build, layer = made.frame.function, made.frame.receiver
        initial = made.value(0, "initial_value")
        if not build or build.node.name != "build" or not initial or _is_lifted(made, build.node):
            continue
        if not any(tensor.kind is Kind.EAGER for tensor in tensors_in(initial)):
            continue
        first = next((call for callee, call in _keras.layer_calls(facts) if callee is layer), None)
        if first and first.context.is_graph:
            yield finding(
                made,
                "Keras 3 builds this layer inside a graph, where a tf.Variable cannot start from a tensor",
                evidence=[first.frame.trail(first.node, "the layer is first called there", first.context.trail)],
                is_certain=first.context.is_certain,
                fix=Fix(
                    "build under tf.init_scope()",
                    (edits.insert_before(made.module, build.node, f"@{edits.TF}.init_scope()"),),
                ),
            )


def _is_lifted(call: Call, build: nodes.Function) -> bool:
    around = nodes.ancestors(build, call.node.start, call.node.end)
    managers = [manager for node in around if type(node) is nodes.With for manager in node.managers]
    return any("init_scope" in call.text(node) for node in (*build.decorators, *managers))
