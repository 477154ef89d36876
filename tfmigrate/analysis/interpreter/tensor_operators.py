"""The results of operators on tensors."""

from __future__ import annotations

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.shapes import Dim, Shape, all_static, broadcast, combine, product_of_matrices
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.tensors import derived, dim_from, dominant, dtype_of, is_float, shape_of
from tfmigrate.analysis.domain.values import Const, Kind, Python, Tensor, Value, integer
from tfmigrate.analysis.interpreter import operators


def binary(frame: Frame, operator: str, left: Value, right: Value) -> Tensor:
    operands = [side for side in (left, right) if type(side) is Tensor]
    source = dominant(operands)
    assert source is not None
    result = derived(frame, source, is_op=False)
    result.marks = keras_state.unmasked(operators.mixed_marks(left, right))
    result.may_be_nest = (
        operator in ("+", "*")
        and all(operand.may_be_nest for operand in operands)
        and Python not in (type(left), type(right))
        and not (type(right) is Const and operator == "+")
    )
    result.batched_by = next((operand.batched_by for operand in operands if operand.batched_by), None)
    result.known_shape = (product_of_matrices if operator == "@" else broadcast)(shape_of(left), shape_of(right))
    result.layout = next((it.layout for it in operands if it.layout != "dense"), "dense")
    if result.layout != "dense":
        result.known_shape = result.shape.loosened()
    if operator in operators.COMPARISONS:
        result.dtype = "bool"
        return result
    typed = [operand for operand in operands if operand.dtype and (operand.kind is not Kind.NUMPY or source is operand)]
    typed = [operand for operand in typed if not operand.stands_for] or (
        typed if all(it.stands_for for it in operands) else []
    )
    result.dtype = typed[0].dtype if typed else None
    if result.kind is Kind.NUMPY and (len(operands) > 1 or not is_float(result.dtype)):
        result.dtype = (
            result.dtype if len({dtype_of(side) for side in (left, right)}) == 1 and operator != "/" else None
        )
    elif operator == "/" and not is_float(result.dtype):
        result.dtype = "float64" if result.dtype in ("int32", "int64") else None
    if all(type(side) is not Tensor or side.stands_for for side in (left, right)):
        result.stands_for = source.stands_for
        if result.stands_for and not is_float(result.dtype) and any(is_float(dtype_of(side)) for side in (left, right)):
            result.dtype = "float32"
        result.is_readable = None if result.stands_for and source.is_readable is None else False
    if result.rank == 0 and operator != "/" and not is_float(result.dtype):
        a, b = dim_from(left), dim_from(right)
        result.content = _combined(operator, a, b)
    elif type(left) is Tensor and type(left.content) is Shape and left.content.rank and integer(right) is not None:
        result.content = Shape(tuple([_combined(operator, dim, dim_from(right)) for dim in left.content.dims]))
    return result


def _combined(operator: str, left: Dim, right: Dim) -> Dim:
    """TensorFlow folds some arithmetic on static sizes, and not other."""
    return Dim(combine(operator, left.size, right.size), all_static((left.static, right.static, None)))


def unary(frame: Frame, operator: str, tensor: Tensor) -> Tensor:
    result = derived(frame, tensor, is_op=False)
    result.dtype, result.known_shape, result.marks = tensor.dtype, tensor.shape, keras_state.unmasked(tensor.marks)
    result.batched_by, result.stands_for = tensor.batched_by, tensor.stands_for
    result.is_readable = None if tensor.stands_for and tensor.is_readable is None else False
    if operator == "~":
        result.negates = tensor
    elif operator == "-" and tensor.rank == 0:
        dim = dim_from(tensor)
        result.content = Dim(dim.size.scaled(-1), dim.static and None)
    return result
