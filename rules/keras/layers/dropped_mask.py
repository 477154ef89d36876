"""A masked sequence goes through `Bidirectional` or `TimeDistributed`.

Keras 2 handed the mask on to the next layer. Since Keras 3.16 these two wrappers drop it, so later layers and the loss
silently take the padding for data. The fix turns their `supports_masking` back on. It is unsafe, since code may
already make up for the lost mask. A saved model does not keep it.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Masking(), keras.layers.TimeDistributed(keras.layers.Dense(1))])
```

## Fixed

```python
from tensorflow import keras

from op_layers import keeping_mask

model = keras.Sequential([keras.layers.Masking(), keeping_mask(keras.layers.TimeDistributed(keras.layers.Dense(1)))])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Instance, Items
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

_WRAPPERS = ("keras.layers.Bidirectional", "keras.layers.TimeDistributed")


@rule("TFM182", "dropped-mask", keras=(3,), since=(3, 16), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    if not any(facts.calls_to(*_WRAPPERS)):
        return
    for layer, origin in _masked_layers(facts):
        if origin and (call := layer.created) and call.name in _WRAPPERS and _loses_mask(call):
            wrapped = edits.surround(call.module, call.node, f"{edits.support('keeping_mask')}(", ")")
            caveat = "a model that is saved and loaded drops the mask again"
            yield finding(
                call,
                f"{call.name.rpartition('.')[2]} does not hand on the mask in Keras 3",
                evidence=[origin.frame.trail(origin.node, "the mask is made there")],
                is_certain=False,
                is_silent=True,
                rests_on_guess=False,
                fix=Fix("set supports_masking", wrapped, caveat),
            )


def _masked_layers(facts: Facts) -> Iterator[tuple[Instance, Call | None]]:
    """Each layer that is called or put in a Sequential model, and the layer that masks its input."""
    for layer, call in queries.layer_calls(facts):
        yield layer, keras_state.mask_of(call.first())
    for _, call in queries.functions(facts, "keras.Sequential"):
        model, origin = call.receiver if call.method else call.result, None
        layers = model.store.get(keras_state.LAYERS) if type(model) is Instance else None
        for member in (layers.items or ()) if type(layers) is Items else ():
            if type(member) is Instance:
                yield member, origin
                origin = keras_state.mask_after(member, origin)


def _is_set(call: Call, keyword: str) -> bool:
    return truth(call.value(None, keyword) or FALSE) is True


def _loses_mask(call: Call) -> bool:
    wrapper, inner = call.result, call.first()
    if type(wrapper) is not Instance or not queries.is_keras3(wrapper, "layer") or "supports_masking" in wrapper.store:
        return False
    made = inner.created if type(inner) is Instance else None
    has_steps = call.name.endswith("TimeDistributed") or (made is not None and _is_set(made, "return_sequences"))
    return has_steps and not _is_set(made or call, "return_state")
