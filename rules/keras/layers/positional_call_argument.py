"""A layer or model is called with a positional argument that is not a tensor.

Keras 3 accepts only tensors by position, so `block(x, True)` and `self.encoder(x, training, mask)` fail, and so does
a `mask` that is None. The fix adds the keywords, which it takes from the layer's `call`. Where the input itself is
no tensor, it gives the layer's class a base that takes any argument; that fix is unsafe.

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

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import (
    Const,
    Either,
    Function,
    Instance,
    Python,
    Table,
    Unknown,
    Value,
    is_none,
    leaves,
    option,
    options,
    tensors_in,
)
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import contract, signatures

_TAKE_TRAINING = ("Dropout", "Noise", "BatchNormalization", "TimeDistributed", "keras.layers.Random")


@rule(
    "TFM163",
    "positional-call-argument",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[
        "Only input tensors may be passed as positional arguments",
        r"call\(\) got multiple values for argument 'mask'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in queries.layer_calls(facts):
        if call.syntax is None or not call.arguments or queries.method_of(layer.cls, "__call__"):
            continue
        if contract.is_restored(layer.cls) and not any(_holds_plain_value(it) and _is_mixed(it) for it in call.values):
            continue
        given, names = call.positional, _parameters(layer)
        suspects = [index for index in range(len(given)) if _is_rejected(given, names, index)]
        if suspects[:1] == [0] and not _is_bad_input(layer, given[0]):
            del suspects[0]
        if not suspects:
            continue
        index = suspects[0]
        is_mixed = any(_holds_plain_value(value) and _is_mixed(value) for value in given)
        changes = signatures.by_keyword(call, index, names[index:]) if index and not is_mixed else None
        yield finding(
            call,
            "Keras 3 takes only tensors as positional arguments of a layer",
            is_certain=all(type(leaf) is not Unknown for leaf in leaves(given[index])),
            rests_on_guess=False,
            fix=Fix("pass it by keyword", changes) if changes else None if is_mixed else contract.restoring(layer.cls),
            advice="pass values that are not tensors by keyword, or to the layer's constructor",
        )


def _is_rejected(given: list[Value], names: list[str], index: int) -> bool:
    value, name = given[index], names[index] if 0 < index < len(names) else ""
    if name == "mask" and set(names[1:index]) <= {"training"}:
        # Beside a single tensor, Keras passes its own mask by keyword in place of a None.
        return any(map(is_none, options(value)))
    return _holds_plain_value(value) or (name == "training" and _may_be_flag(value))


def _is_bad_input(layer: Instance, value: Value) -> bool:
    """Preprocessing layers and functional models convert their input, so only the project's own calls are judged."""
    return queries.method_of(layer.cls, "call") is not None and (type(value) is Const or bool(tensors_in(value)))


def _is_plain(value: Value) -> bool:
    return type(value) in (Python, Function) or (type(value) is Const and value.value is not None)


def _holds_plain_value(value: Value) -> bool:
    """What a dict holds is known too loosely to tell."""
    return not option(value, Table) and any(map(_is_plain, leaves(value)))


def _is_mixed(value: Value) -> bool:
    """Keras 3 rejects a list of tensors and other values by keyword too."""
    return bool(tensors_in(value)) and type(value) is not Either


def _may_be_flag(value: Value) -> bool:
    return any(type(leaf) is Unknown for leaf in leaves(value))


def _parameters(layer: Instance) -> list[str]:
    if method := queries.method_of(layer.cls, "call"):
        return [parameter.name for parameter in method.node.parameters[1:] if parameter.kind == "positional"]
    if layer.role == "model":
        return ["inputs", "training", "mask"]
    if queries.library_of(layer) == "keras.layers.Softmax":
        return ["inputs", "mask"]
    return ["inputs", "training"] if any(word in queries.library_of(layer) for word in _TAKE_TRAINING) else []
