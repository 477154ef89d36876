"""A shape is given as a bare number.

Keras 2 read `Input(shape=8)` and `Input(shape=(8))` as one axis of that size. Keras 3 needs a tuple.

## Example

```python
from tensorflow import keras

features = keras.Input(shape=(8))
```

## Fixed

```python
from tensorflow import keras

features = keras.Input(shape=(8,))
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Const, Items, Python, StaticShape, Value, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_SHAPES = {
    "keras.Input": (0, "shape"),
    "keras.layers.InputLayer": (0, "input_shape"),
    "keras.layers.Lambda": (1, "output_shape"),
}


@rule("TFM152", "scalar-shape", errors=[r"Cannot convert '\d+' to a shape"])
def check(facts: Facts) -> Iterator[Finding | Companion]:
    for name, call in queries.functions(facts, *_SHAPES):
        argument = call.argument(*_SHAPES[name]) if name in _SHAPES else None
        if argument is None:
            continue
        choices, node = options(argument.value), argument.node
        is_written_as_number = node is not None and _is_number(call, node.value)
        if any(type(choice) in (Items, StaticShape) for choice in choices) or _is_used_as_sequence(call, node):
            if node and type(node.value) is not nodes.Display:
                yield veto(call, "the line is also given a whole shape", node)
        elif any(map(_is_integer, choices)) or is_written_as_number:
            yield finding(
                call,
                "a shape must be a tuple in Keras 3, not a number",
                at=node,
                is_certain=is_written_as_number or all(map(_is_integer, choices)),
                rests_on_guess=False,
                fix=_as_tuple(call, node) if node else None,
                advice="write (size,)",
            )


def _is_integer(value: Value) -> bool:
    return (type(value) is Python and value.type == "int") or (type(value) is Const and type(value.value) is int)


def _is_used_as_sequence(call: Call, argument: nodes.Argument | None) -> bool:
    """Then a number reaches it only on a path that the analysis could not rule out."""
    if argument is None or type(argument.value) is not nodes.Name or call.frame.function is None:
        return False
    name = argument.value.id
    return bool(re.search(rf"(?<![\w.]){name}\[|(?:\blen\(|[(,] ?\*){name}\b", call.text(call.frame.function.node)))


def _is_number(call: Call, node: nodes.Node) -> bool:
    """Whether the expression can only be a number, whatever its names stand for."""
    if type(node) is nodes.Chain and node.kind == "arithmetic":
        has_number = any(type(it) is nodes.Literal or _is_number(call, it) for it in node.operands)
        is_sum = has_number and set(node.operators) == {"+"}
        return is_sum or bool({"-", "//", "**"} & set(node.operators)) or _is_product(call, node)
    if type(node) is nodes.Subscript:
        return call.text(node.base).endswith(".shape") and len(node.indices) == 1 and ":" not in call.text(node)
    if type(node) is nodes.Call:
        return call.text(node.function) in ("len", "int", "np.prod")
    function = call.frame.function
    if type(node) is not nodes.Name or function is None:
        return False
    parameter = next((it for it in function.node.parameters if it.name == node.id), None)
    if parameter and parameter.annotation:
        return call.text(parameter.annotation) == "int"
    # Elsewhere in the function it is one size of a shape, or a number of units.
    name = re.escape(node.id)
    uses = (
        rf"(?:shape=[(\[](?:[\w. ]+, *)*{name} *,|shape=[(\[](?:[\w. ]+, *)+{name}[)\]]|\b(?:Dense|range)\({name}[,)])"
    )
    return re.search(uses, call.text(function.node)) is not None


def _is_product(call: Call, node: nodes.Chain) -> bool:
    """A shape can be repeated too, but that is written with a tuple or a slice."""
    return "*" in node.operators and all(
        type(it) in (nodes.Name, nodes.Attribute, nodes.Literal) or _is_number(call, it) or _is_item(it)
        for it in node.operands
    )


def _is_item(node: nodes.Node) -> bool:
    return type(node) is nodes.Subscript and type(node.indices[0]) is not nodes.Slice


def _as_tuple(call: Call, argument: nodes.Argument) -> Fix:
    module, value = call.module, argument.value
    if "(" in module.code[argument.start : value.start]:
        return Fix("add the comma", (edits.insert(module, value.end, ","),))
    return Fix("make it a tuple", edits.surround(module, value, "(", ",)"))
