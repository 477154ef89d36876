"""An operator or index that worked on a KerasTensor in Keras 2 no longer does.

In Keras 3, `x == 0` is silently `False` instead of a tensor. A NumPy array on the left of an operator raises, as does
a tensor on the left of a comparison, an index or slice bound that is itself a KerasTensor, and iterating.

The fix runs the same operator inside a layer, with `as_layer` or `sliceable` from the generated `op_layers.py`. On
ordinary values both do just what the operator did.

## Example

```python
import tensorflow as tf

ids = tf.keras.Input((8,), dtype="int32")
padding = ids == 0
```

## Fixed

```python
import operator

import tensorflow as tf

from op_layers import as_layer

ids = tf.keras.Input((8,), dtype="int32")
padding = as_layer(operator.eq)(ids, 0)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, Indexing, Operation, PythonUse
from tfmigrate.analysis.domain.naming import OPERATOR_FUNCTIONS
from tfmigrate.analysis.domain.values import (
    Kind,
    Python,
    Tensor,
    Unknown,
    Value,
    constant,
    keras_tensor_in,
    option,
    options,
    tensors_in,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix, same_sort
from tfmigrate.fixes.text import next_token, source
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BY_HAND = "compute this inside the call() of a keras.layers.Layer"


@rule(
    "TFM102",
    "keras-tensor-operator",
    keras=(3,),
    raises=[ValueError, NotImplementedError],
    errors=[
        "A KerasTensor is symbolic: it's a placeholder",
        "Unsupported key type for array slice",
        "Iterating over a symbolic KerasTensor",
        "All `outputs` values must be KerasTensors.* of type <class 'bool'>",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for operation in facts.of(Operation):
        if type(operation.node) is not nodes.Call:
            yield from _operator(operation)
    for indexing in facts.of(Indexing):
        yield from _index(indexing)
    for use in facts.of(PythonUse):
        tensor = use.value
        # Keras 2 needed the first size, which only an op can give. The wrapper lets vectors of sizes be iterated.
        if (
            type(tensor) is Tensor
            and tensor.kind is Kind.KERAS
            and tensor.producer
            and tensor.rank != 1
            and type(use.node) is not nodes.Display
        ):
            unstacked = edits.surround(use.module, use.node, f"{edits.AS_LAYER}({edits.TF}.unstack)(", ")")
            message = "a KerasTensor cannot be iterated in Keras 3"
            yield finding(
                use,
                message,
                evidence=[tensor],
                fix=Fix("unstack it inside a layer", unstacked, needs=same_sort("it", (use.node, tensor))),
            )


def _of_kind(value: Value, *kinds: Kind) -> Tensor | None:
    return next((it for it in options(value) if type(it) is Tensor and it.kind in kinds), None)


def _operator(operation: Operation) -> Iterator[Finding]:
    sign, left, right = operation.operator, operation.left.value, operation.right.value
    on_left, on_right = _of_kind(left, Kind.KERAS), _of_kind(right, Kind.KERAS)
    tensor = on_left or on_right
    if tensor is None or sign not in OPERATOR_FUNCTIONS:
        return
    array = None if on_left else _of_kind(left, Kind.NUMPY)
    if array:
        message = f"a NumPy array cannot stand left of {sign} with a KerasTensor in Keras 3"
    elif sign in _COMPARISONS and not on_left and _of_kind(left, Kind.EAGER):
        message = f"a tensor cannot stand left of {sign} with a KerasTensor in Keras 3"
    elif sign == "==" and _is_numeric(right if on_left else left) and not _is_tested(operation):
        message = "== on a KerasTensor gives False in Keras 3, not a tensor"
    else:
        return
    yield finding(
        operation,
        message,
        at=nodes.Node(operation.left.start, operation.right.end),
        evidence=[tensor, array.trail if array else None],
        is_silent=message.startswith("=="),
        fix=_as_function(operation),
        advice=_BY_HAND,
    )


def _is_numeric(value: Value) -> bool:
    if option(value, Tensor) or type(constant(value)) in (int, float, bool):
        return True
    return (
        type(value) is Python
        and value.type != "str"
        or all(type(it) is Unknown or type(constant(it)) in (int, float) for it in options(value))
    )


def _is_tested(operation: Operation) -> bool:
    """A KerasTensor never could decide an `if`, so whatever is compared there is something else."""
    path = nodes.ancestors(operation.statement, operation.node.start, operation.node.end)
    for outer, inner in zip(path[-2::-1], path[::-1], strict=False):
        if isinstance(outer, nodes.Branch | nodes.Conditional):
            return outer.test is inner
        if isinstance(outer, nodes.Clause | nodes.Simple | nodes.Loop) or (
            type(outer) is nodes.Unary and outer.operator == "not"
        ):
            return True
        if type(outer) is nodes.Chain and outer is not operation.node:
            return outer.kind == "logical"
        if type(outer) is nodes.Argument:
            return False
    return False


def _as_function(operation: Operation) -> Fix | None:
    module, node, left, right = operation.module, operation.node, operation.left, operation.right
    opening = f"{edits.AS_LAYER}({edits.imported('operator')}.{OPERATOR_FUNCTIONS[operation.operator]})("
    title = "apply the operator inside a layer"
    if type(node) is nodes.AugmentedAssign:
        if not edits.is_pure(node.target):
            return None
        sign = next_token(module, operation.operator + "=", left.end)
        rewritten = edits.replace(module, sign, f"= {opening}{source(module, node.target)},")
        return Fix(title, (rewritten, edits.insert(module, node.end, ")")), needs=ANY_VALUE)
    if type(node) is nodes.Chain and node.kind == "comparison" and len(node.operators) > 1:
        return None
    comma = edits.operator_to_comma(module, left, operation.operator, right)
    return Fix(
        title, (edits.insert(module, left.start, opening), comma, edits.insert(module, right.end, ")")), needs=ANY_VALUE
    )


def _index(indexing: Indexing) -> Iterator[Finding]:
    node = indexing.node
    assert type(node) is nodes.Subscript
    tensor = keras_tensor_in(*indexing.indices)
    if tensor is None or not any(type(it) is Tensor and it.kind is not Kind.NUMPY for it in options(indexing.base)):
        return
    if (
        tensor.may_be_nest
        and len(node.indices) == 1
        and type(node.indices[0]) is not nodes.Slice
        and any(it.may_be_nest for it in tensors_in(indexing.base))
    ):
        return  # it may be a dict and its key
    base = nodes.Node(node.start, node.opening)
    yield finding(
        indexing,
        "a KerasTensor cannot be an index or slice bound in Keras 3",
        evidence=[tensor],
        fix=Fix(
            "index inside a layer", edits.surround(indexing.module, base, f"{edits.SLICEABLE}(", ")"), needs=ANY_VALUE
        ),
    )
