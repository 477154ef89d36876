"""The function of a `LearningRateScheduler` returns a tensor.

Keras 3 takes only a float. The fix converts the result.

## Example

```python
import tensorflow as tf

decay = tf.keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * tf.exp(-0.1))
```

## Fixed

```python
import tensorflow as tf

decay = tf.keras.callbacks.LearningRateScheduler(lambda epoch, rate: float(rate * tf.exp(-0.1)))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import UNKNOWN, Function, Instance, Kind, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM134",
    "schedule-returns-tensor",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["The output of the `schedule` function should be a float"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for _, call in queries.functions(facts, "keras.callbacks.LearningRateScheduler"):
        schedule = call.first()
        rate = call.result.store.get(keras_state.RATE, UNKNOWN) if type(call.result) is Instance else UNKNOWN
        if type(schedule) is Function and any(tensor.kind is Kind.EAGER for tensor in tensors_in(rate)):
            index = schedule.module.index
            returns = index.of(nodes.Return, schedule.node)
            results = [it.value for it in returns if it.value and index.function_around(it) is schedule.node]
            changes = [
                edit
                for result in results
                if type(result) is not nodes.Literal and nodes.dotted(result) not in _parameters(schedule)
                for edit in edits.surround(schedule.module, result, "float(", ")")
            ]
            fix = Fix("convert it with float()", tuple(sorted(changes)), needs=ANY_VALUE) if changes else None
            message = "the schedule returns a tensor, and Keras 3 takes only a float"
            yield finding(call, message, fix=fix, advice="return float(...)")


def _parameters(function: Function) -> list[str]:
    return [parameter.name for parameter in function.node.parameters]
