"""`set_weights` is given stored arrays, for a custom layer that holds batch normalization.

Keras 2 listed all of such a layer's trainable weights first. Keras 3 goes through its inner layers one by one. Arrays
of equal shape silently end in the wrong weights. The fix assigns them in the old order.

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

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.naming import WITH_WEIGHTS
from tfmigrate.analysis.domain.values import Instance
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
        is_own = not call.module.index.words().isdisjoint({"get_weights", "weights"})
        if type(member) is nodes.Attribute and not is_own:
            if block := next(filter(_is_reordered, keras_models.parts_of(call.receiver)), None):
                yield difference(
                    call,
                    "Keras 3 lists the weights of a custom layer in another order",
                    "assign them in the order of Keras 2",
                    edits.as_function(call.module, member, edits.support("set_keras2_weights")),
                    "arrays that Keras 3 stored would end in the wrong weights",
                    because=[(block.created, "this layer has weights that are not trainable ahead of others")],
                )


def _is_reordered(layer: Instance) -> bool:
    kinds = (
        [keras_models.kind_of(it) for it in keras_models.parts_of(layer)[1:]]
        if layer.cls and layer.role == "layer"
        else []
    )
    later = kinds[kinds.index("BatchNormalization") + 1 :] if "BatchNormalization" in kinds else []
    return any(f"keras.layers.{kind}".startswith(WITH_WEIGHTS) for kind in later)
