"""A loss or metric passes `x.shape[0]` to a TensorFlow op.

The static batch size is `None` as soon as the last batch is shorter than the others, or the data comes from a dataset
that is not known to be even. The fix reads the size at run time.

## Example

```python
import tensorflow as tf


class Flat(tf.keras.losses.Loss):
    def call(self, y_true, y_pred):
        return tf.reshape(y_pred - y_true, (y_pred.shape[0], -1))
```

## Fixed

```python
import tensorflow as tf


class Flat(tf.keras.losses.Loss):
    def call(self, y_true, y_pred):
        return tf.reshape(y_pred - y_true, (tf.shape(y_pred)[0], -1))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Facts
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from ..shared.graph_code import enclosing_function, is_really_symbolic

_BATCHES = (keras_state.LOSS_TARGETS, keras_state.METRIC_TARGETS, keras_state.PREDICTIONS)
_TAKE_SIZES = (
    "reshape zeros ones fill tile eye range broadcast_to cast normal uniform random_normal arange repeat".split()
)


@rule(
    "TFM209",
    "static-batch-size",
    keras=(2, 3),
    raises=[TypeError, ValueError],
    errors=[r"Failed to convert elements of [(\[]None, ", "Cannot convert a partially known TensorShape"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read in facts.of(AttributeRead):
        tensor, node = read.base, read.node
        if read.name != "shape" or type(tensor) is not Tensor or not is_really_symbolic(tensor):
            continue
        if tensor.marks.isdisjoint(_BATCHES) or type(node) is not nodes.Attribute or tensor.shape.dim(0).static:
            continue
        item = read.module.index.subscript_of(node)
        changes: tuple[Edit, ...] = ()
        if size := _unpacked_first(read):
            line = f"{size.id} = {edits.TF}.shape({source(read.module, node.base)})[0]"
            changes = (edits.insert_after(read.module, read.statement, line),) if edits.is_pure(node) else ()
        elif item and nodes.is_literal(item.indices[0], 0):
            changes = edits.as_function(read.module, node, f"{edits.TF}.shape")
        if (size or changes) and _goes_only_to_ops(read, size or item or node):
            yield finding(
                read,
                "the static batch size is None unless every batch is known to be full",
                at=item,
                evidence=[read.context],
                may_work=True,
                fix=Fix("read it at run time", changes, needs=ANY_VALUE) if changes else None,
                advice="use tf.shape(x)[0]",
            )


def _unpacked_first(read: AttributeRead) -> nodes.Name | None:
    """The first name of `size, height, width = x.shape`."""
    statement = read.statement
    target = statement.targets[0] if type(statement) is nodes.Assign and statement.value is read.node else None
    first = target.items[0] if type(target) is nodes.Display and target.items else None
    return first if type(first) is nodes.Name else None


def _goes_only_to_ops(read: AttributeRead, size: nodes.Node) -> bool:
    index, statement = read.module.index, read.statement
    places = [size]
    name = statement.targets[0] if type(statement) is nodes.Assign and statement.value is size else size
    if type(name) is nodes.Name:
        places = [it for it in index.uses(name.id, enclosing_function(read)) if it is not name]
    return bool(places) and all(_is_in_op(index, it) for it in places)


def _is_in_op(index: Index, node: nodes.Node) -> bool:
    for outer in index.around(node):
        if type(outer) is nodes.Call:
            return (
                index.path_of(outer.function).startswith(("tensorflow", "keras"))
                and index.name_of(outer.function) in _TAKE_SIZES
            )
        is_sum = type(outer) is nodes.Chain and set(outer.operators) <= {"+", "-", "*", "//"}
        if not is_sum and not isinstance(outer, nodes.Display | nodes.Argument):
            return False
    return False
