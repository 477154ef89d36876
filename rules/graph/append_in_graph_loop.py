"""A tensor is appended to a Python list inside a graph loop.

The body of a graph loop is traced once, so the list gets one tensor, and that one cannot be used outside the body.

The fix collects the values in a `tf.TensorArray`. It applies where the list starts empty in the same function, and
after the loop only goes to TensorFlow ops.

## Example

```python
import tensorflow as tf


@tf.function
def squares(count):
    found = []
    for i in tf.range(count):
        found.append(i * i)
    return tf.stack(found)
```

## Fixed

```python
import tensorflow as tf


@tf.function
def squares(count):
    found = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
    for i in tf.range(count):
        found = found.write(found.size(), i * i)
    return found.stack()
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Items, Tensor, integer, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Fix, Generality, same_sort
from tfmigrate.knowledge import ops
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import InaccessibleTensorError, rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import is_really_symbolic, uses_of


@rule(
    "TFM205",
    "append-in-graph-loop",
    keras=(2, 3),
    raises=[InaccessibleTensorError],
    errors=[r"<tf.Tensor '[\w/]*while/.* is out of scope"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.method_calls("append", "extend"):
        loop, collected = call.context.loop, call.receiver
        if (
            loop
            and type(collected) is Items
            and collected.store.born < loop.began
            and any(map(is_really_symbolic, tensors_in(*call.values)))
        ):
            yield finding(
                call,
                "a Python list cannot collect the tensors of a graph loop",
                evidence=[loop.frame.trail(loop.node, "the loop is traced once", loop.context.trail), call.context],
                fix=_tensor_array(facts, call, collected),
                advice="collect the values in a tf.TensorArray",
            )


def _tensor_array(facts: Facts, call: Call, collected: Items) -> Fix | None:
    loop, module, value, empty = call.context.loop, call.module, call.first(), collected.node
    function = call.syntax.function if call.syntax else None
    if not loop or loop.call or loop.frame is not call.frame or type(value) is not Tensor or call.method != "append":
        return None
    if (
        type(function) is not nodes.Attribute
        or type(function.base) is not nodes.Name
        or type(empty) is not nodes.Display
        or empty.items
    ):
        return None
    name = function.base.id
    beside = facts.where(Call, "frame", call.frame)
    ops_by_node = {it.node: it for it in beside if it.name.startswith("tf.") and ops.is_op(it.name)}
    changes: list[Edit] = []
    is_joined = has_start = False
    for node, parent, *outer in uses_of(call, name):
        consumer = ops_by_node.get(outer[0]) if outer and type(parent) is nodes.Argument and not parent.star else None
        if _starts(outer[0] if type(parent) is nodes.Display else parent, node, empty):
            has_start = True
        elif (
            type(parent) is nodes.Attribute
            and parent.name == "append"
            and type(outer[0]) is nodes.Call
            and type(outer[1]) is nodes.Evaluate
        ):
            changes.append(
                edits.replace_between(
                    module, outer[0].start, outer[0].opening + 1, f"{name} = {name}.write({name}.size(), "
                )
            )
        elif consumer is None or consumer.context.loop is loop:
            return None
        elif consumer.name == "tf.concat":
            if integer(consumer.value(1, "axis")) != 0:
                return None
            changes.append(edits.replace(module, consumer.node, f"{name}.concat()"))
            is_joined = True
        elif consumer.name == "tf.add_n":
            changes.append(edits.replace(module, consumer.node, f"{TF}.reduce_sum({name}.stack(), axis=0)"))
        elif consumer.name in ("tf.stack", "tf.convert_to_tensor") and len(consumer.arguments) == 1:
            changes.append(edits.replace(module, consumer.node, f"{name}.stack()"))
        elif consumer.name == "tf.stack":
            axis = integer(consumer.value(1, "axis"))
            if axis is None:
                return None
            moved = f"{TF}.experimental.numpy.moveaxis({name}.stack(), 0, {axis})" if axis else f"{name}.stack()"
            changes.append(edits.replace(module, consumer.node, moved))
        else:
            changes.append(edits.insert(module, node.end, ".stack()"))
    if not has_start:
        return None
    options = "size=0, dynamic_size=True" + ", infer_shape=False" * is_joined
    changes.append(edits.replace(module, empty, f"{TF}.TensorArray({TF}.{value.dtype or 'float32'}, {options})"))
    caveat = None if value.dtype else "The values are taken to be float32; it raises if they are not."
    return Fix(
        "collect the values in a tf.TensorArray",
        tuple(changes),
        caveat,
        generality=Generality.WIDE if value.dtype else Generality.NARROW,
        needs=same_sort("what is appended", (call.node_of(0), value)),
    )


def _starts(statement: nodes.Node, name: nodes.Node, empty: nodes.Node) -> bool:
    """Whether the statement is `name = []`, alone or as part of `a, b = [], []`."""
    if type(statement) is not nodes.Assign or len(statement.targets) > 1:
        return False
    target, value = statement.targets[0], statement.value
    if type(target) is nodes.Display and type(value) is nodes.Display:
        return any(left is name and right is empty for left, right in zip(target.items, value.items, strict=False))
    return value is empty
