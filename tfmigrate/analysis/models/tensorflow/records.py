"""Decoded strings, parsed records and sparse tensors, whose ranks decide what may be done with them."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    UNKNOWN,
    Instance,
    Items,
    Table,
    Tensor,
    Value,
    constant,
    is_none,
    option,
    options,
    tensors_in,
)
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_dtype
from tfmigrate.knowledge import tables


def features(frame: Frame, result: Tensor, specs: Value | None, outer: Shape | None) -> Value:
    """The dict that parsing gives. `outer` holds the axes ahead of each feature's own."""
    specs = option(specs, Table)
    if specs is None:
        return replace(result, may_be_nest=True)
    parsed: dict[Hashable, Value] = {ANY_KEY: replace(result)} if not specs.store else {}
    for key, spec in specs.store.items():
        parsed[key] = join_all(frame.run, [_feature(replace(result), it, outer) for it in options(spec)])
    return frame.run.table(parsed)


def _feature(feature: Tensor, spec: Value, outer: Shape | None) -> Tensor:
    made = spec.created if type(spec) is Instance else None
    name, own = made.name.rpartition(".")[2] if made else "", None
    if made and name in ("FixedLenFeature", "FixedLenSequenceFeature"):
        own, feature.dtype = tensors.shape_from(made.value(0, "shape")), tensors.dtype_from(made.value(1, "dtype"))
        is_step = feature.producer is not None and "sequence" in feature.producer.name  # `outer` has that axis
        own = own.inserting(0, Dim.of(None)) if "Sequence" in name and not is_step else own
    elif made and name in ("VarLenFeature", "RaggedFeature", "SparseFeature"):
        own, feature.dtype = Shape.of(None), tensors.dtype_from(made.value(2 * (name == "SparseFeature"), "dtype"))
        if name == "SparseFeature":
            own = tensors.shape_from(made.value(3, "size")).loosened()
        elif made.argument(2, "partitions"):
            own = None
        feature.layout = "ragged" if name == "RaggedFeature" else "sparse"
        feature.marks |= {made}
        feature.trail = made.frame.trail(made.node, f"the feature is a {name}")
    if outer is not None and outer.rank is not None and own is not None:
        whole = Shape(outer.dims + own.dims, own.tail)
        feature.known_shape = whole.loosened() if feature.layout == "sparse" else whole
    return feature


def _serialized(call: Call, result: Tensor) -> Shape | None:
    source = call.value(0, "serialized")
    if "single" in call.name:
        result.marks |= {call}
        return Shape(())
    if type(source) is not Tensor:
        return tensors.shape_of(source)
    result.batched_by = source.batched_by
    # Records are scalars, so the axes that batching gave are all that there are.
    return Shape(source.shape.dims) if source.batched_by else source.known_shape


@models("tf.io.parse_example", "tf.io.parse_single_example")
def _parse_example(frame: Frame, call: Call, result: Tensor) -> Value:
    return features(frame, result, call.value(1, "features"), _serialized(call, result))


@models("tf.io.parse_sequence_example", "tf.io.parse_single_sequence_example")
def _parse_sequence_example(frame: Frame, call: Call, result: Tensor) -> Value:
    outer = _serialized(call, result)
    steps = outer.inserting(len(outer.dims), Dim.unknown(False)) if outer and outer.rank is not None else None
    context = features(frame, result, call.value(1, "context_features"), outer)
    sequences = features(frame, replace(result, marks=result.marks | {call}), call.value(2, "sequence_features"), steps)
    return frame.run.items("tuple", [context, sequences, *([] if "single" in call.name else [UNKNOWN])])


@models("tf.io.decode_csv")
def _decode_csv(frame: Frame, call: Call, result: Tensor) -> Value:
    if type(lines := call.value(0, "records")) is Tensor:
        result.known_shape, result.batched_by = lines.known_shape, lines.batched_by
    return frame.run.items("list", None, result)


def _sparse(frame: Frame, call: Call, result: Tensor, rank: int | None) -> None:
    result.layout = "sparse"
    if rank is not None:
        result.known_shape = Shape.of(*[None] * rank).loosened()
        tensors.note_sparse_rank(frame, call.node, result)


def _length(value: Value | None) -> int | None:
    return tensors.shape_of(value).dim(0).value if type(value) in (Items, Tensor) else tensors.shape_from(value).rank


@models("tf.SparseTensor")
def _sparse_tensor(frame: Frame, call: Call, result: Tensor) -> None:
    result.dtype = tensors.dtype_of(call.value(1, "values"))
    rank = _length(call.value(2, "dense_shape")) or tensors.shape_of(call.value(0, "indices")).dim(1).value
    _sparse(frame, call, result, rank)
    if constant(sizes := call.value(2, "dense_shape")):
        result.known_shape = tensors.shape_from(sizes)


@models("tf.sparse.reshape")
def _reshape(frame: Frame, call: Call, result: Tensor) -> None:
    _sparse(frame, call, result, _length(call.value(1, "shape")))


@models("tf.sparse.slice", "tf.sparse.transpose", "tf.sparse.reset_shape")
def _same_rank(frame: Frame, call: Call, result: Tensor) -> None:
    _sparse(frame, call, result, tensors.shape_of(call.first()).rank)


@models("tf.sparse.add")
def _add(frame: Frame, call: Call, result: Tensor) -> None:
    if [it.layout for it in tensors_in(*call.values)] == ["sparse"] * 2:
        _same_rank(frame, call, result)


@models("tf.sparse.split")
def _split(frame: Frame, call: Call, result: Tensor) -> Value:
    _sparse(frame, call, result, tensors.shape_of(call.value(0, "sp_input")).rank)
    return frame.run.items("list", None, result)


@models("tf.sparse.concat")
def _concat(frame: Frame, call: Call, result: Tensor) -> None:
    _sparse(frame, call, result, tensors.shape_of(call.value(1, "sp_inputs")).without(0).rank)


@models("tf.sparse.map_values")
def _map_values(frame: Frame, call: Call, result: Tensor) -> None:
    _sparse(frame, call, result, tensors.shape_of(call.value(1)).rank)


@models("tf.sparse.expand_dims")
def _expand_dims(frame: Frame, call: Call, result: Tensor) -> None:
    rank = tensors.shape_of(call.first()).rank
    _sparse(frame, call, result, None if rank is None else rank + 1)


@models("tf.sparse.reduce_sum", "tf.sparse.reduce_max")
def _reduce(frame: Frame, call: Call, result: Tensor) -> None:
    rank, axis = tensors.shape_of(call.first()).rank, constant(call.value(1, "axis"))
    if constant(call.value(3, "output_is_sparse")) and rank and axis is not None:
        keeps = call.value(2, "keepdims")
        removed = 0 if constant(keeps) else 1 if type(axis) is int else len(axis)
        _sparse(frame, call, result, rank - removed if is_none(keeps) or constant(keeps) is not None else None)


@models("tf.ragged.constant", "tf.strings.split")
def _ragged(frame: Frame, call: Call, result: Tensor) -> None:
    result.layout, rank = "ragged", tensors.shape_of(call.first()).rank
    if rank is not None and _is_regular(call.first()):
        result.known_shape = Shape.of(*[None] * (rank + (call.name == "tf.strings.split"))).loosened()


def _is_regular(value: Value) -> bool:
    """Whether the first item of a nested list shows the depth of all."""
    while type(value) is Items:
        if not value.items:
            return False
        value = value.items[0]
    return True


def to_sparse(frame: Frame, call: Call, ragged: Tensor) -> Tensor:
    result = tensors.derived(frame, ragged)
    _sparse(frame, call, result, ragged.rank)
    return result


def _picture(rank: int) -> Shape:
    """Only the number of channels may be known."""
    return Shape((*Shape.of(*[None] * (rank - 1)).dims, Dim.unknown())[:rank])


def decoded(frame: Frame, call: Call, result: Tensor) -> None:
    entry = tables.ops().scalar_only[call.name]
    result.dtype = given_dtype(call, entry.dtype_position, entry.dtype, "out_type", "output_type")
    result.marks |= {call}
    if entry.rank is not None:
        result.known_shape = _picture(entry.rank)
    elif call.name == "tf.io.decode_image":
        is_still = (
            constant(call.value(4, "expand_animations"), "unknown") if call.argument(4, "expand_animations") else True
        )
        result.known_shape = {True: Shape.rankless(), False: _picture(3)}.get(is_still)
    elif call.name == "tf.io.parse_tensor":
        result.known_shape = Shape.rankless()
    else:
        result.may_be_nest = True
