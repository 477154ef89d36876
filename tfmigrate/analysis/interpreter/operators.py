"""Unary, binary, comparison and logical operators."""

from __future__ import annotations

import operator as python
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tfmigrate.analysis.domain import strings, tensors
from tfmigrate.analysis.domain.facts import Operand, Operation
from tfmigrate.analysis.domain.lattice import element_of, join_all
from tfmigrate.analysis.domain.naming import OPERATOR_FUNCTIONS
from tfmigrate.analysis.domain.shapes import Size, combine
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.truth import is_surely_none, truth
from tfmigrate.analysis.domain.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Const,
    Contents,
    DType,
    Either,
    Items,
    Python,
    StaticShape,
    Symbol,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
    is_symbolic,
    marks_of,
    option,
    options,
)
from tfmigrate.analysis.interpreter import conditions, expressions, formatting, iteration, tensor_operators
from tfmigrate.syntax import nodes

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"})
_FOLDED: dict[str, Callable[[Any, Any], Any]] = {
    **{sign: getattr(python, name) for sign, name in OPERATOR_FUNCTIONS.items()},
    "in": lambda item, container: item in container,
    "not in": lambda item, container: item not in container,
}
_LARGEST_FOLDED = 2**40
_NOTABLE = (Tensor, StaticShape, DType)
_UNSET = object()
MIXED_SOURCES = frozenset({""})
"""The mark of a value computed from several parameters, none of which is sure to be the tensor."""


def evaluate_chain(frame: Frame, node: nodes.Chain) -> Value:
    if node.kind == "logical":
        return _logical(frame, node)
    left = Operand(expressions.evaluate(frame, node.operands[0]), *node.extents[0], node.operands[0])
    results = []
    for index, operator in enumerate(node.operators, 1):
        right = Operand(expressions.evaluate(frame, node.operands[index]), *node.extents[index], node.operands[index])
        results.append(apply(frame, node, operator, left, right))
        left = right if node.kind == "comparison" else Operand(results[-1], node.start, right.end, None)
    if node.kind == "comparison" and len(results) > 1:
        conditions.note_use(frame, node, results[0], "logic")
        answers = [truth(result) for result in results]
        return (
            FALSE
            if False in answers
            else TRUE
            if None not in answers
            else results[-1]
            if is_symbolic(results[-1])
            else UNKNOWN
        )
    return results[-1]


def _logical(frame: Frame, node: nodes.Chain) -> Value:
    value = expressions.evaluate(frame, node.operands[0])
    is_uniform = len(set(node.operators)) == 1
    for operator, previous, operand in zip(node.operators, node.operands, node.operands[1:], strict=False):
        goes_on = operator == "and"
        holds = truth(value)
        if holds is (not goes_on):
            continue
        conditions.note_use(frame, node, value, "logic")
        if is_uniform:
            right = conditions.evaluate_given(frame, previous, goes_on, operand)
        else:
            right = expressions.evaluate(frame, operand)
        if (
            holds is goes_on
            or (is_symbolic(right) and type(value) is Tensor)
            or truth(right) is (not goes_on)
            and type(right) is Const
            and type(right.value) is bool
        ):
            value = right
        elif not is_symbolic(value):
            kept = [left for left in options(value) if truth(left) is not goes_on]
            value = join_all(frame.run, [*kept, right])
    return value


def evaluate_unary(frame: Frame, node: nodes.Unary) -> Value:
    value = expressions.evaluate(frame, node.operand)
    if node.operator == "not":
        conditions.note_use(frame, node, value, "logic")
        holds = truth(value)
        return value if is_symbolic(value) else UNKNOWN if holds is None else Const(not holds)
    if tensor := option(value, Tensor):
        result = tensor_operators.unary(frame, node.operator, tensor)
        return result if tensor is value else join_all(frame.run, [result, UNKNOWN])
    if node.operator == "-" and type(value) in (Const, Python):
        return _python(frame, node, "-", Const(0), value)
    return value if type(value) is Unknown else UNKNOWN


def apply(frame: Frame, node: nodes.Node, operator: str, left: Operand, right: Operand) -> Value:
    a, b = left.value, right.value
    if type(a) is Either or type(b) is Either:
        a, b = _most_notable(a), _most_notable(b)
    if type(a) in _NOTABLE or type(b) in _NOTABLE:
        run = frame.run
        run.facts.add(Operation(frame, frame.context, frame.statement, run.entry, node, operator, left, right))
    if operator in ("is", "is not"):
        return _identity(left.value, right.value, operator == "is")
    if type(a) is Items or type(b) is Items or type(a) is StaticShape or type(b) is StaticShape:
        if (result := _sequences(frame, operator, a, b)) is not None:
            return result
    if type(a) is Tensor or type(b) is Tensor:
        if "in" in operator or is_none(a) or is_none(b) or (operator == "%" and strings.is_text(a)):
            return UNKNOWN
        result = tensor_operators.binary(frame, operator, a, b)
        is_sure = (type(a) is Tensor and a is left.value) or (type(b) is Tensor and b is right.value)
        return result if is_sure else Either((result, UNKNOWN))
    if a is not left.value or b is not right.value:
        return _over_options(frame, node, operator, left.value, right.value)
    return _python(frame, node, operator, a, b)


def _most_notable(value: Value) -> Value:
    if type(value) is not Either:
        return value
    return (
        tensors.dominant([it for it in value.options if type(it) is Tensor])
        or option(value, StaticShape)
        or (option(value, DType) or option(value, Items) or value.options[0])
    )


def _over_options(frame: Frame, node: nodes.Node, operator: str, left: Value, right: Value) -> Value:
    if len(options(left)) * len(options(right)) > 4:
        return UNKNOWN
    return join_all(frame.run, [_python(frame, node, operator, a, b) for a in options(left) for b in options(right)])


def _identity(left: Value, right: Value, expected: bool) -> Value:
    if is_none(right):
        answer = is_surely_none(left)
    elif type(left) is Const and type(right) is Const and type(right.value) is bool:
        answer = left.value is right.value
    else:
        answer = _is_same_symbol(left, right)
    return UNKNOWN if answer is None else Const(answer == expected)


def _is_same_symbol(left: Value, right: Value) -> bool | None:
    """As in `type(x) is dict`. Two names from a library may be one thing, but no built-in has another name."""
    if type(left) is not Symbol or type(right) is not Symbol:
        return None
    if left.name.startswith("builtins.") or right.name.startswith("builtins."):
        return left.name == right.name
    return True if left.name == right.name != "tf.Tensor" and not left.name.endswith("computed_name") else None


def _sequences(frame: Frame, operator: str, left: Value, right: Value) -> Value | None:
    sequence = left if type(left) in (Items, StaticShape) else right
    other = right if sequence is left else left
    if (
        type(other) is Tensor
        and not (operator == "*" and other.stands_for)
        and not (operator == "+" and other.may_be_nest)
    ):
        return None
    if operator == "+":
        contents = iteration.concatenated(
            frame, iteration.contents_of(frame, left), iteration.contents_of(frame, right)
        )
        if shape := option(left, StaticShape) or option(right, StaticShape):
            joined = tensors.shape_from(frame.run.items("tuple", contents.items, contents.element))
            return StaticShape(joined, shape.is_tuple, shape.is_likely, shape.trail)
    elif operator == "*" and type(sequence) is Items:
        count, items = integer(other), sequence.items
        if count is not None and items is not None and count * len(items) <= iteration.LONGEST_KEPT:
            contents = Contents(items * count)
        else:
            contents = Contents(None, element_of(frame.run, sequence.contents))
    else:
        return None
    return frame.run.items(sequence.kind if type(sequence) is Items else "tuple", contents.items, contents.element)


def _python(frame: Frame, node: nodes.Node, operator: str, left: Value, right: Value) -> Value:
    if operator in ("+", "%") and (strings.is_text(left) or (operator == "+" and strings.is_text(right))):
        return (
            strings.joined(frame, node, [left, right])
            if operator == "+"
            else formatting.percent(frame, node, left, right)
        )
    if operator == "/" and (strings.is_text(left) or strings.is_text(right)):
        return strings.path(frame, node, [left, right])
    a, b = constant(left, _UNSET), constant(right, _UNSET)
    if a is not _UNSET and b is not _UNSET and operator in _FOLDED and _is_cheap(operator, a, b):
        # A list may have been filled by code that the analysis has not run.
        if not (operator in COMPARISONS and [] in (a, b)):
            with suppress(ArithmeticError, TypeError, ValueError):
                return Const(_FOLDED[operator](a, b))
    if operator in COMPARISONS:
        candidates = right.items if "in" in operator and type(right) is Items and right.items else (right,)
        answers = {_is_same_symbol(left, candidate) for candidate in candidates}
        if operator in ("==", "!=", "in", "not in") and (True in answers or answers == {False}):
            return Const((True in answers) == (operator in ("==", "in")))
        return UNKNOWN
    kinds = {_number_type(left), _number_type(right)}
    if None not in kinds:
        if kinds == {"int"} and operator != "/":
            return Python("int", combine(operator, _size(left), _size(right)))
        return Python("float")
    return Unknown(mixed_marks(left, right))


def mixed_marks(left: Value, right: Value) -> frozenset[Any]:
    a, b = marks_of(left), marks_of(right)
    if not a or not b or a == b:
        return a or b
    if not any(type(mark) is str for mark in a ^ b):
        return a | b
    return frozenset(mark for mark in a | b if type(mark) is not str) | MIXED_SOURCES


def _is_cheap(operator: str, left: Any, right: Any) -> bool:
    if operator in COMPARISONS:
        return True
    are_numbers = all(type(it) in (int, float, bool) and abs(it) < _LARGEST_FOLDED for it in (left, right))
    return are_numbers and (operator != "**" or (abs(right) < 64 and left >= 0))


def _number_type(value: Value) -> str | None:
    name = value.type if type(value) is Python else type(value.value).__name__ if type(value) is Const else None
    return name if name in ("int", "float") else None


def _size(value: Value) -> Size:
    dim = tensors.dim_from(value)
    return dim.size
