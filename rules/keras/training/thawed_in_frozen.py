"""A frozen layer holds layers whose own `trainable` is true.

In Keras 2 nothing inside a frozen layer trained. In Keras 3 each weight's own flag decides, so these silently train.
It happens where code thaws the top layers of a base model that stays frozen, and where `trainable=False` is passed to
a layer that is made of others. The fix leaves them out of the training again.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Bidirectional(keras.layers.GRU(2), trainable=False), keras.layers.Dense(1)])
model.compile("sgd", "mse")
```

## Fixed

```python
from tensorflow import keras

from op_layers import keep_trainable_state

model = keras.Sequential([keras.layers.Bidirectional(keras.layers.GRU(2), trainable=False), keras.layers.Dense(1)])
model.compile("sgd", "mse")
keep_trainable_state(model)
```
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Fact, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import Instance, Value
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference

_PIECE = "keep_trainable_state"
_MESSAGE = "Keras 3 trains layers inside a frozen one whose own trainable is true, and Keras 2 did not"
_CAVEAT = "nothing inside the frozen layer trains, as in Keras 2; to train some of it, do not freeze the whole"


@rule("TFM175", "thawed-in-frozen", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    if not any(it.name == "trainable" for it in facts.of(AttributeWrite)):
        if not any(it.argument(None, "trainable") for it in facts.of(Call)):
            return
    repaired = queries.given_to(facts, _PIECE)
    for compiled in compilations(facts):
        if compiled.model not in repaired and (compiled.trainings or not compiled.runs):
            if cause := _thawed(facts, compiled.model, compiled.call):
                yield difference(cause, _MESSAGE, "leave them out", compiled.followed_by(_PIECE), _CAVEAT)
    for read, node, model in queries.reads(facts, "trainable_weights", "trainable_variables"):
        if cause := _thawed(facts, model, None):
            changes = edits.as_function(read.module, node, edits.support("keras2_trainable_weights"))
            yield difference(
                read, _MESSAGE, "leave them out", changes, _CAVEAT, because=[(cause, "it is caused there")]
            )


def _thawed(facts: Facts, model: Instance, until: Call | None) -> Fact | None:
    """What leaves a trainable layer inside a frozen part of the model."""
    parts = keras_models.parts_of(model)[1:]
    causes: dict[Instance, Fact | None] = {
        it: it.created if _holds_unfrozen(it) else None for it in parts if keras_models.is_made_frozen(it)
    }
    called: set[Value] = set()
    for fact in itertools.takewhile(lambda it: it is not until, facts.timeline):
        if type(fact) is Call:
            called.add(fact.callee)
        elif type(fact) is AttributeWrite and fact.name == "trainable" and type(layer := fact.base) is Instance:
            is_on = truth(fact.value)
            for outer in list(causes):
                if outer is layer or (layer.created and outer in keras_models.parts_of(layer)):
                    del causes[outer]
                elif is_on is not False and keras_models.meant_by(layer) in keras_models.parts_of(outer):
                    causes[outer] = fact
            if is_on is False and layer in parts:
                causes[layer] = fact if layer not in called and _makes_layers_late(layer) else None
    return next(filter(None, causes.values()), None)


def _holds_unfrozen(layer: Instance) -> bool:
    inner = [it for it in keras_models.parts_of(layer)[1:] if keras_models.has_weights(it)]
    is_heeded = all(it.created and it.created.argument(None, "trainable") for it in inner)
    return layer.role == "layer" and (not is_heeded or keras_models.kind_of(layer) == "MultiHeadAttention")


def _makes_layers_late(layer: Instance) -> bool:
    makers = [it.created.frame.function for it in keras_models.parts_of(layer)[1:] if it.created]
    return keras_models.kind_of(layer) == "MultiHeadAttention" or any(it and it.node.name == "build" for it in makers)
