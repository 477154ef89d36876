"""A layer, loss, metric, optimizer or function of Keras is used in a way for which Keras 3 computes something else.

| Where | In Keras 3 |
|---|---|
| `RandomCrop`, `RandomFlip`, `RandomContrast`, `Resizing` | other pictures, in training or out of it |
| `Add`, `Concatenate` and their kin; a recurrent layer with `initial_state` | masks are lost or merged otherwise |
| `TimeDistributed` | batch statistics, masks and penalties go step by step |
| `MultiHeadAttention`; `LSTM` and `GRU` with `dropout` | larger first weights; one dropout mask for all steps |
| `fit` | short epochs after `steps_per_epoch`; the same batches of arrays in every epoch |
| `use_ema`, `exclude_from_weight_decay`, IoU metrics with weights | other averages, decay and counts |

[The list of differences](differences.md) has them all. Each is reported only where the program meets its conditions.
The fix brings back what Keras 2 did, mostly with a subclass, and says in one line what that changes.

## Example

```python
from tensorflow import keras

crop = keras.layers.RandomCrop(32, 32)
```

## Fixed

```python
from tensorflow import keras

from op_layers import Keras2RandomCrop

crop = Keras2RandomCrop(32, 32)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import differences
from ...shared.silent import difference


@rule("TFM198", "changed-result", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for row, call, shown, changes in differences.matches(facts, "changed"):
        because = [(shown, "it follows from this")] if shown is not call else []
        yield difference(call, row.says, row.advice, changes, row.caveat or "", because=because)
