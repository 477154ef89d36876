"""Tensors, shapes and dtypes as Python objects: their attributes, methods and constructors."""

from __future__ import annotations

from msgspec.structs import replace

from tfmigrate.analysis.domain import building
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape, Size
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.tensors import (
    derived,
    dtype_from,
    dtype_of,
    row_of,
    shape_from,
    shape_of,
    sizes_of,
    static_shape,
    with_shape,
)
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    DType,
    Instance,
    Items,
    Kind,
    Method,
    Python,
    StaticShape,
    Tensor,
    Value,
    is_none,
)
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.analysis.models.numpy import arrays
from tfmigrate.analysis.models.tensorflow import records
from tfmigrate.syntax import nodes

_SAME_SHAPE = "to_tensor with_values with_flat_values read_value value assign assign_add assign_sub".split()
_PARTS = frozenset({"values", "indices", "flat_values", "row_splits", "dense_shape", "y", "idx", "count", "audio", "T"})


def attribute(frame: Frame, node: nodes.Node, base: Value, name: str) -> Value:
    if type(base) is StaticShape:
        if name in ("rank", "ndims"):
            return Python("int") if base.shape.rank is None else Const(base.shape.rank)
        return UNKNOWN if name == "dims" else Method(base, name)
    if type(base) is DType:
        return DType(base.name) if name in ("base_dtype", "as_numpy_dtype") else UNKNOWN
    assert type(base) is Tensor
    is_keras, is_called = base.kind is Kind.KERAS, type(node) is nodes.Attribute and node.is_called
    if name == "shape":
        if base.kind is Kind.SYMBOLIC:
            frame.run.facts.note_static_read()
        return static_shape(base, is_keras)
    if name == "dtype":
        layer = base.producer.receiver if base.producer and base.kind is Kind.VARIABLE else None
        is_weight = type(layer) is Instance and layer.library is not None and not layer.library.is_keras2
        return DType(base.dtype, is_keras or is_weight, base.is_likely, base.trail)
    if name == "ndim":
        return Python("int") if base.rank is None else Const(base.rank)
    if base.layout == "sparse" and name in ("indices", "values", "dense_shape"):
        rank, count = Dim.unknown() if base.rank is None else Dim.of(base.rank), Dim(Size.unknown(base), None)
        axes = {"indices": (count, rank), "values": (count,), "dense_shape": (rank,)}[name]
        dtype = base.dtype if name == "values" else "int64"
        return Tensor(base.kind, dtype, Shape(axes), base.trail, base.is_likely, marks=base.marks)
    if name in _PARTS and not (name in ("values", "count") and base.may_be_nest and is_called):
        return Tensor(base.kind, trail=base.trail, is_likely=base.is_likely, marks=base.marks)
    return Method(base, name) if is_called else UNKNOWN


def call_method(frame: Frame, call: Call, receiver: Tensor | StaticShape) -> Value:
    name = call.method
    if type(receiver) is StaticShape:
        if name == "as_list":
            return sizes_of(frame, receiver.shape)
        return Python("int") if name == "num_elements" else UNKNOWN
    assert type(receiver) is Tensor
    if receiver.kind is Kind.NUMPY:
        return arrays.call_method(frame, call, receiver)
    if name == "get_shape":
        return static_shape(receiver, False)
    if name == "numpy":
        building.note_eager_use(frame, receiver)
        if receiver.kind is Kind.SYMBOLIC or (receiver.kind is Kind.VARIABLE and frame.context.is_graph):
            return replace(receiver, kind=Kind.SYMBOLIC, known_shape=receiver.shape, stands_for=call, may_be_nest=False)
        return Tensor(Kind.NUMPY, receiver.dtype, receiver.shape.made_static())
    if name == "set_shape":
        receiver.known_shape = with_shape(receiver, shape_from(call.first())).known_shape
    elif receiver.may_be_nest and name in ("values", "get", "pop", "copy"):
        return row_of(receiver)
    elif receiver.may_be_nest and name == "items":
        return frame.run.items("iterator", None, frame.run.items("tuple", [UNKNOWN, row_of(receiver)]))
    elif name == "to_sparse":
        return records.to_sparse(frame, call, receiver)
    elif name in _SAME_SHAPE:
        result = derived(frame, receiver)
        result.layout = "dense" if name == "to_tensor" else receiver.layout
        result.dtype = receiver.dtype if not name.startswith("with_") else None
        is_reshaped = call.argument(2, "shape") or (receiver.layout == "ragged" and name == "with_values")
        result.known_shape = None if is_reshaped or not receiver.known_shape else receiver.shape.loosened()
        return result
    elif name in ("row_lengths", "merge_dims", "nrows", "bounding_shape", "value_rowids"):
        return derived(frame, receiver)
    return UNKNOWN


@handles("tf.TensorShape")
def _tensor_shape(frame: Frame, call: Call) -> Value:
    return StaticShape(Shape.rankless() if is_none(call.first()) else shape_from(call.first()))


@handles("tf.as_dtype")
def _as_dtype(frame: Frame, call: Call) -> Value:
    return DType(dtype_from(call.first()))


@handles("tf.Variable", "keras.backend.variable", "keras.Variable")
def _variable(frame: Frame, call: Call) -> Value:
    initial, dtype = call.value(0, "initial_value", "value"), call.value(None, "dtype")
    shape = shape_of(initial) if type(initial) in (Tensor, Items) and not call.argument(None, "shape") else None
    trail = frame.trail(call.node, "the variable is created there")
    kind = dtype_from(dtype) if dtype else dtype_of(initial)
    return Tensor(Kind.VARIABLE, kind, shape, trail, marks=frozenset({call}), producer=call)
