"""A layer is taken by its position in `model.layers`, and the model holds Python operators.

In Keras 2, `x + y` and `x[:, 0]` were layers too. Keras 3 leaves them out of the list, so `layers[:5]` silently
freezes other layers. The fix indexes a list that has them.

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

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from ...shared import keras_models
from ...shared.silent import difference


@rule("TFM190", "layer-position", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, model in queries.reads(facts, "layers"):
        if model.role == "model" and _is_counted(read.module.index, node):
            if operation := keras_models.operation_in(facts, model):
                yield difference(
                    read,
                    "the operators of this model counted as layers in Keras 2, so the positions have changed",
                    "index a list that has them",
                    edits.as_function(read.module, node, edits.support("keras2_layers")),
                    "positions that were chosen on Keras 3 would point at other layers",
                    because=[(operation, "this was a layer in Keras 2")],
                )


def _is_counted(index: Index, node: nodes.Node) -> bool:
    """The first layer is the input on both versions, and code that takes the last wants the last with weights."""
    item, parent = index.subscript_of(node), index.parent(node)
    if item is None:
        return (
            type(parent) is nodes.Argument
            and index.name_of(getattr(index.parent(parent), "function", node)) == "enumerate"
        )
    position = item.indices[0]
    is_last = type(position) is nodes.Unary and nodes.is_literal(position.operand, 1)
    numbers = list(nodes.children(position)) if type(position) is nodes.Slice else [position]
    return not is_last and any(not nodes.is_literal(it, 0) for it in numbers)
