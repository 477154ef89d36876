"""Elements of unknown rank are batched as ragged.

`tf.io.parse_tensor` and `tf.py_function` give no static shape. Ragged batching then falls back on plain batching, which
fails at the first two elements of different size. There is no automatic fix, since only the data tells the rank: call
`tf.ensure_shape` on the result, with `None` for each axis that varies.

## Example

```python
import tensorflow as tf


def clips(records: tf.data.Dataset):
    return records.map(lambda record: tf.io.parse_tensor(record, tf.float32)).ragged_batch(2)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Dataset, tensors_in
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule


@rule(
    "TFM304",
    "ragged-batch-of-unknown-rank",
    keras=(2, 3),
    errors=[r"(?s)ragged.*Cannot (batch tensors with different shapes|add tensor to the batch)"],
    hints=["Cannot add tensor to the batch: number of elements does not match"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.method_calls("ragged_batch", "apply"):
        step = call.result.step if type(call.result) is Dataset else None
        is_ragged = step is not None and step.method == "ragged_batch"
        for tensor in tensors_in(call.receiver.element) if is_ragged and type(call.receiver) is Dataset else ():
            if tensor.layout == "dense" and tensor.shape.is_rankless and (maker := tensor.producer):
                yield finding(
                    maker,
                    "this has no static rank, so it is batched as a plain tensor and not as a ragged one",
                    evidence=[call.frame.trail(call.node, "it is batched there")],
                    may_work=True,
                    advice="give it a rank with tf.ensure_shape, with None for each axis that varies",
                )
