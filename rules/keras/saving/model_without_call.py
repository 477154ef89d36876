"""A model that is never called saves or loads its weights.

A model with only a `train_step`, as a GAN is written, never counts as built, and Keras 3 neither saves nor loads the
weights of such a model. The fix marks it as built.

## Example

```python
from tensorflow import keras


class Pair(keras.Model):
    def __init__(self):
        super().__init__()
        self.critic = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])


Pair().save_weights("pair.weights.h5")
```

## Fixed

```python
from tensorflow import keras


class Pair(keras.Model):
    def __init__(self):
        super().__init__()
        self.built = True
        self.critic = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])


Pair().save_weights("pair.weights.h5")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Instance
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.compilations import callbacks_of


@rule(
    "TFM118",
    "model-without-call",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["You are saving a model that has not yet been built"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "save_weights", "load_weights", "fit", on=("model",)):
        model = call.receiver
        if type(model) is not Instance or not _is_never_built(facts, model):
            continue
        if call.method == "fit" and not any(map(_saves_weights, callbacks_of(call))):
            continue
        changes = _marking(facts, model)
        yield finding(
            call,
            "Keras 3 saves and loads no weights of a model that is never called",
            evidence=[model.created.frame.trail(model.created.node, "this model has no call()")]
            if model.created
            else [],
            fix=Fix("mark it as built", changes, needs=ANY_VALUE) if changes else None,
            advice="set its built to True",
        )


def _is_never_built(facts: Facts, model: Instance) -> bool:
    if not model.created or model.created.is_open or model.created.is_indirect:
        return False  # it may be of a subclass, or be given inputs and outputs
    if not model.cls or queries.library_of(model) != "keras.Model" or keras_state.OUTPUTS in model.store:
        return False
    has_call = queries.defines(model.cls, "call", "build")
    is_built = queries.assigns(model.cls, "built") or "built" in model.store
    return not has_call and not is_built and not any(it.receiver is model for it in facts.method_calls("build"))


def _saves_weights(callback: Instance) -> bool:
    return bool(callback.created and truth(callback.created.value(4, "save_weights_only") or FALSE))


def _marking(facts: Facts, model: Instance) -> tuple[Edit, ...]:
    for call in facts.method_calls("__init__"):
        if call.receiver is model and call.frame.function and queries.is_whole_statement(call):
            owner = call.frame.function.node.parameters[0].name
            return (edits.insert_after(call.module, call.statement, f"{owner}.built = True"),)
    return ()
