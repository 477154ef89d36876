"""`add_loss` is given a KerasTensor or a function, or `add_metric` is called.

Keras 3 takes a loss only as a real tensor, inside a layer's `call`, and has no `add_metric`. The fix calls functions
that do what the methods did. For a KerasTensor, they lead the model's first output through a layer that records the
value, so it is computed in the same pass, with the same random numbers.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
code = keras.layers.Dense(1)(x)
model = keras.Model(x, code)
model.add_loss(code * code)
```

## Fixed

```python
from tensorflow import keras

from op_layers import add_loss

x = keras.Input((2,))
code = keras.layers.Dense(1)(x)
model = keras.Model(x, code)
add_loss(model, code * code)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Function, Instance, Partial, keras_tensor_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

_IN_CALL = "call self.add_loss in the call() of a layer on the path to the model's output"
_IN_METRIC = "create a keras.metrics.Mean in the layer's __init__, and call its update_state in call()"


@rule(
    "TFM173",
    "symbolic-loss-or-metric",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, NotImplementedError],
    errors=[
        r"`add_loss\(\)` can only be called from inside",
        r"Layer `add_metric\(\)` method is deprecated",
        r"(?s)in add_(loss|metric)\b.*NotImplementedError",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "add_loss", "add_metric", on=queries.LAYERS):
        assert type(call.receiver) is Instance
        tensor, is_functional = keras_tensor_in(*call.values), keras_state.OUTPUTS in call.receiver.store
        is_repairable = not tensor or call.receiver.role == "model"
        changes = edits.as_function(call.module, call.callee_node, edits.support(call.method)) if is_repairable else ()
        fix = Fix("call a function that does what it did", changes, needs=ANY_VALUE) if changes else None
        if call.method == "add_metric":
            yield finding(call, "Keras 3 has no add_metric", fix=fix, advice=_IN_METRIC)
        elif type(call.first()) in (Function, Partial):
            yield finding(call, "add_loss cannot take a function in Keras 3", fix=fix, advice=_IN_CALL)
        elif tensor or (is_functional and not call.context.is_graph):
            yield finding(
                call, "add_loss cannot take a KerasTensor in Keras 3", evidence=[tensor], fix=fix, advice=_IN_CALL
            )
