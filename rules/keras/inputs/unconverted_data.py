"""`fit`, `evaluate` or `predict` is given a Python list of values, or a NumPy array of strings.

Keras 2 converted these. Keras 3 raises an error. The fix converts them.

## Example

```python
import tensorflow as tf


def rate(model: tf.keras.Model):
    return model.predict(["a fine film"])
```

## Fixed

```python
import tensorflow as tf


def rate(model: tf.keras.Model):
    return model.predict(tf.constant(["a fine film"]))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    Instance,
    Items,
    Kind,
    Python,
    Tensor,
    Unknown,
    Value,
    leaves,
    tensors_in,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models


@rule(
    "TFM158",
    "unconverted-data",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[r"Unrecognized data type: x=", r"Invalid dtype: (str|bytes)\d+"],
)
def check(facts: Facts) -> Iterator[Finding]:
    converted = {call.result for call in facts.calls_to(f"{SUPPORT}text_as_tensor")}
    for call in queries.model_methods(facts, "fit", "evaluate", "predict"):
        if type(model := call.receiver) is not Instance:
            continue
        takes_text = _takes_text(model)
        for given, node, is_input in _data(call):
            held = {_type_of(it) for it in leaves(given)}
            is_list = (
                type(given) is Items and given.kind == "list" and held <= {"str", "int", "float", "bool"} and bool(held)
            )
            is_text = type(given) is Tensor and given.kind is Kind.NUMPY and given.dtype == "string"
            is_open = type(given) is Unknown or getattr(given, "kind", None) in ("list", Kind.NUMPY) and held == {None}
            if is_list or is_text:
                maker = f"{edits.TF}.constant" if is_text or "str" in held else f"{edits.imported('numpy')}.array"
                message = f"Keras 3 takes no {'list of values' if is_list else 'NumPy array of strings'}"
                fix = Fix("convert it", edits.surround(call.module, node, f"{maker}(", ")"))
                yield finding(call, message, at=node, fix=fix)
            elif is_input and takes_text and is_open and given not in converted:
                fix = Fix(
                    "convert those",
                    edits.wrap(call.module, node, "text_as_tensor"),
                    is_unsafe=True,
                    caveat="the data may be in a form that works",
                )
                yield finding(
                    call, "Keras 3 takes strings in no list or NumPy array", at=node, is_certain=False, fix=fix
                )


def _data(call: Call) -> Iterator[tuple[Value, nodes.Node, bool]]:
    """Each input or target, where it is written, and whether it is an input."""
    for position, keyword in ((0, "x"), (1, "y"))[: 1 + (call.method != "predict")]:
        if (given := call.argument(position, keyword)) and given.node:
            yield given.value, given.node.value, not position
    pair = call.argument(None, "validation_data")
    if pair and pair.node and type(written := pair.node.value) is nodes.Display and type(pair.value) is Items:
        for position, (value, node) in enumerate(zip(pair.value.items or (), written.items, strict=False)):
            yield value, node, not position


def _type_of(value: Value) -> str | None:
    if type(value) is Tensor:
        return value.dtype and "array"
    return type(value.value).__name__ if type(value) is Const else value.type if type(value) is Python else None


def _takes_text(model: Instance) -> bool:
    declared = [it.dtype == "string" for it in tensors_in(model.store.get(keras_state.INPUTS, UNKNOWN))]
    return any(declared) or any(keras_models.kind_of(it) == "TextVectorization" for it in keras_models.parts_of(model))
