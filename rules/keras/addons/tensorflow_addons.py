"""TensorFlow Addons is imported, which fails with Keras 3.

Addons is discontinued, and most of Keras's classes of the same names give other numbers: its `AdamW`, for one,
multiplies the decay by the learning rate. So the fix takes Keras's own only where the numbers agree, and otherwise a
[port](wrapper.md#tensorflow-addons) with the arguments of Addons. It removes the import once the file needs nothing
else from it. For the rest, such as `seq2seq`, the finding says what to do by hand.

## Example

```python
import tensorflow_addons as tfa
from tensorflow import keras

norm = tfa.layers.InstanceNormalization(epsilon=1e-5)
optimizer = tfa.optimizers.AdamW(weight_decay=1e-4)
```

## Fixed

```python
from tensorflow import keras

from op_layers import AdamW

norm = keras.layers.GroupNormalization(epsilon=1e-5, groups=-1)
optimizer = AdamW(weight_decay=1e-4)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import relocation


@rule(
    "TFM112",
    "tensorflow-addons",
    keras=(3,),
    on_tf_keras=True,
    guard=Guard.API,
    raises=[ModuleNotFoundError],
    errors=["No module named 'tensorflow_addons'", r"(?s)tensorflow_addons.*No module named 'keras\.src\.engine'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for use in facts.of(SymbolUse):
        if not use.symbol.name.startswith("tfa"):
            continue
        name = use.symbol.name.partition(".")[2]
        if type(use.node) is nodes.Alias:
            fix = relocation.fix_for(use)
            left = [] if fix else [path.partition(".")[2] for path in relocation.blocking_names(use)]
            advice = "; ".join(f"{it}: {_advice(it)}" for it in left[:3]) or _advice(name)
            yield finding(use, "TensorFlow Addons cannot be imported with Keras 3", fix=fix, advice=advice)
        else:
            yield finding(
                use,
                f"tfa.{name} is not available with Keras 3",
                is_certain=False,
                rests_on_guess=False,
                fix=relocation.fix_for(use),
                advice=_advice(name),
            )


def _advice(name: str) -> str:
    known = tables.addons().advice
    return next((text for key, text in known.items() if name.startswith(key)), "copy it into your project and port it")
