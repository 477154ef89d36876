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
        elif read.name == "initializer" and _is_weight(read.base):
            advice = "run it eagerly or in a tf.function: a session would silently skip the updates of Keras 3"
            yield finding(read, "a weight of Keras 3 has no initializer for a session to run", advice=advice)
    yield from _of_unknown_attributes(facts)


def _of_unknown_attributes(facts: Facts) -> Iterator[Finding]:
    """Where a file of layers makes no tf.Variable, what its objects hold are weights."""
    index, layers = facts.root.index, list(queries.subclasses(facts, *queries.LAYERS))
    if not layers or "read_value" not in index.words() or index.calls("Variable", "get_variable"):
        return
    for call in index.calls("read_value"):
        if nodes.dotted(call.function).startswith("self.") and type(member := call.function) is nodes.Attribute:
            read = Fact(layers[0].frame, layers[0].context, index.statement_around(call), None, member)
            yield _finding(read, member.base, "only a tf.Variable has read_value", is_certain=False)


def _is_weight(value: Value) -> bool:
    return any(queries.is_keras3(it, it.role) for it in keras_state.owners_of(value))


def _finding(fact: Fact, weight: nodes.Node | None, need: str, is_certain: bool = True) -> Finding:
    title = "use the tf.Variable inside it"
    fix = Fix(title, edits.wrap(fact.module, weight, "tf_variables"), needs=ANY_VALUE) if weight else None
    if fix and weight and (call := fact.module.index.call_of(fact.node)) and need.endswith("read_value"):
        # While Keras 3 builds or casts a layer, a weight holds a tensor.
        if changes := edits.as_function(fact.module, call.function, f"{edits.TF}.convert_to_tensor"):
            fix = Fix("convert it to a tensor", changes, needs=ANY_VALUE)
    return finding(fact, f"{need}, and a weight of Keras 3 is none", is_certain=is_certain, fix=fix, advice=title)
