"""A shape is used as a TensorShape, but Keras 3 gives a tuple.

The shape of a KerasTensor, and the `input_shape` that `build` receives, were TensorShapes. They are tuples now, with
no `as_list()` or `rank`, and a KerasTensor has no `get_shape()` or `set_shape()`. Comparing such a shape with a list
is silently false, and adding a list to it raises.

The fixes use what works on a tuple and on a TensorShape alike.

## Example

```python
import tensorflow as tf

image = tf.keras.Input((4, 6))
sizes = image.get_shape().as_list()
is_wide = image.shape[1:] == [4, 6]
```

## Fixed

```python
import tensorflow as tf

image = tf.keras.Input((4, 6))
sizes = list(image.shape)
is_wide = list(image.shape[1:]) == [4, 6]
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeRead, Facts, Operation
from tfmigrate.analysis.domain.values import Items, Kind, StaticShape, Tensor, Value, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, SAME_FAULT, Edit, Fix
from tfmigrate.fixes.text import has_comment, owner_of, source
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_ONLY_ON_TENSOR_SHAPE = frozenset(
    "as_list rank ndims dims num_elements concatenate merge_with is_fully_defined is_compatible_with assert_has_rank"
    " assert_is_compatible_with assert_is_fully_defined assert_same_rank with_rank with_rank_at_least with_rank_at_most"
    " most_specific_compatible_shape as_proto".split()
)
_CONVERT = f"{edits.TF}.TensorShape("


@rule(
    "TFM103",
    "tuple-shape",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError, TypeError],
    errors=[
        r"'tuple' object has no attribute '(as_list|rank|ndims|dims|num_elements|concatenate|is_\w+)'",
        r"'KerasTensor' object has no attribute '[gs]et_shape'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read in facts.of(AttributeRead):
        base, node = read.base, read.node
        fix: Fix | None
        if type(node) is not nodes.Attribute:
            continue
        if type(base) is StaticShape and base.is_tuple and read.name in _ONLY_ON_TENSOR_SHAPE:
            message, fix = f"this shape is a tuple in Keras 3, which has no {read.name}", _shape_member(read, node)
        elif type(base) is Tensor and base.kind is Kind.KERAS and read.name in ("get_shape", "set_shape"):
            message = f"a KerasTensor has no {read.name}() in Keras 3"
            fix = _get_shape(read, node) if read.name == "get_shape" else _set_shape(read, node)
        else:
            continue
        advice = "use .shape, or tf.ensure_shape inside a layer"
        yield finding(read, message, evidence=[base], fix=fix, advice=advice)
    for operation in facts.of(Operation):
        if operation.operator in ("==", "!=", "+") and type(operation.node) is not nodes.Call:
            yield from _with_list(operation)


def _is_one_size(shape: nodes.Node, user: nodes.Node) -> bool:
    return type(user) is nodes.Subscript and user.base is shape and type(user.indices[0]) is not nodes.Slice


def _shape_member(read: AttributeRead, node: nodes.Attribute) -> Fix:
    module, owner = read.module, owner_of(read.module, node)
    _, user, *_ = read.module.index.around(node)
    call = read.module.index.call_of(node)
    converted = Fix("make it a TensorShape", edits.surround(module, owner, _CONVERT, ")"), needs=ANY_VALUE)
    is_unpacked = type(user) is nodes.Assign and all(type(target) is nodes.Display for target in user.targets)
    if (
        call
        and read.name == "as_list"
        and not has_comment(module, nodes.Node(owner.end, call.end))
        and (is_unpacked or _is_one_size(call, user))
    ):
        return Fix("use the shape as it is", (edits.replace_between(module, owner.end, call.end, ""),), needs=ANY_VALUE)
    if not has_comment(module, nodes.Node(owner.end, (call or node).end)) and (
        read.name in ("rank", "ndims") or (read.name == "as_list" and call)
    ):
        function = "list" if call else "len"
        if not module.index.binds(function):
            closing = edits.replace_between(module, owner.end, (call or node).end, ")")
            changes = (edits.insert(module, node.start, f"{function}("), closing)
            # A TensorShape of unknown rank has the rank None, and no length.
            return Fix(f"use {function}()", changes, needs=ANY_VALUE if call else SAME_FAULT, otherwise=converted)
    return converted


def _get_shape(read: AttributeRead, node: nodes.Attribute) -> Fix | None:
    module, (_, user, *_) = read.module, read.module.index.around(node)
    call = read.module.index.call_of(node)
    if call is None:
        return None
    renamed = edits.replace_between(module, node.end - len(node.name), call.end, "shape")
    if _is_one_size(call, user) or (type(user) is nodes.Attribute and user.name in ("as_list", "rank", "ndims")):
        return Fix("use .shape", (renamed,), needs=ANY_VALUE)
    # Where the shape goes from here, it may be needed as a TensorShape.
    return Fix(
        "use .shape",
        (edits.insert(module, node.start, _CONVERT), Edit(renamed.path, renamed.start, renamed.end, "shape)")),
        needs=ANY_VALUE,
    )


def _set_shape(read: AttributeRead, node: nodes.Attribute) -> Fix | None:
    _, user, *_ = read.module.index.around(node)
    call, name = read.module.index.call_of(node), source(read.module, node.base)
    if call is None or type(user) is not nodes.Evaluate or not edits.is_pure(node.base) or len(call.arguments) != 1:
        return None
    function = read.frame.function
    if function and any(parameter.name == nodes.dotted(node.base) for parameter in function.node.parameters):
        return None  # the caller's tensor would no longer get the shape
    text = f"{name} = {edits.AS_LAYER}({edits.TF}.ensure_shape)({name}, "
    return Fix(
        "use tf.ensure_shape inside a layer",
        (edits.replace_between(read.module, call.start, call.opening + 1, text),),
        needs=ANY_VALUE,
    )


def _tuple_shape(value: Value) -> StaticShape | None:
    return next((it for it in options(value) if type(it) is StaticShape and it.is_tuple), None)


def _with_list(operation: Operation) -> Iterator[Finding]:
    for side, other in ((operation.left, operation.right), (operation.right, operation.left)):
        shape = _tuple_shape(side.value)
        if not shape or not any(type(it) is Items and it.kind == "list" for it in options(other.value)):
            continue
        is_sum = operation.operator == "+"
        is_target = type(operation.node) is nodes.AugmentedAssign and side is operation.left
        opening = _CONVERT if is_sum or operation.module.index.binds("list") else "list("
        # What is not written as a shape may be a list for another caller.
        needs = ANY_VALUE if side.node and "shape" in operation.module.index.words(side.node) else SAME_FAULT
        if is_target:
            fix = Fix("add a tuple", edits.surround(operation.module, other, "tuple(", ")"), needs=ANY_VALUE)
        else:
            fix = Fix("convert the shape first", edits.surround(operation.module, side, opening, ")"), needs=needs)
        yield finding(
            operation,
            f"this shape is a tuple in Keras 3, which {'cannot be added to' if is_sum else 'never equals'} a list",
            at=nodes.Node(operation.left.start, operation.right.end),
            evidence=[shape],
            is_silent=not is_sum,
            fix=fix,
        )
