"""The result of `to_categorical` goes into TensorFlow.

It was float32 in Keras 2, and is float64 in Keras 3. `fit` converts an array, but a dataset or an op keeps the dtype,
and then fails where it meets float32. The fix converts the array.

## Example

```python
import tensorflow as tf

targets = tf.data.Dataset.from_tensor_slices(tf.keras.utils.to_categorical([0, 1]))
```

## Fixed

```python
import tensorflow as tf

targets = tf.data.Dataset.from_tensor_slices(tf.keras.utils.to_categorical([0, 1]).astype("float32"))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact, Facts, Operation
from tfmigrate.analysis.domain.values import Kind, Value, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule


@rule(
    "TFM195",
    "float64-one-hot",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    errors=[r"(?s)to_categorical.*(type float64|double tensor)"],
    hints=[
        "Op has type float(32|64) that does not match type float(32|64)",
        "expected to be a (double|float) tensor but is a (double|float) tensor",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    made = [it for it in facts.calls_to("keras.utils.to_categorical") if not it.argument(2, "dtype")]
    if not made:
        return
    uses: list[tuple[Fact, list[Value]]] = [
        (it, it.values) for it in facts.calls_under("tf.") if it.name != "tf.cast" and not it.argument(None, "dtype")
    ]
    uses += [(it, [it.left.value, it.right.value]) for it in facts.of(Operation) if not _is_numpy(it)]
    for fact, values in uses:
        for array in tensors_in(*values):
            if array.kind is Kind.NUMPY and array.dtype == "float64":
                for call in (it for it in made if it in array.marks):
                    cast = edits.surround(call.module, call.node, "", '.astype("float32")')[1]
                    yield finding(
                        call,
                        "to_categorical gives float64 in Keras 3, which TensorFlow does not mix with float32",
                        evidence=[fact.frame.trail(fact.node, "it goes into TensorFlow there")],
                        may_work=True,
                        fix=Fix("convert it to float32", (cast,), "code that needs float64 fails", is_unsafe=True),
                    )


def _is_numpy(operation: Operation) -> bool:
    return all(it.kind is Kind.NUMPY for it in tensors_in(operation.left.value, operation.right.value))
