"""A weight is used where a `tf.Variable` is needed.

A weight of Keras 3 only holds one. `tape.watch` and `tf.train.ExponentialMovingAverage` reject it, and it has no
`ref`, `read_value` or `scatter_add`. The fix passes the variable inside.

## Example

```python
import tensorflow as tf


def watch(model: tf.keras.Model):
    with tf.GradientTape() as tape:
        tape.watch(model.weights)
```

## Fixed

```python
import tensorflow as tf

from op_layers import tf_variables


def watch(model: tf.keras.Model):
    with tf.GradientTape() as tape:
        tape.watch(tf_variables(model.weights))
```
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Fact, Facts
from tfmigrate.analysis.domain.values import Const, Python, Tensor, Value
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM136",
    "not-a-tf-variable",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, AttributeError, TypeError],
    errors=[
        r"Passed in object <(Keras)?Variable .*, not tf.Tensor or tf.Variable",
        r"'(Keras)?Variable' object has no attribute '(ref|read_value|device|get_shape|scatter_\w+)'",
        "'str' object has no attribute '_is_ref_dtype'",
        r"(?s)\.(pow|multiply|divide|stack|mean|std|var)\(.*'str' object has no attribute 'base_dtype'",
        r"(?s)moving_averages\.py.*'str' object has no attribute 'base_dtype'",
    ],
    hints=["'str' object has no attribute 'base_dtype'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    known = tables.keras_training()
    for name, (position, keyword) in known.variable_arguments.items():
        cls, _, method = name.rpartition(".")
        calls = [it for it in facts.method_calls(method) if queries.library_of(it.receiver) == cls]
        for call in (*calls, *facts.calls_to(name)):
            given = call.argument(position, keyword)
            if given and _is_weight(given.value):
                yield _finding(call, given.node.value if given.node else None, f"{method}() needs a tf.Variable")
    for name, positions in known.beside_numbers.items():
        for call, position in itertools.product(facts.calls_to(name), positions):
            given, other = call.argument(position), call.value(1 - position)
            if given and type(given.value) is Tensor and _is_weight(given.value) and type(other) in (Const, Python):
                yield _finding(
                    call, given.node.value if given.node else None, "beside a number, this needs a tf.Variable"
                )
    for read in facts.of(AttributeRead):
        if read.name in known.variable_members and type(read.node) is nodes.Attribute and _is_weight(read.base):
            yield _finding(read, read.node.base, f"only a tf.Variable has {read.name}")


def _is_weight(value: Value) -> bool:
    return any(queries.is_keras3(it, it.role) for it in keras_state.owners_of(value))


def _finding(fact: Fact, weight: nodes.Node | None, need: str) -> Finding:
    title = "use the tf.Variable inside it"
    fix = Fix(title, edits.wrap(fact.module, weight, "tf_variables"), needs=ANY_VALUE) if weight else None
    return finding(fact, f"{need}, and a weight of Keras 3 is none", fix=fix, advice=title)
