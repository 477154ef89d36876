"""An inner layer's `build` keeps a tensor, or makes a `tf.Variable` from one.

When an outer layer is first called, Keras 3 builds the layers inside it while it traces a graph. A tensor made there is
symbolic: it cannot start a variable, and cannot be used later. The fix runs `build` under `tf.init_scope()`, as Keras 2
did.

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

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Fact, Facts
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Instance, Kind, Value, tensors_in
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ._lifting import is_lifted, lifted


@rule(
    "TFM162",
    "tensor-in-nested-build",
    keras=(3,),
    guard=Guard.API,
    errors=["could not be lifted out of a `tf.function`", r"(?s)is out of scope and cannot be used here.*, in build\b"],
)
def check(facts: Facts) -> Iterator[Finding]:
    builds: dict[Value | None, Frame] = {}
    for fact, value, is_variable in _kept(facts):
        build, layer = fact.frame.function, fact.frame.receiver
        if not build or build.node.name != "build" or not any(it.kind is Kind.EAGER for it in tensors_in(value)):
            continue
        first = next((call for callee, call in queries.layer_calls(facts) if callee is layer), None)
        if first is None or builds.setdefault(layer, fact.frame).caller is not first.frame:
            continue  # the project builds it before it is called
        # Where a variable makes the trace of an eager call fail, Keras runs the call instead.
        is_traced = first.context.is_graph or (not is_variable and _is_traced_to_build(first))
        if is_traced and not is_lifted(fact, build.node):
            outcome = "a tf.Variable cannot start from a tensor" if is_variable else "this tensor does not outlive it"
            yield finding(
                fact,
                f"Keras 3 builds this layer inside a graph, and {outcome}",
                evidence=[
                    first.frame.trail(first.node, "the layer is first called there", first.context.trail),
                    first.context,
                ],
                fix=Fix("build under tf.init_scope()", (lifted(fact, build.node),), needs=ANY_VALUE),
            )


def _kept(facts: Facts) -> Iterator[tuple[Fact, Value, bool]]:
    """What a layer may keep: the initial values of variables, and values of its attributes."""
    for call in facts.calls_to("tf.Variable"):
        yield call, call.value(0, "initial_value") or UNKNOWN, True
    for write in facts.of(AttributeWrite):
        written = getattr(write.statement, "value", None)
        if write.base is write.frame.receiver and not (type(written) is nodes.Display and not written.items):
            yield write, write.value, False
    for call in facts.method_calls("append"):
        root = nodes.dotted(call.syntax.function).partition(".")[0] if call.syntax else ""
        if call.frame.receiver and call.frame.scope.store.get(root) is call.frame.receiver:
            yield call, call.first(), False


def _is_traced_to_build(call: Call) -> bool:
    """Whether it is made by a layer without a `build`, which Keras traces to build the layers inside it."""
    outer, function = call.frame.receiver, call.frame.function
    is_in_call = function is not None and function.node.name == "call"
    return is_in_call and type(outer) is Instance and not queries.method_of(outer.cls, "build")
