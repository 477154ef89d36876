"""A layer is taken by its position in `model.layers`, and the model holds Python operators.

In Keras 2, `x + y` and `x[:, 0]` were layers too. Keras 3 leaves them out of the list, so `layers[:5]` silently
freezes other layers. The fix indexes a list that has them. MobileNetV3 and ConvNeXt are made of other layers now, so
their positions have to be chosen anew.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
model = keras.Model(x, keras.layers.Dense(1)(x + 1))
head = model.layers[2]
```

## Fixed

```python
from tensorflow import keras

from op_layers import keras2_layers

x = keras.Input((2,))
model = keras.Model(x, keras.layers.Dense(1)(x + 1))
head = keras2_layers(model)[2]
```
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, Operation
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from ...shared import keras_models
from ...shared.silent import difference

_REBUILT = ("MobileNetV3", "ConvNeXt")


@rule("TFM190", "layer-position", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, model in queries.reads(facts, "layers"):
        if model.role != "model" or not _is_counted(read.module.index, node):
            continue
        operations = keras_models.operations_in(facts, model)
        if any(word in queries.library_of(model) for word in _REBUILT):
            message = f"{keras_models.kind_of(model)} has fewer layers in Keras 3, so the positions have changed"
            yield difference(read, message, "choose the layers by name", (), "")
        elif operations and _last_position(read.module.index, node) > min(map(_layers_before, operations)):
            yield difference(
                read,
                "the operators of this model counted as layers in Keras 2, so the positions have changed",
                "index a list that has them",
                edits.as_function(read.module, node, edits.support("keras2_layers")),
                "positions that were chosen on Keras 3 would point at other layers",
                because=[(operations[0], "this was a layer in Keras 2")],
            )


def _layers_before(operation: Operation) -> int:
    return len(
        {it.callee for side in (operation.left, operation.right) for it in keras_models.calls_behind(side.value)}
    )


def _last_position(index: Index, node: nodes.Node) -> float:
    position = item.indices[0] if (item := index.subscript_of(node)) else None
    value = position.value if type(position) is nodes.Literal else None
    return value if type(value) is int and value >= 0 else math.inf


def _is_counted(index: Index, node: nodes.Node) -> bool:
    """The first layer is the input on both versions, and code that takes the last wants the last with weights."""
    item, parent = index.subscript_of(node), index.parent(node)
    if item is None:
        return (
            type(parent) is nodes.Argument
            and index.name_of(getattr(index.parent(parent), "function", node)) == "enumerate"
        )
    position = item.indices[0]
    is_last = nodes.is_literal(position, -1) or type(position) is nodes.Unary and nodes.is_literal(position.operand, 1)
    numbers = list(nodes.children(position)) if type(position) is nodes.Slice else [position]
    return not is_last and any(not nodes.is_literal(it, 0) for it in numbers)
