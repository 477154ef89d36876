"""A layer or model is called with a positional argument that is not a tensor.

Keras 3 accepts only tensors by position, so `block(x, True)` and `self.encoder(x, training, mask)` fail. The fix adds
the keywords, which it takes from the layer's `call`.

## Example

```python
from tensorflow import keras

y = keras.layers.Dropout(0.5)(keras.Input((2,)), True)
```

## Fixed

```python
from tensorflow import keras

y = keras.layers.Dropout(0.5)(keras.Input((2,)), training=True)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.facts import Facts
from tfmigrate.analysis.values import Const, Either, Function, Instance, Python, Unknown, Value, leaves, tensors_in
from tfmigrate.findings import Finding, Fix, finding
from tfmigrate.registry import rule

from . import _keras, _signatures

_TAKE_TRAINING = ("Dropout", "Noise", "BatchNormalization", "TimeDistributed", "keras.layers.Random")


@rule("TFM163", "positional-call-argument", errors=["Only input tensors may be passed as positional arguments"])
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in _keras.layer_calls(facts):
        if call.syntax is None or not call.arguments or _keras.method_of(layer.cls, "__call__"):
            continue
        given, names = call.positional, _parameters(layer)
        suspects = [
            index
            for index, value in enumerate(given)
            if _holds_plain_value(value) or (index and names[index : index + 1] == ["training"] and _may_be_flag(value))
        ]
        if not suspects or (suspects == [0] and not tensors_in(given[0]) and type(given[0]) is not Const):
            continue
        index = suspects[0]
        is_mixed = any(_holds_plain_value(value) and _is_mixed(value) for value in given)
        changes = _signatures.by_keyword(call, index, names[index:]) if index and not is_mixed else None
        yield finding(
            call,
            "Keras 3 takes only tensors as positional arguments of a layer",
            is_certain=all(type(leaf) is not Unknown for leaf in leaves(given[index])),
            rests_on_guess=False,
            fix=Fix("pass it by keyword", changes) if changes else None,
            advice="pass values that are not tensors by keyword, or to the layer's constructor",
        )


def _is_plain(value: Value) -> bool:
    return type(value) in (Python, Function) or (type(value) is Const and value.value is not None)


def _holds_plain_value(value: Value) -> bool:
    return any(map(_is_plain, leaves(value)))


def _is_mixed(value: Value) -> bool:
    """Keras 3 rejects a list of tensors and other values by keyword too."""
    return bool(tensors_in(value)) and type(value) is not Either


def _may_be_flag(value: Value) -> bool:
    return any(type(leaf) is Unknown for leaf in leaves(value))


def _parameters(layer: Instance) -> list[str]:
    if method := _keras.method_of(layer.cls, "call"):
        return [parameter.name for parameter in method.node.parameters[1:] if parameter.kind == "positional"]
    if layer.role == "model":
        return ["inputs", "training", "mask"]
    return ["inputs", "training"] if any(word in _keras.library_of(layer) for word in _TAKE_TRAINING) else []
