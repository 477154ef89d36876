"""A layer's `call` requires `training`, and the layer is called without it.

Keras 2 filled the argument in. Keras 3 does so only if it has a default. The fix gives it, and the parameters after it,
the default `None`.

## Example

```python
from tensorflow import keras


class Noise(keras.layers.Layer):
    def call(self, x, training):
        return x + 1 if training else x


y = Noise()(keras.Input((2,)))
```

## Fixed

```python
from tensorflow import keras


class Noise(keras.layers.Layer):
    def call(self, x, training=None):
        return x + 1 if training else x


y = Noise()(keras.Input((2,)))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Fact, Facts
from tfmigrate.analysis.domain.values import Function, Trail
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM164",
    "required-training",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, TypeError],
    errors=["missing a required argument: 'training'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    called = set()
    for layer, call in queries.layer_calls(facts):
        method = queries.method_of(layer.cls, "call")
        if method and (training := _required(method)):
            called.add(method)
            position = method.node.parameters.index(training) - 1
            if not call.argument(position, "training") and not call.is_open:
                there = replace(call, frame=replace(call.frame, module=method.module), statement=method.node)
                yield _finding(there, method, training, call.frame.trail(call.node, "it is called without it there"))
    for definition in queries.subclasses(facts, "layer"):
        method = queries.method_of(definition.cls, "call")
        if method and method.owner is definition.cls and method not in called and (training := _required(method)):
            yield _finding(replace(definition, entry=method, statement=method.node), method, training, None)


def _required(method: Function) -> nodes.Parameter | None:
    owner = method.owner
    found = next((it for it in method.node.parameters if it.name == "training" and not it.default), None)
    if found and owner and "state_size" in (*owner.scope.store, *owner.module.index.words(owner.node)):
        return None  # an RNN always passes it to its cell
    return found


def _finding(fact: Fact, method: Function, training: nodes.Parameter, evidence: Trail | None) -> Finding:
    later = [it for it in method.node.parameters if it.start >= training.start and it.kind == training.kind]
    changes = tuple(
        edits.insert(method.module, it.end, " = None" if it.annotation else "=None") for it in later if not it.default
    )
    return finding(
        fact,
        "Keras 3 does not fill in training unless it has a default",
        at=training,
        evidence=[evidence],
        is_certain=evidence is not None,
        fix=Fix("give it the default None", changes, needs=ANY_VALUE),
    )
