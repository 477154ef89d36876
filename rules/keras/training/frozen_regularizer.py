"""A layer with a regularizer is frozen.

Keras 2 counted its penalty in the loss, and Keras 3 leaves it out. The weights train alike, but every logged loss is
silently lower by a constant, and cannot be compared with earlier runs. The fix counts the penalty again.

## Example

```python
from tensorflow import keras

base = keras.layers.Dense(4, kernel_regularizer="l2")
base.trainable = False
model = keras.Sequential([base, keras.layers.Dense(1)])
model.compile("sgd", "mse")
```

## Fixed

```python
from tensorflow import keras

from op_layers import count_frozen_penalties

base = keras.layers.Dense(4, kernel_regularizer="l2")
base.trainable = False
model = keras.Sequential([base, keras.layers.Dense(1)])
model.compile("sgd", "mse")
count_frozen_penalties(model)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Fact, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import Instance, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference

_PIECE = "count_frozen_penalties"


@rule("TFM188", "frozen-regularizer", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    repaired = queries.given_to(facts, _PIECE)
    writes = [it for it in facts.of(AttributeWrite) if it.name == "trainable" and truth(it.value) is not True]
    uses: list[tuple[Instance, Fact, tuple[Edit, ...]]] = [
        (it.model, it.call, it.followed_by(_PIECE)) for it in compilations(facts)
    ]
    compiled = {model for model, _, _ in uses}
    for read, node, model in queries.reads(facts, "losses"):
        if model not in compiled:
            uses.append((model, read, edits.wrap(read.module, node.base, _PIECE)))
    for model, use, changes in uses:
        if model in repaired:
            continue
        parts = keras_models.parts_of(model)
        frozen: list[tuple[Fact, Instance]] = [
            (it.created, it) for it in parts if it.created and keras_models.is_made_frozen(it)
        ]
        frozen += [(it, keras_models.meant_by(layer)) for it in writes for layer in keras_models.layers_in(it.base)]
        for cause, layer in frozen:
            penalties = [_penalty_of(facts, it) for it in keras_models.parts_of(layer) if it in parts]
            if penalty := next(filter(None, penalties), None):
                yield difference(
                    cause,
                    "Keras 3 leaves the regularizers of frozen layers out of the loss",
                    "count them again",
                    changes,
                    "the logged loss is higher by a constant, as in Keras 2; the weights train alike",
                    because=[(penalty, "this has a regularizer"), (use, "its model's loss is taken there")],
                )
                break


def _penalty_of(facts: Facts, layer: Instance) -> Call | None:
    makers = [layer.created, *facts.calls_on(layer, "add_weight")]
    for call in filter(None, makers):
        for keyword, value in call.keywords.items():
            if keyword.endswith("regularizer") and keyword != "activity_regularizer" and not is_none(value):
                return call
    return None
