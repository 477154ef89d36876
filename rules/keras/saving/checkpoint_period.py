"""`ModelCheckpoint` is given `period=`.

Keras 3 has only `save_freq`, which counts batches and not epochs, so renaming the argument would save at other times.
The fix imports a subclass that saves every so many epochs.

## Example

```python
from tensorflow import keras

saver = keras.callbacks.ModelCheckpoint("{epoch}.keras", period=5)
```

## Fixed

```python
from tensorflow import keras

from op_layers import PeriodicCheckpoint

saver = PeriodicCheckpoint("{epoch}.keras", period=5)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM124",
    "checkpoint-period",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError],
    errors=["unexpected keyword argument 'period'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for _, call in queries.functions(facts, "keras.callbacks.ModelCheckpoint"):
        if given := call.argument(None, "period"):
            site, period = queries.where_written(call, given)
            fix = None
            if (
                site.syntax
                and period.node
                and type(period.node.value) is nodes.Literal
                and period.node.value.value == 1
            ):
                fix = Fix("remove it", tuple(edits.remove_arguments(site.module, site.syntax, [period.node])))
            elif call.syntax and not call.method and not call.is_indirect:
                change = edits.replace(call.module, call.syntax.function, edits.support("PeriodicCheckpoint"))
                fix = Fix("count epochs in a subclass", (change,))
            advice = "pass save_freq=period * steps_per_epoch"
            yield finding(site, "ModelCheckpoint takes no period= in Keras 3", at=period.node, fix=fix, advice=advice)
