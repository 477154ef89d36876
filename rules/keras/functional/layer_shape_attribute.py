"""A layer's `input_shape` or `output_shape` is read.

In Keras 3 only models have these. The fix takes the shape of the layer's `input` or `output` tensor. Where the layer
may have several, or be an `InputLayer`, it imports a function that gives what Keras 2 gave.

## Example

```python
from tensorflow import keras

dense = keras.layers.Dense(2)
dense(keras.Input((4,)))
width = dense.output_shape[-1]
```

## Fixed

```python
from tensorflow import keras

dense = keras.layers.Dense(2)
dense(keras.Input((4,)))
width = dense.output.shape[-1]
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeRead, Facts
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import dot_of
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_ONE_IN_ONE_OUT = re.compile(r"Dense$|Conv\w*\dD|Pool|Flatten|Reshape|Normalization|Dropout|Activation|Embedding|ReLU")


@rule(
    "TFM170",
    "layer-shape-attribute",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=["object has no attribute '(in|out)put_shape'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, layer in queries.reads(facts, "input_shape", "output_shape"):
        if layer.role == "layer" and not queries.assigns(layer.cls, read.name):
            yield finding(read, f"a layer has no {read.name} in Keras 3", fix=_fix(read, node, layer))


def _fix(read: AttributeRead, node: nodes.Attribute, layer: Instance) -> Fix:
    module, end = read.module, read.name.removesuffix("_shape")
    title = f"use the shape of the layer's {end}"
    changes: tuple[Edit, ...]
    if layer.cls or not _ONE_IN_ONE_OUT.search(queries.library_of(layer)):
        changes = (
            edits.insert(module, node.start, f"{edits.support(f'{end}_shape_of')}("),
            edits.replace_between(module, dot_of(module, node), node.end, ")"),
        )
        return Fix(title, changes, generality=Generality.WIDE)
    changes = (edits.replace(module, queries.name_in(node), f"{end}.shape"),)
    if not ((item := module.index.subscript_of(node)) and type(item.indices[0]) is nodes.Literal):
        changes = (edits.insert(module, node.start, "tuple("), *changes, edits.insert(module, node.end, ")"))
    return Fix(title, changes)
