"""A layer's `call` has a default for `training`, and calls layers that depend on the mode without passing it.

Where the caller gave no mode, Keras 2 handed that default to the inner layers. Keras 3 leaves them to their own, so
dropout is silently off under `training=True`, and augmentation is on under `training=False`. The fix passes it.

## Example

```python
from tensorflow import keras


class Generator(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm = keras.layers.BatchNormalization()

    def call(self, x, training=True):
        return self.norm(x)


def sample(noise):
    return Generator()(noise)
```

## Fixed

```python
from tensorflow import keras


class Generator(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm = keras.layers.BatchNormalization()

    def call(self, x, training=True):
        return self.norm(x, training=training)


def sample(noise):
    return Generator()(noise)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Instance, constant, keras_tensor_in
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.silent import difference


@rule("TFM176", "default-training", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    calls = [(layer, it) for layer, it in queries.layer_calls(facts) if not it.argument(None, "training")]
    defaulted = {
        layer.cls: call
        for layer, call in calls
        if layer.cls and not call.context.in_keras and len(call.arguments) == 1 and not keras_tensor_in(call.first())
    }
    for layer, call in calls if defaulted else ():
        function, owner = call.frame.function, call.frame.receiver
        if not function or function.node.name != "call" or type(owner) is not Instance or owner.cls not in defaulted:
            continue
        default = constant(function.defaults.get("training"))
        modal = [it for it in keras_models.parts_of(layer) if keras_models.depends_on_training(it)]
        if any(keras_models.kind_of(it).startswith("Random") is (default is False) for it in modal):
            if type(default) is bool and call.syntax and len(call.arguments) == 1:
                is_plain = not layer.cls or layer.role == "model" or layer in modal
                added = edits.add_argument(call.module, call.syntax, "training=training")
                yield difference(
                    call,
                    f"Keras 3 does not hand the default training={default} on to this layer",
                    "pass it",
                    [added] if is_plain and not call.is_indirect else [],
                    "the layer runs in the mode of the default again, as in Keras 2",
                    because=[(defaulted[owner.cls], "no mode is given there")],
                )
