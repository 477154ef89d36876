"""`add_loss` is given a KerasTensor, or `add_metric` is called.

Keras 3 takes a loss only from inside a layer's `call`, and has no `add_metric`. There is no automatic fix, since the
model's graph has to change.

For a loss, write a layer whose `call` passes the value to `self.add_loss` and returns its input, and put it on the path
to the model's output. For a metric, create a `keras.metrics.Mean` in the layer's `__init__`, and call its
`update_state` in `call`.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
code = keras.layers.Dense(1)(x)
keras.Model(x, code).add_loss(code * code)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import keras_tensor_in
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule


@rule(
    "TFM173",
    "symbolic-loss-or-metric",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, NotImplementedError],
    errors=[r"`add_loss\(\)` can only be called from inside", r"Layer `add_metric\(\)` method is deprecated"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "add_loss", on=queries.LAYERS):
        if tensor := keras_tensor_in(*call.values):
            yield finding(
                call,
                "add_loss cannot take a KerasTensor in Keras 3",
                evidence=[tensor],
                advice="call self.add_loss in the call() of a layer on the path to the model's output",
            )
    for call in queries.methods(facts, "add_metric", on=queries.LAYERS):
        advice = "create a keras.metrics.Mean in the layer's __init__, and call its update_state in call()"
        yield finding(call, "Keras 3 has no add_metric", advice=advice)
