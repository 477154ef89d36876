"""Read the arguments that many ops share."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.values import Tensor, Value, integer, is_none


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
    return default if given is None else integer(given)
