"""A `Lambda` layer uses its input as indices.

Keras 3 finds a `Lambda`'s output shape by calling the function on floats, whatever the real dtype is, and ops that need
integers then fail. The fix casts the indices, which changes nothing when the model runs. A `Lambda` over strings gets
`dtype="string"`.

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

from tfmigrate.analysis import nodes
from tfmigrate.analysis.facts import Call, Facts
from tfmigrate.analysis.library import keras_objects, tensors
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import Function, Kind, Tensor, keras_tensor_in, leaves, tensors_in
from tfmigrate.findings import Edit, Finding, Fix, finding
from tfmigrate.fixes import edits
from tfmigrate.registry import rule

from . import _keras

_INDICES = {
    **dict.fromkeys(("tf.one_hot", "keras.backend.one_hot"), (0, "indices")),
    **dict.fromkeys(("tf.gather", "tf.gather_nd", "keras.backend.gather"), (1, "indices")),
    "tf.nn.embedding_lookup": (1, "ids"),
}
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


@rule("TFM172", "lambda-over-integers", errors=["could not automatically infer the shape of the Lambda's output"])
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in _keras.layer_calls(facts):
        function, made = layer.store.get(keras_objects.FUNCTION), layer.created
        if type(function) is not Function or made is None or not keras_tensor_in(call.first()):
            continue
        if made.argument(1, "output_shape", "dtype") or made.is_open:
            continue
        if all(tensors.is_float(tensor.dtype) for tensor in tensors_in(call.first())) and not _has_unknown(call):
            continue
        changes = [edit for op in facts.calls_to(*_INDICES) for edit in _cast(op, function)]
        if changes:
            fix = Fix("cast the indices", tuple(dict.fromkeys(changes)))
            yield finding(made, "Keras 3 traces this Lambda with floats, but it needs integers", fix=fix)
        elif _needs_strings(facts, function, call):
            message = "Keras 3 traces this Lambda with floats, but it needs strings"
            yield finding(made, message, fix=_over_strings(made, call), advice="pass output_shape=")


def _has_unknown(call: Call) -> bool:
    return any(type(leaf) is not Tensor for leaf in leaves(call.first()))


def _cast(op: Call, function: Function) -> tuple[Edit, ...]:
    indices = op.argument(*_INDICES[op.name])
    if (
        not indices
        or not indices.node
        or type(indices.value) is not Tensor
        or not _is_input(op, indices.value, function)
    ):
        return ()
    dtype = indices.value.dtype if indices.value.dtype in ("int32", "int64") else "int64"
    return edits.surround(op.module, indices.node.value, f"{edits.TF}.cast(", f', "{dtype}")')


def _is_input(op: Call, indices: Tensor, function: Function) -> bool:
    """Whether the op runs in the function, and nothing on the way can have made integers of floats."""
    frame: Frame | None = op.frame
    while frame and frame.function:
        if any(type(it) is nodes.Attribute and it.name in _MAKE_INTEGERS for it in nodes.walk(frame.function.node)):
            return False
        if frame.function is function:
            return indices.kind is Kind.SYMBOLIC and indices.content is None
        frame = frame.caller
    return False


def _needs_strings(facts: Facts, function: Function, call: Call) -> bool:
    return any(tensor.dtype == "string" for tensor in tensors_in(call.first())) and any(
        op.frame.function is function for op in facts.calls_under("tf.strings.", "tf.io.")
    )


def _over_strings(made: Call, call: Call) -> Fix | None:
    if made.syntax is None or any(tensor.dtype != "string" for tensor in tensors_in(call.first())):
        return None
    return Fix("trace it with strings", (edits.add_argument(made.module, made.syntax, 'dtype="string"'),))
