"""A masked sequence goes through a recurrent layer, `Bidirectional` or `TimeDistributed`.

Keras 2 handed the mask on to the next layer. Since Keras 3.16 these layers drop it, so later layers, the loss and the
metrics silently take the padding for data. The fix turns their `supports_masking` back on.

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
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.naming import is_port
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.silent import difference

_PIECE = "keeping_mask"


@rule(
    "TFM182",
    "dropped-mask",
    keras=(3,),
    since=(3, 16),
    guard=Guard.API,
    restores_keras2=True,
    errors=[
        r"\(of type (LSTM|GRU|SimpleRNN|RNN|Bidirectional|TimeDistributed)\) was passed an input with a mask attached"
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    repaired = queries.given_to(facts, _PIECE)
    for layer, origin in keras_models.masked_layers(facts):
        if origin and (call := layer.created) and layer not in repaired and _loses_mask(layer):
            yield difference(
                call,
                f"{keras_models.kind_of(layer)} does not hand on the mask in Keras 3",
                "set supports_masking",
                edits.wrap(call.module, call.node, _PIECE) if call.syntax else (),
                "later layers, the loss and the metrics leave the padding out again, as in Keras 2",
                because=[(origin, "the mask is made there")],
            )


def _loses_mask(layer: Instance) -> bool:
    if not queries.is_keras3(layer, "layer") or "supports_masking" in layer.store or not layer.created:
        return False
    if layer.library and is_port(layer.library) and keras_models.kind_of(layer) == "TimeDistributed":
        return False
    kind, inner = keras_models.kind_of(layer), layer.created.first()
    if kind == "Bidirectional":
        return type(inner) is Instance and keras_models.is_set(inner, "return_sequences")
    is_recurrent = kind.endswith(keras_state.RECURRENT)
    return kind == "TimeDistributed" or (is_recurrent and keras_models.is_set(layer, "return_sequences"))
