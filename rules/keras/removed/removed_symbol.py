"""A symbol of Keras 2 has no counterpart in Keras 3.

The fix imports a port of `DenseFeatures`, the `LocallyConnected` layers, `RandomFourierFeatures`, `MeanTensor`,
`BaseRandomLayer`, `K.placeholder` and `K.function`. It writes `SyncBatchNormalization` another way, and
`K.in_train_phase` and `K.learning_phase()` through the `training` of a layer's `call`. An import that the file never
uses is removed. For the others, such as `K.get_session` and `tf.compat.v1.layers`, the finding says what to do by hand.

## Example

```python
from tensorflow import keras

norm = keras.layers.experimental.SyncBatchNormalization(momentum=0.9)
```

## Fixed

```python
from tensorflow import keras

norm = keras.layers.BatchNormalization(momentum=0.9, synchronized=True)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.analysis.domain.naming import WITH_KERAS2_ONLY, display_name
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import relocation


@rule(
    "TFM111",
    "removed-symbol",
    keras=(3,),
    guard=Guard.API,
    raises=[ModuleNotFoundError, AttributeError],
    errors=[
        lambda error: not all(map(relocation.successor_of, relocation.paths_lost_in(error))),
        "` is not available with Keras 3",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for use, loss in relocation.losses(facts):
        if not relocation.successor_of(use.symbol.path):
            yield finding(
                use,
                f"{display_name(use.symbol)} was removed from Keras",
                fix=relocation.fix_for(use),
                advice=symbols.advice_for(loss.name)
                or "copy what you need from the tf_keras package, or do without it",
            )
    for use in facts.of(SymbolUse):
        if (
            use.symbol.name.startswith(WITH_KERAS2_ONLY)
            and ".compat.v1." in use.symbol.path
            and not use.module.on_keras2
        ):
            advice = "use the layer or cell of keras.layers, or set TF_USE_LEGACY_KERAS and install tf_keras"
            yield finding(use, f"{display_name(use.symbol)} is not available with Keras 3", advice=advice)
