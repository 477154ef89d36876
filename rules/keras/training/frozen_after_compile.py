"""`trainable` is changed after `compile`, and the model is trained without being compiled again.

Keras 2 trained what was trainable at `compile`. Keras 3 reads the flags at the first step. So a GAN's discriminator
that is compiled, and then frozen for the combined model, silently never learns. The fix keeps the flags of `compile`
for that model's own training.

## Example

```python
from tensorflow import keras


def train(critic: keras.Model, x, y):
    critic.compile("sgd", "mse")
    critic.trainable = False
    critic.train_on_batch(x, y)
```

## Fixed

```python
from tensorflow import keras

from op_layers import keep_trainable_state


def train(critic: keras.Model, x, y):
    critic.compile("sgd", "mse")
    keep_trainable_state(critic)
    critic.trainable = False
    critic.train_on_batch(x, y)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Facts
from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference

_PIECE = "keep_trainable_state"


@rule("TFM187", "frozen-after-compile", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    writes = [it for it in facts.of(AttributeWrite) if it.name == "trainable"]
    places = {fact: place for place, fact in enumerate(facts.timeline)} if writes else {}
    for compiled in compilations(facts) if writes else ():
        if not compiled.trainings:
            continue
        start, training = places[compiled.call], compiled.trainings[0]
        between = facts.timeline[start : places[training]]
        if any(type(it) is Call and it.name == SUPPORT + _PIECE and it.first() is compiled.model for it in between):
            continue
        before = _flags([it for it in writes if places[it] < start], compiled.model)
        for part, write in _flags(
            [it for it in writes if start < places[it] < places[training]], compiled.model
        ).items():
            old = truth(before[part].value) if part in before else not keras_models.is_made_frozen(part)
            if None not in (old, truth(write.value)) and truth(write.value) is not old:
                yield difference(
                    write,
                    "Keras 2 ignored this in the training of a model that was compiled before, and Keras 3 does not",
                    "keep the flags that the model was compiled with",
                    compiled.followed_by(_PIECE),
                    "the model trains what was trainable at compile(), as in Keras 2",
                    because=[(compiled.call, "the model is compiled there"), (training, "and trained there")],
                    is_certain=not write.context.is_conditional,
                )
                break


def _flags(writes: list[AttributeWrite], model: Instance) -> dict[Instance, AttributeWrite]:
    """The last of the writes that reaches each part of the model, for those that one reaches."""
    parts, found = set(keras_models.parts_of(model)), {}
    for write in writes:
        for layer in keras_models.layers_in(write.base):
            found.update({it: write for it in keras_models.parts_of(keras_models.meant_by(layer)) if it in parts})
    return found
