"""The rows of op_shapes.toml, parsed."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal, NamedTuple

from tfmigrate.knowledge import tables

_PARAMETER = re.compile(r"(\w+)(?:(=?)\[([^\]]*)\]|=(\w+)|:(\w+))?")
_RESULT = re.compile(r"(?:(\w+)=)?(?:(sparse|ragged):)?(\w+)\[([^\]]*)\]")


class Parameter(NamedTuple):
    name: str
    kind: Literal["tensor", "sizes", "size", "dtype", "other"]
    axes: tuple[str, ...]
    """For a dtype, its default."""


class Result(NamedTuple):
    field: str
    layout: str
    dtype: str
    axes: tuple[str, ...]


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    positional: int
    results: tuple[Result, ...]


def _parameter(found: re.Match[str]) -> Parameter:
    name, is_sizes, axes, size, default = found.groups()
    if axes is not None:
        return Parameter(name, "sizes" if is_sizes else "tensor", tuple(axes.split()))
    return Parameter(name, "size" if size else "dtype" if default else "other", (size or default or "",))


def _signature(row: str) -> Signature:
    parameters, results = row.split("->")
    return Signature(
        tuple(map(_parameter, _PARAMETER.finditer(parameters))),
        len(_PARAMETER.findall(parameters.partition("/")[0])),
        tuple(
            Result(field, layout or "dense", dtype, tuple(axes.split()))
            for field, layout, dtype, axes in _RESULT.findall(results)
        ),
    )


@cache
def signatures() -> dict[str, Signature]:
    rows = tables.load("op_shapes", dict[str, str])
    return {f"tf.{name}": _signature(row) for names, row in rows.items() for name in names.split()}
