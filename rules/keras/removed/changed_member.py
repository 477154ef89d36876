"""A model's member is used that Keras 3 has too, with another meaning.

| Member | In Keras 3 it silently |
|---|---|
| `compiled_loss` | logs no loss, and always adds the penalties |
| `compiled_metrics` | logs the mean prediction as the loss |
| `metrics_names` | has `"compile_metrics"` in place of the names of the metrics |
| `variables` | holds the seeds of dropout and other random layers too |

The fix calls a function that does what the member did in Keras 2, or reads `weights`.

## Example

```python
from tensorflow import keras


def report(model: keras.Model, data):
    scores = model.evaluate(data)
    return dict(zip(model.metrics_names, scores))
```

## Fixed

```python
from tensorflow import keras

from op_layers import metrics_names


def report(model: keras.Model, data):
    scores = model.evaluate(data)
    return dict(zip(metrics_names(model), scores))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference


@rule(
    "TFM114",
    "changed-member",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    errors=[r"`model\.compiled_(loss|metrics)\(\)` is deprecated"],
)
def check(facts: Facts) -> Iterator[Finding]:
    rows = tables.keras_arguments().changed
    for read, node, model in queries.reads(facts, *rows):
        compiled = [it for it in compilations(facts) if it.model is model]
        if model.role != "model" or (
            read.name == "metrics_names" and compiled and not any(it.metrics for it in compiled)
        ):
            continue
        yield difference(
            read,
            f"{read.name} {rows[read.name]} in Keras 3",
            "call a function that does what it did in Keras 2",
            edits.as_function(read.module, node, edits.support(read.name))
            if node.is_called or "loss" not in read.name
            else (),
            "code that makes up for the change would now do so twice",
            is_certain=bool(compiled) or read.name != "metrics_names",
        )
    for read, node, model in queries.reads(facts, "variables", "non_trainable_variables"):
        modal = (it for it in keras_models.parts_of(model) if not it.cls and keras_models.depends_on_training(it))
        if random := next((it for it in modal if it.role == "layer" and "Norm" not in keras_models.kind_of(it)), None):
            yield difference(
                read,
                f"{read.name} holds the seeds of random layers too in Keras 3",
                "read the weights",
                [edits.replace(read.module, queries.name_in(node), read.name.replace("variables", "weights"))],
                "code that saves these to resume a run no longer saves the seeds",
                because=[(random.created, "this has a seed")],
            )
