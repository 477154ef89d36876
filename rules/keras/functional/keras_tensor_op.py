"""A TensorFlow op is called on a KerasTensor.

While a functional model is built, `keras.Input` and the layers called on it give KerasTensors: placeholders with a
shape and a dtype. Keras 2 turned any `tf.*` or `keras.backend.*` call on one into a layer. Keras 3 raises an error.

The fix runs the op inside a layer, through `as_layer` from a generated module, `op_layers.py`. That keeps the values,
dtypes and layer names of Keras 2, and the model can be saved and loaded. On ordinary tensors it is a plain call, so a
likely KerasTensor, which is a warning, is safe to fix too. With `--keras-ops`, an op that has a tested equivalent in
`keras.ops` is rewritten to that instead; such code no longer runs on Keras 2.

## Example

```python
import tensorflow as tf

image = tf.keras.Input((8, 8))
flat = tf.reshape(image, [-1, 64])
```

## Fixed

```python
import tensorflow as tf

from op_layers import as_layer

image = tf.keras.Input((8, 8))
flat = as_layer(tf.reshape)(image, [-1, 64])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.naming import display_name
from tfmigrate.analysis.domain.values import (
    Items,
    Kind,
    Symbol,
    Tensor,
    Value,
    constant,
    is_none,
    keras_tensor_in,
    tensors_in,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix, Generality
from tfmigrate.fixes.text import has_comment, source
from tfmigrate.knowledge import ops
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

_BY_HAND = "move this code into the call() of a keras.layers.Layer"


@rule(
    "TFM101",
    "keras-tensor-op",
    keras=(3,),
    raises=[ValueError],
    errors=[
        "A KerasTensor cannot be used as input to a TensorFlow function",
        r"(?s)legacy/backend\.py.*'tuple' object has no attribute 'rank'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_under("tf.", "keras.backend.", "keras.activations."):
        if call.is_wrapped or not ops.is_op(call.name):
            continue
        if tensor := keras_tensor_in(*call.values):
            assert type(call.callee) is Symbol
            is_named = not call.name.endswith("computed_name")
            op = display_name(call.callee) if is_named else "a TensorFlow op"
            is_captured = call.context.is_graph and call.context.in_keras
            if is_captured and tensor.is_likely:
                continue  # Keras 2 could not have run it either, so it is something else
            yield finding(
                call,
                f"{op} cannot take a KerasTensor in Keras 3" + ", and likely gets one" * tensor.is_likely,
                evidence=[tensor],
                is_certain=is_named,
                rests_on_guess=tensor.is_likely and not call.module.assumes_keras_tensors,
                fix=None if is_captured else (facts.prefers_keras_ops and _with_keras_ops(call)) or _in_layer(call),
                advice="pass the KerasTensor to the layer as an input" if is_captured else _BY_HAND,
            )


def _in_layer(call: Call) -> Fix | None:
    if call.name.endswith(".gradients") and call.callee_node and len(call.arguments) == 2:
        port = edits.replace(call.module, call.callee_node, edits.support("gradients"))
        return Fix("compute them with a tape inside a layer", (port,))
    if not ops.is_wrappable(call.name):
        return None
    if call.syntax:
        callee = nodes.Node(
            call.node.start,
            call.syntax.function.end
            if edits.is_atom(call.syntax.function) and call.syntax.function.start == call.node.start
            else call.syntax.opening,
        )
    elif _names_op(call.module.index, call.module.index.at(call.node)):
        callee = call.node  # handed to map() or the like
    else:
        return None
    return Fix(
        "run the op inside a layer",
        edits.surround(call.module, callee, f"{edits.AS_LAYER}(", ")"),
        generality=Generality.WIDE,
        needs=ANY_VALUE,
    )


def _names_op(index: Index, node: nodes.Node) -> bool:
    return bool(nodes.dotted(node)) or (type(node) is nodes.Call and index.name_of(node.function) == "partial")


def _is_plain_keras_tensor(value: Value) -> bool:
    """Only the wrapper carries known sizes along, and keeps sparse tensors sparse."""
    is_proven = type(value) is Tensor and value.kind is Kind.KERAS and not value.is_likely
    return type(value) is Tensor and is_proven and value.content is None and value.layout == "dense"


def _known_for_all_callers(tensor: Tensor) -> tuple[str | None, int | None]:
    """Its dtype and rank, unless it was passed in: other callers may bring others."""
    if tensor.trail and not tensor.trail.previous:
        return tensor.dtype, tensor.rank
    return tensor.dtype if tensor.dtype == tensors.SOME_FLOAT else None, None


def _with_keras_ops(call: Call) -> Fix | None:
    from tfmigrate.fixes import keras_ops

    syntax, module = call.syntax, call.module
    if not syntax or call.is_indirect or call.is_open or not all(argument.node for argument in call.arguments):
        return None
    assert type(call.callee) is Symbol
    if type(syntax.function) is not nodes.Attribute or has_comment(module, syntax) or ".v1." in call.callee.path:
        return None

    def operand(index: int, argument: Argument) -> keras_ops.Operand:
        assert argument.node is not None
        value, node, text = argument.value, argument.node.value, f"\1{index}\1"
        parts = value.items or (value.contents.element,) if type(value) is Items else (value,)
        if all(_is_plain_keras_tensor(part) for part in parts):
            dtypes, ranks = ({*known} for known in zip(*map(_known_for_all_callers, tensors_in(value)), strict=True))
            dtype, rank = (known.pop() if len(known) == 1 else None for known in (dtypes, ranks))
            return keras_ops.Operand(
                argument.keyword, text, "tensors" if type(value) is Items else "tensor", None, dtype, rank
            )
        is_written_out = not any(type(part) is nodes.Name for part in nodes.walk(node))
        if type(value) is Symbol and type(node) is nodes.Attribute and (name := tensors.dtype_from(value)):
            return keras_ops.Operand(argument.keyword, text, "constant", name)
        if is_written_out and (is_none(value) or constant(value) is not None):
            return keras_ops.Operand(argument.keyword, text, "constant", constant(value))
        return keras_ops.Operand(argument.keyword, text, "other")

    translated = keras_ops.translate(display_name(call.callee), [operand(*pair) for pair in enumerate(call.arguments)])
    if translated is None:
        return None
    # Only the text between the arguments is replaced, so that ops nested in them are fixed in the same round.
    pieces = f"{edits.KERAS}.ops.{translated}".split("\1")
    kept = [syntax.arguments[int(index)].value for index in pieces[1::2]]
    if kept != sorted(kept, key=lambda node: node.start):
        text = "".join(
            source(module, syntax.arguments[int(piece)].value) if index % 2 else piece
            for index, piece in enumerate(pieces)
        )
        return Fix("use keras.ops", (edits.replace(module, syntax, text),), otherwise=_in_layer(call))
    starts, ends = [syntax.start, *(node.end for node in kept)], [*(node.start for node in kept), syntax.end]
    changes = tuple(Edit(module.path, *gap) for gap in zip(starts, ends, pieces[::2], strict=True))
    return Fix("use keras.ops", changes, otherwise=_in_layer(call))
