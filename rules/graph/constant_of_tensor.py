"""`tf.constant` is given a tensor.

`tf.constant` copies Python and NumPy data into the graph. It fails on a symbolic tensor or a variable, in the value or
in `shape=`, and even eagerly on a list of tensors.

A nested literal of sizes, such as paddings, becomes a `tf.concat` of its rows. After that `tf.pad` knows no static
size, so where later code needs one, and for other values, the fix is `tf.convert_to_tensor`. With `dtype=` a tensor
is cast; with `shape=` a scalar is filled and a list reshaped. Mixed integer widths are cast to the widest.

## Example

```python
import tensorflow as tf


@tf.function
def pad_front(clip):
    return tf.pad(clip, tf.constant([[6 - tf.shape(clip)[0], 0], [0, 0]]))
```

## Fixed

```python
import tensorflow as tf


@tf.function
def pad_front(clip):
    return tf.pad(clip, tf.concat([[[6 - tf.shape(clip)[0], 0]], [[0, 0]]], axis=0))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Facts, once
from tfmigrate.analysis.domain.values import (
    Items,
    Kind,
    Tensor,
    is_none,
    leaves,
    option,
    sure_tensors_in,
    tensors_in,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix, Generality, same_sort
from tfmigrate.fixes.text import has_comment, source
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import is_really_symbolic, literal_parts

_WIDTHS = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
_NOT_REBOUND = r"(?s)^(?!.*self\.(\w+) = tf\.constant\(self\.\1).*"  # that is TFM210


@rule(
    "TFM201",
    "constant-of-tensor",
    keras=(2, 3),
    raises=[TypeError, NotImplementedError],
    errors=[
        rf"{_NOT_REBOUND}Expected any non-tensor type, but got a tensor instead",
        rf"{_NOT_REBOUND}tf\.constant\(.*Expected \w+, but got Tensor\(",
        r"Scalar tensor has no `len\(\)`",
        r"(?s)tf\.constant\(.*in prod\b.*Cannot convert a symbolic",
    ],
    hints=[r"Expected \w+, but got Tensor\("],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.constant"):
        value, shape = call.value(0, "value"), call.value(2, "shape")
        if value is None:
            continue
        in_value = [
            tensor for tensor in sure_tensors_in(value) if _is_refused(call, tensor, option(value, Items) is not None)
        ]
        in_shape = [tensor for tensor in sure_tensors_in(shape) if is_really_symbolic(tensor)] if shape else []
        if culprits := in_value or in_shape:
            tensor = culprits[0]
            # An int() around a size that may be static may give a number.
            is_sure = not tensor.stands_for or tensor.is_readable is False or call.context.autograph
            yield finding(
                call,
                f"tf.constant cannot take a {tensor.kind.value} in its {'value' if in_value else 'shape'}",
                evidence=[call.context.trail if tensor.kind is Kind.EAGER else call.context, tensor.trail],
                is_certain=is_sure,
                fix=_fix(facts, call),
                advice="use tf.convert_to_tensor, tf.fill or tf.reshape",
            )


def _is_refused(call: Call, tensor: Tensor, is_in_list: bool) -> bool:
    if tensor.kind is Kind.VARIABLE:
        return call.context.is_graph
    if tensor.kind is Kind.EAGER:
        return is_in_list and not tensor.may_be_nest
    return is_really_symbolic(tensor)


def _fix(facts: Facts, call: Call) -> Fix | None:
    syntax, module = call.syntax, call.module
    value, dtype, shape = call.argument(0, "value"), call.argument(1, "dtype"), call.argument(2, "shape")
    if not syntax or call.is_open or not value or not value.node or not all(it.node for it in call.arguments):
        return None
    dtype = None if dtype and is_none(dtype.value) else dtype
    if shape and shape.node and not is_none(shape.value):
        return _with_shape(call, syntax, value, dtype, shape.node)
    leftovers = [
        it.node for it in call.arguments if it.node and it is not value and it is not dtype and it.keyword != "name"
    ]
    common = edits.remove_arguments(module, syntax, leftovers)

    def renamed(name: str) -> Edit:
        return edits.replace(module, syntax.function, f"{TF}.{name}")

    converted = Fix(
        "use tf.convert_to_tensor", (renamed("convert_to_tensor"), *common), generality=Generality.WIDE, needs=ANY_VALUE
    )
    if type(value.value) is not Items:
        if dtype and value is call.arguments[0]:
            # A Python float would pass through float32 on its way.
            needs = same_sort("the value", (value.node.value, value.value))
            changes = (renamed("cast"), *edits.drop_keyword(module, value.node), *common)
            return Fix("cast the tensor", changes, generality=Generality.WIDE, needs=needs)
        return converted
    rows = value.node.value
    if len(call.arguments) == 1 and _are_rows_of_sizes(rows, value.value) and not _needs_static_size(facts, call):
        assert type(rows) is nodes.Display
        brackets = [edit for row in rows.items for edit in edits.surround(module, row, "[", "]")]
        changes = (
            renamed("concat"),
            *edits.drop_keyword(module, value.node),
            *brackets,
            edits.add_argument(module, syntax, "axis=0"),
        )
        return Fix("concatenate the rows", changes, otherwise=converted)
    casts = _casts(call, value, dtype)
    items = [it for it in literal_parts(value.node.value, value.value) if type(it[1]) in (Tensor, Items)]
    return (
        replace(converted, edits=(*converted.edits, *casts), needs=same_sort("each item", *items))
        if casts
        else converted
    )


def _are_rows_of_sizes(node: nodes.Node, value: Items) -> bool:
    is_nested = type(node) is nodes.Display and all(type(row) is nodes.Display for row in node.items)
    return (
        is_nested
        and tensors.shape_of(value).rank == 2
        and all(
            tensors.dtype_of(leaf) == "int32" or type(leaf) is not Tensor and tensors.dtype_of(leaf) is None
            for leaf in leaves(value)
        )
    )


@once
def _positions(facts: Facts) -> dict[Call, int]:
    return {call: position for position, call in enumerate(facts.of(Call))}


def _needs_static_size(facts: Facts, call: Call) -> bool:
    """Whether code after the call reads a static size, or hands tensors to Keras, which does."""
    position = _positions(facts)[call]
    return (
        call.context.in_keras
        or call.context.loop is not None
        or any(read.count > position for read in facts.static_reads[-1:])
    )


def _casts(call: Call, value: Argument, dtype: Argument | None) -> list[Edit]:
    """Packing a list needs its tensors to share one dtype."""
    assert value.node is not None
    found = {tensor.dtype for tensor in tensors_in(value.value)}
    if dtype and dtype.node:
        wanted, spelled = tensors.dtype_from(dtype.value), source(call.module, dtype.node.value)
        if len(tensors_in(value.value)) < 2 or (len(found) == 1 and None not in found) or not edits.is_pure(dtype.node):
            return []  # packing casts them all when the first one differs
    else:
        named = [
            name
            for name in map(tensors.dtype_of, leaves(value.value))
            if name in _WIDTHS and (name in found or "float" in name)
        ]
        wanted = max(named, key=_WIDTHS.index, default=None)
        wanted = max((it for it in found if it in _WIDTHS and tensors.is_float(it)), key=_WIDTHS.index, default=wanted)
        spelled = f"{TF}.{wanted}"
        if found <= {wanted, None}:
            return []
    elements = list(literal_parts(value.node.value, value.value))
    if any(type(element) is Items for _, element in elements):
        before, after = f"{TF}.nest.map_structure(lambda item: {TF}.cast(item, {spelled}), ", ")"
        return list(edits.surround(call.module, value.node.value, before, after))
    return [
        edit
        for node, element in elements
        if type(element) is Tensor and (element.dtype != wanted or wanted is None)
        for edit in edits.surround(call.module, node, f"{TF}.cast(", f", {spelled})")
    ]


def _with_shape(
    call: Call, syntax: nodes.Call, value: Argument, dtype: Argument | None, shape: nodes.Argument
) -> Fix | None:
    assert value.node is not None
    if has_comment(call.module, call.node):
        return None
    content, sizes = source(call.module, value.node.value), source(call.module, shape.value)
    if dtype and dtype.node:
        function = "cast" if type(value.value) is Tensor else "convert_to_tensor"
        content = f"{TF}.{function}({content}, {source(call.module, dtype.node.value)})"
    name = call.argument(3, "name")
    extra = f", name={source(call.module, name.node.value)}" if name and name.node else ""
    content_shape = tensors.shape_of(value.value)
    if content_shape.dims and [dim.value for dim in content_shape.dims] != [1]:
        text = f"reshape({content}, {sizes}{extra})"
    elif content_shape.dims:
        text = f"broadcast_to({content}, {sizes}{extra})"
    elif edits.is_pure(value.node) or edits.is_pure(shape):
        text = f"fill({sizes}, {content}{extra})"
    else:
        text = f"fill(value={content}, dims={sizes}{extra})"
    return Fix(
        f"use tf.{text.partition('(')[0]}",
        (edits.replace(call.module, syntax, f"{TF}.{text}"),),
        generality=Generality.WIDE,
        needs=same_sort("the value", (value.node.value, value.value)),
    )
