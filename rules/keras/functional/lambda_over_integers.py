"""A `Lambda` layer needs an input that is not a float.

Keras 3 finds a `Lambda`'s output shape by calling the function on floats, whatever the real dtype is, and ops that need
integers then fail. The fix casts the indices, which changes nothing when the model runs. Where the function needs the
input's own dtype throughout, as for strings or bitwise ops, the fix gives the layer that `dtype`.

## Example

```python
import tensorflow as tf

ids = tf.keras.Input((3,), dtype="int32")
codes = tf.keras.layers.Lambda(lambda x: tf.one_hot(x, 5))(ids)
```

## Fixed

```python
import tensorflow as tf

ids = tf.keras.Input((3,), dtype="int32")
codes = tf.keras.layers.Lambda(lambda x: tf.one_hot(tf.cast(x, "int32"), 5))(ids)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state, tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Fact, Facts, Operation
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Function, Kind, Tensor, Value, keras_tensor_in, leaves, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

_INDICES = {
    **dict.fromkeys(("tf.one_hot", "keras.backend.one_hot"), (0, "indices")),
    **dict.fromkeys(("tf.gather", "tf.gather_nd", "keras.backend.gather"), (1, "indices")),
    "tf.nn.embedding_lookup": (1, "ids"),
}
_NOT_FOR_FLOATS = ("tf.strings.", "tf.io.", "tf.bitwise.", "tf.logical_", "tf.bincount")
_MAKE_INTEGERS = (
    "cast",
    "argmax",
    "argmin",
    "argsort",
    "range",
    "arange",
    "where",
    "top_k",
    "categorical",
    "searchsorted",
)


@rule(
    "TFM172",
    "lambda-over-integers",
    keras=(3,),
    guard=Guard.API,
    raises=[NotImplementedError],
    hints=["could not automatically infer the shape of the Lambda's output"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in queries.layer_calls(facts):
        function, made = layer.store.get(keras_state.FUNCTION), layer.created
        if type(function) is not Function or made is None or not keras_tensor_in(call.first()):
            continue
        if made.argument(1, "output_shape", "dtype") or made.is_open:
            continue
        if all(tensors.is_float(tensor.dtype) for tensor in tensors_in(call.first())) and not _has_unknown(call):
            continue
        changes = [edit for op in facts.calls_to(*_INDICES) for edit in _cast(op, function)]
        dtypes = {tensor.dtype for tensor in tensors_in(call.first())}
        dtype = dtypes.pop() if len(dtypes) == 1 and not _has_unknown(call) else None
        if changes:
            fix = Fix("cast the indices", tuple(dict.fromkeys(changes)), needs=ANY_VALUE)
            yield finding(made, "Keras 3 traces this Lambda with floats, but it needs integers", fix=fix)
        elif dtype and made.syntax and _needs_own_dtype(facts, function, dtype):
            fix = Fix(f"trace it with {dtype}", (edits.add_argument(made.module, made.syntax, f'dtype="{dtype}"'),))
            yield finding(made, f"Keras 3 traces this Lambda with floats, but it needs {dtype}", fix=fix)


def _has_unknown(call: Call) -> bool:
    return any(type(leaf) is not Tensor for leaf in leaves(call.first()))


def _cast(op: Call, function: Function) -> tuple[Edit, ...]:
    indices = op.argument(*_INDICES[op.name])
    if not indices or not indices.node or type(indices.value) is not Tensor or not _is_input(op, indices, function):
        return ()
    dtype = indices.value.dtype if indices.value.dtype in ("int32", "int64") else "int64"
    return edits.surround(op.module, indices.node.value, f"{edits.TF}.cast(", f', "{dtype}")')


def _is_input(op: Call, indices: Argument, function: Function) -> bool:
    """Whether the op runs in the function, and nothing before it can have made integers of floats."""
    assert indices.node is not None and type(indices.value) is Tensor
    frame: Frame | None = op.frame
    while frame and frame.function:
        if _converts(frame.function, indices.node.end if frame is op.frame else frame.function.node.end):
            return False
        if frame.function is function:
            return indices.value.kind is Kind.SYMBOLIC and indices.value.content is None
        frame = frame.caller
    return False


def _converts(function: Function, before: int) -> bool:
    return any(it.end <= before for it in function.module.index.calls(*_MAKE_INTEGERS, within=function.node))


def _needs_own_dtype(facts: Facts, function: Function, dtype: str) -> bool:
    """Whether the function does to its input what cannot be done to floats."""
    ops = [op for op in facts.where(Call, "frame.function", function) if op.name.startswith(_NOT_FOR_FLOATS)]
    uses: list[tuple[Fact, list[Value]]] = [(op, op.values) for op in ops]
    for operation in facts.where(Operation, "frame.function", function):
        operands = [operation.left.value, operation.right.value]
        is_fixed = any(it.kind is Kind.EAGER and it.dtype == dtype for it in tensors_in(*operands))
        if is_fixed or operation.operator in ("&", "|", "^"):
            uses.append((operation, operands))
    return any(
        any(it.kind is Kind.SYMBOLIC and it.dtype == dtype for it in tensors_in(*values))
        and not _converts(function, use.node.end)
        for use, values in uses
    )
