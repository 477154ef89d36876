"""One layer of a model is called with a fixed `training`, and a later one depends on the real value.

In Keras 3 the fixed value stays in force for the layers that run afterwards. After `base(x, training=False)`, a
`Dropout` is silently off in training; after `training=True`, it is on in inference. The fix puts the outer mode back
after that layer.

In a functional model this holds since Keras 3.16. Earlier releases ignore the fixed value there, with or without the
fix.

## Example

```python
from tensorflow import keras

x = keras.layers.BatchNormalization()(keras.Input((2,)), training=False)
y = keras.layers.Dropout(0.5)(x)
```

## Fixed

```python
from tensorflow import keras

from op_layers import containing_mode

x = containing_mode(keras.layers.BatchNormalization())(keras.Input((2,)), training=False)
y = keras.layers.Dropout(0.5)(x)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import constant, keras_tensor_in, marks_of
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.silent import difference

_PIECE = "containing_mode"


@rule("TFM183", "leaked-training", keras=(3,), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding]:
    repaired = queries.given_to(facts, _PIECE)
    for layer, call in queries.layer_calls(facts):
        marks = [it for it in marks_of(call.first()) if type(it) is keras_state.FixedMode]
        if not marks or call.argument(None, "training") or not _is_in_one_call(call):
            continue
        if not any(map(keras_models.depends_on_training, keras_models.parts_of(layer))):
            continue
        for earlier in (it.call for it in marks if it.call.callee not in repaired and _is_fixed(it.call)):
            yield difference(
                earlier,
                f"Keras 3 applies training={constant(earlier.value(None, 'training'))} to later layers too",
                "put the outer mode back after this layer",
                edits.wrap(earlier.module, earlier.syntax.function, _PIECE) if earlier.syntax else (),
                "later layers follow the mode of the whole model again, as in Keras 2",
                because=[(call, "this layer behaves differently in training")],
            )


def _is_in_one_call(call: Call) -> bool:
    if tensor := keras_tensor_in(call.first()):
        return not tensor.is_likely and call.frame.run.library.keras_release >= (3, 16)
    return call.context.in_keras


def _is_fixed(call: Call) -> bool:
    """A mode that the caller passed on, or that an outermost call was given, is the mode of all."""
    if call.context.in_keras:
        return type(call.node_of(None, "training")) is nodes.Literal
    return keras_tensor_in(call.first()) is not None
