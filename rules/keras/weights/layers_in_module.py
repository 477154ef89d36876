"""A `tf.Module` holds Keras layers, and its variables are read.

Keras 3's layers are no `tf.Module`s, so the module does not find their weights, and they silently never train. The fix
derives the class from a module that lists them too.

## Example

```python
import tensorflow as tf


class Policy(tf.Module):
    def __init__(self):
        self.body = tf.keras.layers.Dense(1)


trained = Policy().trainable_variables
```

## Fixed

```python
import tensorflow as tf

from op_layers import ModuleWithLayers


class Policy(ModuleWithLayers):
    def __init__(self):
        self.body = tf.keras.layers.Dense(1)


trained = Policy().trainable_variables
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeRead, Facts
from tfmigrate.analysis.domain.values import UNKNOWN, Instance, leaves
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.silent import difference


@rule("TFM191", "layers-in-module", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for read in facts.of(AttributeRead):
        module = read.base
        if (
            not read.name.endswith("variables")
            or type(module) is not Instance
            or module.role != "module"
            or not module.cls
        ):
            continue
        layer = next((it for it in _layers_of(module, set()) if it.created), None)
        owner = next((it for it in module.cls.lineage if it.library in it.bases), None)
        if layer and layer.created and owner:
            base = [it.value for it in owner.node.bases if not it.keyword][owner.bases.index(owner.library or UNKNOWN)]
            yield difference(
                layer.created,
                "a tf.Module does not find the variables of a Keras 3 layer",
                "derive the module from one that finds them",
                [edits.replace(owner.module, base, edits.support("ModuleWithLayers"))],
                "the layer's weights are trained again, as in Keras 2",
                because=[(read, "the module's variables are read there")],
                is_certain=True,
            )


def _layers_of(module: Instance, seen: set[Instance]) -> Iterator[Instance]:
    seen.add(module)
    for it in (leaf for value in module.store.values() for leaf in leaves(value) if type(leaf) is Instance):
        if queries.is_keras3(it, *queries.LAYERS):
            yield it
        elif it.role == "module" and it not in seen:
            yield from _layers_of(it, seen)
