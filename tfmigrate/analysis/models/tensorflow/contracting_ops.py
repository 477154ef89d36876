"""Ops that sum products over axes, or slide a window along them."""

from __future__ import annotations

from tfmigrate.analysis.domain import strings, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape, Size, best_known, product_of_matrices
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import FALSE, Items, Tensor, Value, constant, integer, is_none
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import like, listed_axes, operand_of


@models("tf.matmul")
def _matmul(frame: Frame, call: Call, result: Tensor) -> None:
    shapes = [like(result, operand_of(call)), tensors.shape_of(call.value(1, "b", "x2"))]
    for index, side in enumerate("ab"):
        flags = [call.value(2 + index, f"transpose_{side}"), call.value(4 + index, f"adjoint_{side}")]
        is_swapped, shape = {constant(flag or FALSE) for flag in flags}, shapes[index]
        if None in is_swapped or call.is_open or (True in is_swapped and (shape.rank or 0) < 2):
            return
        if True in is_swapped:
            shapes[index] = shape.with_dim(-1, shape.dim(-2)).with_dim(-2, shape.dim(-1))
    result.known_shape = product_of_matrices(*shapes)


@models("tf.einsum")
def _einsum(frame: Frame, call: Call, result: Tensor) -> None:
    result.dtype = tensors.dtype_of(call.value(1))
    inputs, arrow, output = (strings.text_of(call.first()) or "").replace(" ", "").replace("...", "*").partition("->")
    terms, shapes = inputs.split(","), list(map(tensors.shape_of, call.positional[1:]))
    if not arrow or len(terms) != len(shapes) or "*" in inputs or any(shape.is_rankless for shape in shapes):
        return
    axes = [
        (letter, shape.dim(axis)) for term, shape in zip(terms, shapes, strict=True) for axis, letter in enumerate(term)
    ]
    if set(output) <= set(inputs):
        found = Shape(tuple(best_known(dim for name, dim in axes if name == letter) for letter in output))
        result.known_shape = found if found.static else found.loosened()


@models("tf.tensordot")
def _tensordot(frame: Frame, call: Call, result: Tensor) -> None:
    left, right, given = like(result, operand_of(call)), tensors.shape_of(call.value(1, "b")), call.value(2, "axes")
    summed = list(map(listed_axes, given.items or ())) if type(given) is Items else []
    if (count := integer(given)) is not None:
        summed = [list(range(-count, 0)), list(range(count))]
    if left.rank and right.rank and len(summed) == 2 and None not in summed:
        kept = [
            dim
            for shape, axes in zip((left, right), summed, strict=True)
            for axis, dim in enumerate(shape.dims)
            if {axis, axis - len(shape.dims)}.isdisjoint(axes or ())
        ]
        result.known_shape = Shape(tuple(kept))


@models(*[f"tf.nn.{kind}_pool{rank}" for kind in ("avg", "max") for rank in ("", "1d", "2d", "3d")])
def _pool(frame: Frame, call: Call, result: Tensor) -> None:
    shape = like(result, operand_of(call))
    result.known_shape = _slid(call, shape, _per_axis(call.value(1, "ksize"), shape), shape.dim(-1))


@models("tf.nn.conv1d", "tf.nn.conv2d", "tf.nn.conv3d")
def _convolution(frame: Frame, call: Call, result: Tensor) -> None:
    shape, kernel = like(result, operand_of(call)), tensors.shape_of(call.value(1, "filters"))
    if kernel.rank == shape.rank:
        result.known_shape = _slid(call, shape, [dim.value for dim in kernel.dims[:-2]], kernel.dim(-1))


def _per_axis(given: Value | None, shape: Shape) -> list[int | None]:
    """A window or stride for each axis between the batch and the channels."""
    count, listed = (shape.rank or 2) - 2, listed_axes(given) or []
    spread = listed * count if len(listed) == 1 else listed[1:-1] if len(listed) == count + 2 else listed
    return [*spread] if len(spread) == count else [None] * count


def _slid(call: Call, shape: Shape, windows: list[int | None], channels: Dim) -> Shape | None:
    strides, padding = _per_axis(call.value(2, "strides", "stride"), shape), constant(call.value(3, "padding"))
    is_plain = all(it.keyword == "name" or is_none(it.value) for it in call.arguments[4:]) and not call.is_open
    if (shape.rank or 0) < 3 or padding not in ("SAME", "VALID") or not is_plain:
        return None
    for axis, (window, stride) in enumerate(zip(windows, strides, strict=True), 1):
        dim, lost = shape.dim(axis), 0 if padding == "SAME" else window and window - 1
        if lost is not None and stride == 1:
            dim = Dim(dim.size - Size(lost), dim.static)
        elif lost is not None and stride and dim.value:
            dim = Dim.of(-(-(dim.value - lost) // stride))
        else:
            dim = Dim.unknown(dim.static and None)
        shape = shape.with_dim(axis, dim)
    return shape.with_dim(-1, channels)
