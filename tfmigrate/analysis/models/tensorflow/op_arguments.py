"""Read the arguments that many ops share."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.values import Tensor, Value, constant, integer, is_none
from tfmigrate.knowledge import tables


def operand_of(call: Call) -> Value:
    """The tensor that an op works on."""
    return (
        call.value(
            0,
            "x",
            "input",
            "tensor",
            "input_tensor",
            "t",
            "value",
            "values",
            "params",
            "a",
            "images",
            "image",
            "features",
            "logits",
        )
        or call.first()
    )


def like(result: Tensor, source: Value) -> Shape:
    """Give the result the source's dtype, and return the source's shape."""
    result.dtype = tensors.dtype_of(source)
    return tensors.shape_of(source)


def given_dtype(call: Call, position: int | None, default: str | None, *keywords: str) -> str | None:
    given = call.value(position, "dtype", *keywords)
    return default if is_none(given) else tensors.dtype_from(given)


def given_axis(call: Call, position: int, default: int | None) -> int | None:
    given = call.value(position, "axis")
    return tables.ops().default_axes.get(call.name, default) if given is None else integer(given)


def listed_axes(given: Value | None) -> list[int] | None:
    """One constant axis, or a list of them."""
    axes = constant(given)
    axes = list(axes) if isinstance(axes, list | tuple) else [axes]
    return axes if all(type(axis) is int for axis in axes) else None


def last_first(axes: list[int], shape: Shape) -> list[int]:
    """In an order in which they can be removed one by one."""
    if shape.rank:
        return sorted((axis % shape.rank for axis in axes), reverse=True)
    return sorted(axes, key=abs, reverse=True)
