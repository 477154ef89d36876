"""A `Metric` subclass is computed on a masked output.

Keras 2 passed the mask as `sample_weight`. Keras 3 does not, so the metric silently counts the padding. The fix takes
the mask from the predictions.

## Example

```python
from tensorflow import keras


class Error(keras.metrics.Mean):
    def update_state(self, y_true, y_pred, sample_weight=None):
        super().update_state(abs(y_true - y_pred)[..., 0], sample_weight)


keras.Sequential([keras.layers.Masking()]).compile("sgd", "mse", metrics=[Error()])
```

## Fixed

```python
from tensorflow import keras

from op_layers import masked_weights


class Error(keras.metrics.Mean):
    def update_state(self, y_true, y_pred, sample_weight=None):
        sample_weight = masked_weights(sample_weight, y_pred)
        super().update_state(abs(y_true - y_pred)[..., 0], sample_weight)


keras.Sequential([keras.layers.Masking()]).compile("sgd", "mse", metrics=[Error()])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import code_of, compilations
from ...shared.silent import difference

_PIECE = "masked_weights"


@rule("TFM185", "unmasked-metric", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for compiled in compilations(facts):
        for metric in compiled.metrics:
            code = code_of(metric) if type(metric) is Instance and metric.cls and metric.role == "metric" else None
            if code is None or len(code[1]) < 3 or not keras_models.is_masked(compiled.model):
                continue
            method, (_, predictions, weights, *_) = code
            index = method.module.index
            if index.uses(weights.name, method.node) and index.words(method.node).isdisjoint({_PIECE, "_keras_mask"}):
                value = f"{edits.support(_PIECE)}({weights.name}, {predictions.name})"
                yield difference(
                    queries.at_definition(compiled.call, method),
                    f"Keras 3 does not pass the mask as {weights.name}, so this metric counts the padding",
                    "take the mask from the predictions",
                    edits.rebind(method.module, method.node, weights.name, value),
                    "the metric leaves the padding out again, as in Keras 2",
                    because=[(compiled.call, "the model's output is masked")],
                )
