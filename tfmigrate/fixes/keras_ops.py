"""Translate a TensorFlow call into `keras.ops`, where the table `keras_ops.toml` shows that nothing changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from tfmigrate.knowledge import tables


@dataclass(frozen=True)
class Operand:
    """One argument of the call, with what the analysis knows about it."""

    keyword: str | None
    text: str
    """The argument's source. It may be an opaque placeholder, so it is only copied, and at most once."""
    kind: Literal["tensor", "tensors", "constant", "other"]
    """A dense KerasTensor, a list or tuple of only those, a Python constant, or anything else.

    Whatever derives from `tf.shape` is "other": only the wrapper carries known sizes along.
    """
    value: object = None
    """A constant's value. A dtype such as `tf.float32` arrives as its name."""
    dtype: str | None = None
    """A tensor's dtype. All float dtypes are treated alike, so "float" will do where a policy sets the width."""
    rank: int | None = None


class Parameter(tables.Row):
    name: str
    takes: list[str]
    keras: str = ""
    optional: bool = False
    default: str = ""


class Row(tables.Row):
    call: str
    signature: str
    aliases: list[str] = []
    dtypes: list[str] = []


class Table(tables.Row):
    ops: dict[str, Row]
    signatures: dict[str, list[Parameter]]


@cache
def load_table() -> Table:
    return tables.load("keras_ops", Table)


@cache
def _rows_by_name() -> dict[str, Row]:
    return {_shorten(alias): row for name, row in load_table().ops.items() for alias in [name, *row.aliases]}


def _shorten(name: str) -> str:
    return name.replace("tf.keras.", "keras.").replace("tf.math.", "tf.")


def translate(op: str, operands: Sequence[Operand]) -> str | None:
    """The call to write after `keras.ops.`, or None unless it surely gives the same values, dtype and shape.

    `op` is a TensorFlow 2 name. Do not pass it for a `tf.compat.v1` namesake: that `where` broadcasts differently.
    """
    row = _rows_by_name().get(_shorten(op))
    if row is None:
        return None
    parameters = load_table().signatures[row.signature]
    bound = _bind(parameters, operands)
    if bound is None or not _has_fitting_dtype(row, bound):
        return None

    arguments: list[str] = []
    positional = True
    for index, (parameter, operand) in enumerate(bound):
        positional &= parameter is parameters[index] and not parameter.optional and parameter.name != "axis"
        text = operand.text.lower() if "pad_mode" in parameter.takes else operand.text
        arguments.append(text if positional else f"{parameter.keras or parameter.name}={text}")
    given = [parameter for parameter, _ in bound]
    arguments += [f"{p.keras or p.name}={p.default}" for p in parameters if p.default and p not in given]
    return f"{row.call}({', '.join(arguments)})"


def _bind(parameters: list[Parameter], operands: Sequence[Operand]) -> list[tuple[Parameter, Operand]] | None:
    """Each operand with its parameter, in the order of evaluation. None if one is missing, unknown or unfit."""
    unbound = {parameter.name: parameter for parameter in parameters}
    bound = []
    for index, operand in enumerate(operands):
        if operand.keyword == "name" and operand.kind == "constant":
            continue
        name = operand.keyword or (parameters[index].name if index < len(parameters) else "")
        parameter = unbound.pop(name, None)
        if parameter is None or not any(_FORMS[form](operand) for form in parameter.takes):
            return None
        bound.append((parameter, operand))
    return bound if all(parameter.optional for parameter in unbound.values()) else None


def _has_fitting_dtype(row: Row, bound: list[tuple[Parameter, Operand]]) -> bool:
    data = [operand for parameter, operand in bound if {"tensor", "tensors"} & set(parameter.takes)]
    if all(operand.kind == "constant" for operand in data):
        return False
    # TensorFlow demands one dtype of all these operands, so one that is known stands for the others.
    known = {"float" if "float" in operand.dtype else operand.dtype for operand in data if operand.dtype}
    if not known and any(isinstance(operand.value, float) for operand in data):
        known = {"float"}
    return not row.dtypes or (bool(known) and known <= set(row.dtypes))


def _symbolic(kind: str) -> Callable[[Operand], bool]:
    def test(operand: Operand) -> bool:
        may_hold_sizes = operand.rank == 0 or (operand.dtype in ("int32", "int64") and operand.rank in (1, None))
        return operand.kind == kind and not may_hold_sizes

    return test


def _constant(test: Callable[[object], bool]) -> Callable[[Operand], bool]:
    return lambda operand: operand.kind == "constant" and test(operand.value)


def _is_int(value: object) -> bool:
    return type(value) is int


def _is_exact(value: object) -> bool:
    """Whether no dtype rounds or wraps this number. Keras converts it to 32 bits, TensorFlow to the tensor's dtype."""
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 64 and value * 4 % 1 == 0


def _list_of(test: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list | tuple) and bool(value) and all(map(test, value))


def _is_pad_mode(operand: Operand) -> bool:
    """Keras wants lower case, so the mode must be a literal that can be rewritten."""
    return operand.kind == "constant" and operand.text.lower()[1:-1] in ("constant", "reflect", "symmetric")


_CAST_TARGETS = ("bool", "uint8", "int8", "int16", "int32", "int64", "bfloat16", "float16", "float32", "float64")

# What a parameter's `takes` may list.
_FORMS: dict[str, Callable[[Operand], bool]] = {
    "tensor": _symbolic("tensor"),
    "tensors": _symbolic("tensors"),
    "selector": _symbolic("tensor"),  # A condition or indices, whose dtype is not that of the data.
    "none": _constant(lambda value: value is None),
    "bool": _constant(lambda value: isinstance(value, bool)),
    "int": _constant(_is_int),
    "ints": _constant(_list_of(_is_int)),
    "int_pairs": _constant(_list_of(_list_of(_is_int))),
    "number": _constant(lambda value: type(value) in (int, float)),
    "exact_number": _constant(_is_exact),
    "dtype": _constant(lambda value: value in _CAST_TARGETS),
    "pad_mode": _is_pad_mode,
}
