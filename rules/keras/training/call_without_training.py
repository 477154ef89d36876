"""A subclassed model's `call` takes no `training`, and the model holds layers that depend on it.

Keras 2's `fit` turned training mode on for the whole model. Keras 3 does so only if `call` has the parameter. Without
it, dropout is silently off and batch normalization never learns its statistics. The fix adds the parameter; Keras hands
its value to the inner layers by itself.

## Example

```python
from tensorflow import keras


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm = keras.layers.BatchNormalization()

    def call(self, x):
        return self.norm(x)


Net().compile("sgd", "mse")
```

## Fixed

```python
from tensorflow import keras


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm = keras.layers.BatchNormalization()

    def call(self, x, training=None):
        return self.norm(x)


Net().compile("sgd", "mse")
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

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference


@rule("TFM186", "call-without-training", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for compiled in compilations(facts):
        method = queries.method_of(compiled.model.cls, "call")
        if (
            method is None
            or queries.method_of(compiled.model.cls, "train_step")
            or (compiled.runs and not compiled.trainings)
        ):
            continue
        parameters = method.node.parameters
        if any(it.name == "training" for it in parameters):
            continue
        if layer := next(filter(keras_models.depends_on_training, keras_models.parts_of(compiled.model)[1:]), None):
            yield difference(
                queries.at_definition(compiled.call, method),
                "Keras 3 trains this model in inference mode, since call() takes no training",
                "add training=None",
                [edits.add_parameter(method.module, method.node, "training=None")],
                "dropout and batch normalization act in fit() again, as in Keras 2",
                because=[
                    (compiled.call, "the model is compiled there"),
                    (layer.created, "this layer depends on the mode"),
                ],
                is_certain=bool(compiled.trainings),
            )
