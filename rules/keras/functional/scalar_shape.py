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

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Const, Items, Python, StaticShape, Value, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

_SHAPES = {
    "keras.Input": (0, "shape"),
    "keras.layers.InputLayer": (0, "input_shape"),
    "keras.layers.Lambda": (1, "output_shape"),
}


@rule(
    "TFM152",
    "scalar-shape",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[r"Cannot convert '\d+' to a shape"],
)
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
    index = call.module.index
    for use in index.uses(argument.value.id, call.frame.function.node):
        parent, outer, *_ = index.around(use)
        is_spread = type(parent) is nodes.Starred or (type(parent) is nodes.Argument and parent.star == "*")
        is_measured = type(outer) is nodes.Call and nodes.dotted(outer.function) == "len"
        if is_spread or is_measured or index.subscript_of(use):
            return True
    return False


def _is_number(call: Call, node: nodes.Node) -> bool:
    """Whether the expression can only be a number, whatever its names stand for."""
    if type(node) is nodes.Chain and node.kind == "arithmetic":
        has_number = any(type(it) is nodes.Literal or _is_number(call, it) for it in node.operands)
        is_sum = has_number and set(node.operators) == {"+"}
        return is_sum or bool({"-", "//", "**"} & set(node.operators)) or _is_product(call, node)
    if type(node) is nodes.Subscript:
        is_shape = type(node.base) is nodes.Attribute and node.base.name == "shape"
        return is_shape and len(node.indices) == 1 and _is_item(node)
    if type(node) is nodes.Call:
        return call.module.index.path_of(node.function) in ("len", "int", "numpy.prod")
    function = call.frame.function
    if type(node) is not nodes.Name or function is None:
        return False
    parameter = next((it for it in function.node.parameters if it.name == node.id), None)
    if parameter and parameter.annotation:
        return nodes.dotted(parameter.annotation) == "int"
    return any(_is_one_size(call.module.index, use) for use in call.module.index.uses(node.id, function.node))


def _is_one_size(index: Index, use: nodes.Name) -> bool:
    """Whether it stands as one size of a shape, or as a number of units."""
    parent, outer, *rest = index.around(use)
    if type(parent) is nodes.Display and type(outer) is nodes.Argument:
        is_input = type(rest[0]) is nodes.Call and index.name_of(rest[0].function) == "Input" and not outer.keyword
        return is_input or (outer.keyword or "").endswith("shape")
    if type(parent) is not nodes.Argument or type(outer) is not nodes.Call or parent.star:
        return False
    is_first = parent.keyword == "units" or (parent is outer.arguments[0] and not parent.keyword)
    return is_first and index.name_of(outer.function) in ("Dense", "range")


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
    if argument.end > value.end:  # it is in parentheses
        return Fix("add the comma", (edits.insert(module, value.end, ","),))
    return Fix("make it a tuple", edits.surround(module, value, "(", ",)"))
