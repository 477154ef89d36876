"""Derive tensors from one another, and convert values to and from sizes, shapes and dtypes."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape, Size, Tail, best_known
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    NONE,
    UNKNOWN,
    Const,
    DType,
    Items,
    Kind,
    Python,
    StaticShape,
    Symbol,
    Tensor,
    Unknown,
    Value,
    integer,
    is_none,
    tensors_in,
)
from tfmigrate.syntax import nodes

DTYPES = frozenset(
    (
        "bool string uint8 uint16 uint32 uint64 int8 int16 int32 int64 bfloat16 float16 float32 float64 complex64 "
        "complex128"
    ).split()
)
SOME_FLOAT = "float"
"""The dtype of a layer's output, whose width a policy sets. It is kept only within one function."""
_DTYPE_ALIASES = {"half": "float16", "double": "float64", "bool_": "bool"}
_PRECEDENCE = {
    kind: rank
    for rank, kind in enumerate((Kind.KERAS, Kind.KERAS2, Kind.SYMBOLIC, Kind.EAGER, Kind.VARIABLE, Kind.NUMPY))
}
_CONSTANT_DTYPES = {bool: "bool", int: "int32", float: "float32", str: "string"}


def dominant(tensors: Sequence[Tensor]) -> Tensor | None:
    """The operand whose kind the result takes."""
    if len(tensors) < 2:
        return tensors[0] if tensors else None
    return min(tensors, key=lambda tensor: (_PRECEDENCE[tensor.kind], tensor.is_likely, bool(tensor.stands_for)))


def derived(frame: Frame, source: Tensor | None, is_op: bool = True) -> Tensor:
    """The result of computing something from a tensor. A TensorFlow op never gives a NumPy array."""
    if source and source.kind in (Kind.KERAS, Kind.KERAS2):
        if frame.context.is_graph and frame.context.in_keras:  # captured by a layer; only its first use is a fault
            return Tensor(Kind.SYMBOLIC, is_likely=True)
        return Tensor(source.kind, trail=source.trail, is_likely=source.is_likely)
    if source and source.kind is Kind.NUMPY and not is_op:
        return Tensor(Kind.NUMPY)
    if source and source.kind is Kind.SYMBOLIC:
        return Tensor(Kind.SYMBOLIC, trail=source.trail, is_likely=source.is_likely and not is_op)
    return Tensor(Kind.SYMBOLIC if frame.context.is_graph else Kind.EAGER)


def as_kind(value: Value, kind: Kind) -> Value:
    """A new tensor like this one. What is not a tensor stays as it is."""
    return replace(value, kind=kind) if type(value) is Tensor else value


def note_axis_use(frame: Frame, value: Value | None) -> None:
    if type(value) is Tensor and value.batched_by and value.rank == 1:
        frame.run.facts.using_batch_axis.add(frame.context.mapped_by)


def note_sparse_rank(frame: Frame, node: nodes.Node, tensor: Tensor) -> None:
    if tensor.layout == "sparse" and tensor.rank is not None:
        tensor.trail = frame.trail(node, f"the sparse tensor has rank {tensor.rank} there")


def row_of(tensor: Tensor) -> Tensor:
    if tensor.may_be_nest:
        return Tensor(tensor.kind, None, None, tensor.trail, tensor.is_likely, True, tensor.marks)
    return Tensor(
        tensor.kind, tensor.dtype, tensor.shape.without(0), tensor.trail, tensor.is_likely, marks=tensor.marks
    )


def as_loop_variable(value: Value) -> Value:
    """A leaf of a graph loop's state, as the body gets it."""
    if type(value) is Tensor and value.kind not in (Kind.VARIABLE, Kind.KERAS):
        shape = value.shape if value.kind is Kind.SYMBOLIC or value.may_be_nest else value.shape.made_static()
        return Tensor(
            Kind.SYMBOLIC,
            value.dtype,
            shape,
            value.trail,
            may_be_nest=value.may_be_nest,
            layout=value.layout,
            producer=value.producer,
        )
    if dtype_of(value) not in (None, "string") and type(value) is not Tensor:
        return Tensor(Kind.SYMBOLIC, dtype_of(value), SCALAR)
    return Tensor(Kind.SYMBOLIC, None, Shape.unknown(), may_be_nest=True) if type(value) is Unknown else value


def python_number(value: Python | Const) -> Python:
    if type(value) is Python:
        return Python(value.type)
    return Python("int" if integer(value) is not None else "float")


def static_size(dim: Dim) -> Value:
    """What `x.shape[i]` gives."""
    if dim.static is False:
        return NONE
    return Python("int", dim.size) if dim.value is None else Const(dim.value)


def size_or_shape(shape: StaticShape, dim: Dim) -> Value:
    """An item of what `build` receives, which is one shape or several. How the item is used will tell."""
    size = static_size(dim)
    return replace(size, parts=(shape,)) if shape.is_likely and type(size) is Python else size


def dim_from(value: Value) -> Dim:
    """An integer, as the size of an axis."""
    if (size := integer(value)) is not None:
        return Dim.of(size)
    if type(value) is Python:
        return Dim(value.size or Size.unknown(value), True)
    if type(value) is Tensor:
        if type(value.content) is Dim:
            return value.content
        return Dim(
            Size.unknown(value), value.kind is not Kind.SYMBOLIC or (None if value.is_readable is None else False)
        )
    if is_none(value):
        return Dim.unknown(False)
    return Dim.unknown() if value is UNKNOWN else Dim(Size.unknown(value), None)


def shape_from(value: Value | None) -> Shape:
    """A list of sizes, or a tensor of them, as a shape."""
    if type(value) is StaticShape:
        return value.shape
    if type(value) is Items and value.items is not None:
        return Shape(tuple([dim_from(item) for item in value.items]))
    if type(value) is Tensor and type(value.content) is Shape:
        return value.content
    if value is not None and (
        type(value) is Python or integer(value) is not None or (type(value) is Tensor and value.rank == 0)
    ):
        return Shape((dim_from(value),))
    return Shape.unknown()


def shape_of(value: Value | None, depth: int = 0) -> Shape:
    """The shape that a value has once it is a tensor."""
    if type(value) is Tensor:
        return value.shape.made_static() if value.kind in (Kind.EAGER, Kind.VARIABLE) else value.shape
    if type(value) is Python or (type(value) is Const and value.value is not None):
        return SCALAR
    if type(value) is Items and depth < 8:
        if value.items is None:
            return shape_of(value.contents.element, depth + 1).inserting(0, Dim.unknown(True))
        inner = shape_of(value.items[0], depth + 1) if value.items else SCALAR
        if inner.dims and not inner.static:  # the items agree, so any may tell a size
            others = [shape_of(item, depth + 1) for item in value.items[1:]]
            dims = [best_known([dim, *(it.dim(axis) for it in others)]) for axis, dim in enumerate(inner.dims)]
            inner = Shape(tuple(dims), inner.tail)
        return inner.inserting(0, Dim.of(len(value.items)))
    return Shape.unknown(origin=None if value is UNKNOWN else value)


def dtype_from(value: Value | None) -> str | None:
    """A `dtype=` argument, by name."""
    if type(value) is DType:
        return value.name
    name = value.name.rpartition(".")[2] if type(value) is Symbol else value.value if type(value) is Const else None
    name = _DTYPE_ALIASES.get(name, name) if isinstance(name, str) else None
    return name if name in DTYPES else None


def dtype_of(value: Value | None, depth: int = 0) -> str | None:
    """The dtype that a value has once it is a tensor."""
    if type(value) is Tensor:
        return value.dtype
    if type(value) is Const:
        return _CONSTANT_DTYPES.get(type(value.value))
    if type(value) is Python:
        return {"int": "int32", "float": "float32", "str": "string", "bool": "bool"}[value.type]
    if type(value) is Items and depth < 8:
        found = {tensor.dtype for tensor in tensors_in(value)}
        found = found or {dtype_of(item, depth + 1) for item in value.items or (value.contents.element,)}
        return "float32" if found == {"int32", "float32"} else found.pop() if len(found) == 1 else None
    return None


def is_float(dtype: str | None) -> bool:
    return dtype is not None and "float" in dtype


def static_shape(tensor: Tensor, is_tuple: bool) -> StaticShape:
    return StaticShape(shape_of(tensor), is_tuple, tensor.is_likely, tensor.trail)


def sizes_of(frame: Frame, shape: Shape, kind: str = "list") -> Items:
    frame.run.facts.note_static_read(*shape.dims, shape.dim(-1))
    sizes = None if shape.rank is None else [static_size(dim) for dim in shape.dims]
    return frame.run.items("list" if kind == "list" else "tuple", sizes, UNKNOWN)


def with_shape(tensor: Tensor, given: Shape) -> Tensor:
    """The tensor after `set_shape` or `ensure_shape`."""
    if given.tail and not given.dims:
        given = given if given.tail.static is not False else tensor.shape
    elif given.rank is not None:
        given = Shape(
            tuple([dim if dim.static is not False else tensor.shape.dim(axis) for axis, dim in enumerate(given.dims)])
        )
    if given.is_rankless:
        given = Shape((), Tail(object(), 0, None))
    return replace(tensor, known_shape=given, may_be_nest=False)
