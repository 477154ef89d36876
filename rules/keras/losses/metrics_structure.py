"""`compile` is given metrics in a form that Keras 3 rejects.

Keras 2 took a single metric, and applied a flat list of metrics to every output. Keras 3 needs a list, and for a model
with several outputs one entry for each. The fix writes that list.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse", metrics="mae")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse", metrics=["mae"])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import ANY_KEY, Instance, Items, Table, option, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models


@rule(
    "TFM141",
    "metrics-structure",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["Expected `(weighted_)?metrics` argument to be a list", "Invalid `metrics`"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    for call in queries.model_methods(facts, "compile"):
        for argument in call.arguments:
            if argument.keyword not in ("metrics", "weighted_metrics"):
                continue
            value, node = argument.value, argument.node.value if argument.node else None
            count = keras_models.count_of_outputs(call.receiver) if type(call.receiver) is Instance else 0
            count = count or _count_of_losses(call)
            if all(map(keras_models.is_metric, options(value))):
                fix = Fix("put it in a list", edits.surround(call.module, node, "[", "]")) if node else None
                message = f"{argument.keyword}= must be a list in Keras 3"
                yield finding(call, message, at=node, fix=fix, advice="put it in a list")
            elif type(value) is Items and value.items and 1 < count != len(value.items):
                if all(map(keras_models.is_metric, value.items)):
                    # Each output needs metric objects of its own.
                    is_fresh = type(node) is nodes.Display or not any(type(it) is Instance for it in value.items)
                    each = edits.surround(call.module, node, "[", f" for _ in range({count})]") if node else None
                    yield finding(
                        call,
                        f"Keras 3 needs an entry in {argument.keyword}= for each of the model's {count} outputs",
                        at=node,
                        fix=Fix("repeat the list for each output", each) if each and is_fresh else None,
                        advice="give a list of metrics for each output",
                    )
            elif node and type(node) is not nodes.Display and (option(value, Items) or option(value, Table)):
                yield veto(call, "the line is also given metrics in a form that works", node)


def _count_of_losses(call: Call) -> int:
    """Several losses are one for each output."""
    losses = call.value(1, "loss")
    if type(losses) is Table:
        return 0 if ANY_KEY in losses.store else len(losses.store)
    return len(losses.items or ()) if type(losses) is Items else 0
