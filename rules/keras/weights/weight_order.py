"""`set_weights` is given stored arrays, for a custom layer or model whose weights Keras 3 lists in another order.

Keras 2 listed a layer's trainable weights first, a model's own weights after those of its layers, the layers in a dict
by their keys, and the variables of a model's metrics too. Keras 3 does none of that. Arrays of equal shape silently end
in the wrong weights. The fix assigns them in the old order.

## Example

```python
from tensorflow import keras


class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.dense = keras.layers.BatchNormalization(), keras.layers.Dense(2)

    def call(self, x):
        return self.dense(self.norm(x))


def restore(arrays):
    block = Block()
    block(keras.Input((2,)))
    block.set_weights(arrays)
```

## Fixed

```python
from tensorflow import keras

from op_layers import set_keras2_weights


class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.dense = keras.layers.BatchNormalization(), keras.layers.Dense(2)

    def call(self, x):
        return self.dense(self.norm(x))


def restore(arrays):
    block = Block()
    block(keras.Input((2,)))
    set_keras2_weights(block, arrays)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Fact, Facts
from tfmigrate.analysis.domain.values import Instance, Table
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.silent import difference


@rule("TFM197", "weight-order", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "set_weights", on=queries.LAYERS):
        assert type(call.receiver) is Instance
        member = call.syntax.function if call.syntax else None
        # Arrays that the program takes from a model, or makes for one, are in today's order.
        is_own = call.entry and not call.module.index.words().isdisjoint({"get_weights", "weights"})
        if type(member) is nodes.Attribute and not is_own and not _follows_reading(facts, call):
            if block := next((it for it in keras_models.parts_of(call.receiver) if _is_reordered(facts, it)), None):
                yield difference(
                    call,
                    "Keras 3 lists the weights of a custom layer in another order",
                    "assign them in the order of Keras 2",
                    edits.as_function(call.module, member, edits.support("set_keras2_weights")),
                    "arrays that Keras 3 stored would end in the wrong weights",
                    because=[(block.created, "the order of this one's weights has changed")],
                )


def _follows_reading(facts: Facts, call: Call) -> bool:
    reads: list[Fact] = [*facts.method_calls("get_weights"), *(it for it, _, _ in queries.reads(facts, "weights"))]
    return any(it.frame is not call.frame or it.node.start < call.node.end for it in reads)


def _is_reordered(facts: Facts, layer: Instance) -> bool:
    inner = [it for it in keras_models.parts_of(layer)[1:] if keras_models.has_weights(it)]
    if not layer.cls or not inner:
        return keras_models.kind_of(layer) == "SpectralNormalization"
    if layer.role == "layer":
        return "BatchNormalization" in map(keras_models.kind_of, inner[:-1])
    tables = [list(it.store) for it in layer.store.values() if type(it) is Table and keras_models.layers_in(it)]
    return (
        bool(facts.calls_on(layer, "add_weight"))
        or any(queries.is_keras3(it, "metric") for it in layer.store.values())
        or any(keys != sorted(keys, key=str) for keys in tables)
    )
