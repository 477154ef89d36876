"""A `tf.Module` holds Keras layers and its variables are read, or a layer holds a `tf.Module`.

Keras 3's layers are no `tf.Module`s, so neither finds the other's weights, and those silently never train. The fix
derives the module from one that lists them too, or gives the layer a base that finds the module's.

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

from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite, Facts
from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.values import UNKNOWN, Instance, Kind, leaves, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import contract, keras_models
from ...shared.silent import difference


@rule("TFM191", "layers-in-module", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    yield from _modules_in_layers(facts)
    for read in facts.of(AttributeRead):
        module = read.base
        if (
            not read.name.endswith("variables")
            or type(module) is not Instance
            or module.role != "module"
            or not module.cls
        ):
            continue
        layer = next((it for it in _layers_of(module, set()) if it.created and keras_models.has_weights(it)), None)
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


def _modules_in_layers(facts: Facts) -> Iterator[Finding]:
    tracked = {it.result for it in facts.calls_to(f"{SUPPORT}tracked_by")}
    for write in facts.of(AttributeWrite):
        layer = write.base
        if (
            type(layer) is not Instance
            or not queries.is_keras3(layer, *queries.LAYERS)
            or contract.is_restored(layer.cls)
        ):
            continue
        for module in leaves(write.value):
            if type(module) is not Instance or module.role != "module" or module in tracked or not module.created:
                continue
            if any(it.kind is Kind.VARIABLE for it in tensors_in(*module.store.values())):
                fix = contract.restoring(layer.cls)
                yield difference(
                    module.created,
                    "a layer of Keras 3 does not find the variables of a tf.Module",
                    "give the layer a base that finds them",
                    fix.edits if fix else (),
                    "the module's variables are trained and saved again, as in Keras 2",
                    because=[(write, "a layer keeps it there")],
                )


def _layers_of(module: Instance, seen: set[Instance]) -> Iterator[Instance]:
    seen.add(module)
    for it in (leaf for value in module.store.values() for leaf in leaves(value) if type(leaf) is Instance):
        if queries.is_keras3(it, *queries.LAYERS):
            yield it
        elif it.role == "module" and it not in seen:
            yield from _layers_of(it, seen)
