"""A layer's method has `@tf.function`, and weights are created during its first call.

Keras 3 makes that call only to learn the shapes, with constants in place of the new weights. The `tf.function` keeps
that trace, so those weights silently never train; if the model has no others, `fit` finds no gradients. The fix throws
that first trace away.

## Example

```python
import tensorflow as tf


class Block(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.dense = tf.keras.layers.Dense(2)

    @tf.function
    def call(self, x):
        return self.dense(x)
```

## Fixed

```python
import tensorflow as tf

from op_layers import once_built


class Block(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.dense = tf.keras.layers.Dense(2)

    @once_built
    @tf.function
    def call(self, x):
        return self.dense(x)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Function, Instance, Traced, Value, option
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models

_PIECE = "once_built"


@rule("TFM169", "traced-before-built", keras=(3,), guard=Guard.API, hints=["No gradients provided for any variable"])
def check(facts: Facts) -> Iterator[Finding]:
    built = {it.receiver for it in facts.method_calls("build")}
    for layer, call in queries.layer_calls(facts):
        outer, caller = call.frame.receiver, call.frame.function
        if not caller or not queries.is_keras3(outer, *queries.LAYERS) or not _is_unbuilt(layer, built):
            continue
        if caller.node.name != "call" and not call.context.in_keras or caller.node.name.endswith("_step"):
            continue
        own = _call_of(layer) if queries.method_of(layer.cls, "build") else None
        for method in filter(None, (caller, own)):
            if _is_traced(method) and not queries.is_decorated(method, _PIECE):
                is_exported = "get_concrete_function" in method.module.index.words()
                added = edits.decorate(method.module, method.node, _PIECE)
                yield finding(
                    queries.at_definition(call, method),
                    "Keras 3 first traces this with constants in place of new weights, which then never train",
                    evidence=[call.frame.trail(call.node, "this layer creates its weights when it is called")],
                    is_certain=False,
                    rests_on_guess=False,
                    is_silent=True,
                    fix=None if is_exported else Fix("throw that trace away", (added,), needs=ANY_VALUE),
                    advice="build the inner layers in build()",
                )


def _is_unbuilt(layer: Instance, built: set[Value]) -> bool:
    is_whole = keras_state.OUTPUTS in layer.store or queries.library_of(layer).startswith("keras.applications.")
    return keras_models.has_weights(layer) and layer.created is not None and layer not in built and not is_whole


def _call_of(layer: Instance) -> Function | None:
    found = queries.member_of(layer.cls, "call")
    return option(found.callee, Function) if type(found) is Traced else None


def _is_traced(method: Function) -> bool:
    index = method.module.index
    paths = [index.path_of(it.function if type(it) is nodes.Call else it) for it in method.node.decorators]
    return paths[:1] == ["tensorflow.function"]
