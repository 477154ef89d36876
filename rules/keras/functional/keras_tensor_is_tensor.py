"""`tf.is_tensor` is silently false for a KerasTensor.

Keras 2 answered true. Code that takes one path for tensors and another for arrays or numbers now takes the wrong one
while a model is built.

The fix asks the question inside the generated wrapper, where the KerasTensor is a real tensor.

## Example

```python
import tensorflow as tf

x = tf.keras.Input((3,))
scaled = x if tf.is_tensor(x) else tf.ones(3)
```

## Fixed

```python
import tensorflow as tf

from op_layers import as_layer

x = tf.keras.Input((3,))
scaled = x if as_layer(tf.is_tensor)(x) else tf.ones(3)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import UNKNOWN, Kind, Symbol, Tensor, leaves, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule


@rule("TFM105", "keras-tensor-is-tensor", keras=(3,))
def check(facts: Facts) -> Iterator[Finding]:
    # Code that also asks whether it is a KerasTensor knows the difference.
    aware = {
        call.statement
        for call in facts.calls_to("keras.backend.is_keras_tensor", "builtins.isinstance")
        if any(
            type(it) is Symbol and "keras" in it.name.lower() for it in (call.callee, *leaves(call.value(1) or UNKNOWN))
        )
    }
    for call in facts.calls_to("tf.is_tensor"):
        tensor = next((it for it in options(call.first()) if type(it) is Tensor and it.kind is Kind.KERAS), None)
        if tensor and call.syntax and not call.is_wrapped and call.statement not in aware:
            yield finding(
                call,
                "tf.is_tensor is false for a KerasTensor in Keras 3",
                evidence=[tensor],
                is_silent=True,
                fix=Fix(
                    "ask inside a layer",
                    edits.surround(call.module, call.syntax.function, f"{edits.AS_LAYER}(", ")"),
                    needs=ANY_VALUE,
                ),
            )
