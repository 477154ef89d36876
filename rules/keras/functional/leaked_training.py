"""One layer of a functional model is called with a fixed `training`, and a later one depends on the real value.

Since Keras 3.16 the fixed value stays in force for the layers that run afterwards. After `base(x, training=False)`, a
`Dropout` is silently off in training; after `training=True`, it is on in inference.

There is no automatic fix. To keep batch normalization frozen, set `trainable = False` and leave `training` out. To keep
dropout on, subclass it and pass `training=True` to `super().call`.

## Example

```python
from tensorflow import keras

x = keras.layers.BatchNormalization()(keras.Input((2,)), training=False)
y = keras.layers.Dropout(0.5)(x)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import constant, keras_tensor_in
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models


@rule("TFM183", "leaked-training", keras=(3,), since=(3, 16), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in queries.layer_calls(facts):
        tensor = keras_tensor_in(call.first())
        if tensor is None or tensor.is_likely or call.argument(None, "training"):
            continue
        if layer.role != "layer" or not keras_models.depends_on_training(layer):
            continue
        for earlier in (mark.call for mark in tensor.marks if type(mark) is keras_state.FixedMode):
            yield finding(
                earlier,
                f"Keras 3 applies training={constant(earlier.value(None, 'training'))} to later layers too",
                evidence=[call.frame.trail(call.node, "this layer behaves differently in training")],
                is_certain=False,
                is_silent=True,
                rests_on_guess=False,
                advice="leave training out: set trainable = False, or fix the mode inside a subclass of the layer",
            )
