"""A loss or metric returns the result of `tf.py_function` or `tf.numpy_function`.

That result has no static rank, which Keras 2 did not need and Keras 3 does. The fix flattens it, which keeps its mean.

## Example

```python
import tensorflow as tf


def train(model: tf.keras.Model, area):
    def score(y_true, y_pred):
        return tf.numpy_function(area, [y_true, y_pred], tf.float32)

    model.compile("sgd", "mse", metrics=[score])
```

## Fixed

```python
import tensorflow as tf


def train(model: tf.keras.Model, area):
    def score(y_true, y_pred):
        return tf.reshape(tf.numpy_function(area, [y_true, y_pred], tf.float32), [-1])

    model.compile("sgd", "mse", metrics=[score])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared.compilations import code_of, compilations


@rule(
    "TFM145",
    "result-of-unknown-rank",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[
        r"(?s)reduction_metrics\.py.*Cannot take the length of shape with unknown rank",
        r"(?s)Error when computing loss.*Cannot iterate over a shape with unknown rank",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    islands = list(facts.calls_to("tf.py_function", "tf.numpy_function", "tf.py_func"))
    for compiled in compilations(facts) if islands else ():
        functions = {
            code[0].node for it in compiled.given("loss", "metrics", "weighted_metrics") if (code := code_of(it))
        }
        for call in islands:
            function, result = call.frame.function, call.result
            is_rankless = type(result) is Tensor and result.shape.is_rankless and call.context.is_graph
            if function and function.node in functions and is_rankless and _is_returned(call, function.node):
                changes = edits.surround(call.module, call.node, f"{edits.TF}.reshape(", ", [-1])")
                message = "Keras 3 needs the rank of what a loss or metric returns, and this has none"
                yield finding(call, message, evidence=[call.context], fix=Fix("flatten it", changes, needs=ANY_VALUE))


def _is_returned(call: Call, function: nodes.Function) -> bool:
    index = call.module.index
    outer = index.parent(call.node)
    if type(outer) is nodes.Assign and type(name := outer.targets[0]) is nodes.Name:
        others = [it for it in index.uses(name.id, function) if it is not name]
        return bool(others) and all(type(index.parent(it)) is nodes.Return for it in others)
    return type(outer) is nodes.Return and function.name != "update_state"
