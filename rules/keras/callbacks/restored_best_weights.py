"""`EarlyStopping` is given `restore_best_weights=True`.

Keras 2 restored the best weights only if the callback stopped the run. Keras 3 silently does so after the last epoch
too, so the model ends with other weights. Many prefer that. The fix is for those who need the old results.

## Example

```python
from tensorflow import keras

stop = keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True)
```

## Fixed

```python
from tensorflow import keras

from op_layers import Keras2EarlyStopping

stop = Keras2EarlyStopping(patience=3, restore_best_weights=True)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.naming import is_port
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, NONE, Const, Symbol, integer
from tfmigrate.fixes import edits
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.silent import difference


@rule("TFM193", "restored-best-weights", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("keras.callbacks.EarlyStopping"):
        # With a patience of one, the run stops at the first epoch that is not the best.
        waits = (integer(call.value(2, "patience") or Const(0)) or 0) > 1 or type(
            call.value(2, "patience") or NONE
        ) is not Const
        assert type(call.callee) is Symbol
        if waits and not is_port(call.callee) and truth(call.value(6, "restore_best_weights") or FALSE):
            subclass = edits.support("Keras2EarlyStopping")
            yield difference(
                call,
                "Keras 3 restores the best weights even if the run reaches its last epoch",
                "restore them only on an early stop",
                [edits.replace(call.module, call.syntax.function, subclass)]
                if call.syntax and not call.is_indirect
                else (),
                "a run that is not stopped ends with its last weights, as in Keras 2, and not with its best",
            )
