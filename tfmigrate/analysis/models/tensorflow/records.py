"""Decoded strings, parsed records and sparse tensors, whose ranks decide what may be done with them."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import ANY_KEY, UNKNOWN, Instance, Items, Table, Tensor, Value, constant, is_none
from tfmigrate.analysis.models.handlers import models
from tfmigrate.analysis.models.tensorflow.op_arguments import given_dtype
from tfmigrate.knowledge import tables


def _features(frame: Frame, result: Tensor, specs: Value | None, outer: Shape | None) -> Value:
    """The dict that parsing gives. `outer` holds the axes ahead of each feature's own."""
    if type(specs) is not Table:
        return replace(result, may_be_nest=True)
    parsed: dict[Hashable, Value] = {ANY_KEY: replace(result)} if not specs.store else {}
    for key, spec in specs.store.items():
        feature = parsed[key] = replace(result)
        made = spec.created if type(spec) is Instance else None
        name = made.name.rpartition(".")[2] if made else ""
        own = None
        if made and name == "FixedLenFeature":
            own, feature.dtype = tensors.shape_from(made.value(0, "shape")), tensors.dtype_from(made.value(1, "dtype"))
        elif made and name in ("VarLenFeature", "RaggedFeature"):
            own, feature.dtype = Shape.of(None), tensors.dtype_from(made.value(0, "dtype"))
            feature.layout = "sparse" if name == "VarLenFeature" else "ragged"
            feature.marks = result.marks | {made}
            feature.trail = made.frame.trail(made.node, f"the feature is a {name}")
        if outer is not None and outer.rank is not None and own is not None:
            feature.known_shape = Shape(outer.dims + own.dims, own.tail)
    return frame.run.table(parsed)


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
    return _features(frame, result, call.value(1, "features"), _serialized(call, result))


@models("tf.io.parse_sequence_example", "tf.io.parse_single_sequence_example")
def _parse_sequence_example(frame: Frame, call: Call, result: Tensor) -> Value:
    outer = _serialized(call, result)
    steps = outer.inserting(len(outer.dims), Dim.unknown(False)) if outer and outer.rank is not None else None
    context = _features(frame, result, call.value(1, "context_features"), outer)
    sequences = _features(
        frame, replace(result, marks=result.marks | {call}), call.value(2, "sequence_features"), steps
    )
    return frame.run.items("tuple", [context, sequences, *([] if "single" in call.name else [UNKNOWN])])


@models("tf.io.decode_csv")
def _decode_csv(frame: Frame, call: Call, result: Tensor) -> Value:
    if type(lines := call.value(0, "records")) is Tensor:
        result.known_shape, result.batched_by = lines.known_shape, lines.batched_by
    return frame.run.items("list", None, result)


def _sparse(frame: Frame, call: Call, result: Tensor, rank: int | None) -> None:
    result.layout = "sparse"
    if rank is not None:
        result.known_shape = Shape.of(*[None] * rank)
        result.trail = frame.trail(call.node, f"the sparse tensor has rank {rank} there", None)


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


@models("tf.sparse.from_dense", "tf.sparse.reorder", "tf.sparse.retain", "tf.sparse.slice", "tf.sparse.transpose")
def _same_rank(frame: Frame, call: Call, result: Tensor) -> None:
    _sparse(frame, call, result, tensors.shape_of(call.first()).rank)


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


@models("tf.sparse.to_dense")
def _to_dense(frame: Frame, call: Call, result: Tensor) -> None:
    if type(source := call.first()) is Tensor:
        result.dtype, result.known_shape, result.batched_by = source.dtype, source.known_shape, source.batched_by


@models("tf.RaggedTensor.from_sparse", "tf.ragged.constant", "tf.strings.split")
def _ragged(frame: Frame, call: Call, result: Tensor) -> None:
    result.layout, rank = "ragged", tensors.shape_of(call.first()).rank
    if rank is not None and _is_regular(call.first()):
        result.known_shape = Shape.of(*[None] * (rank + (call.name == "tf.strings.split")))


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


def decoded(frame: Frame, call: Call, result: Tensor) -> None:
    entry = tables.ops().scalar_only[call.name]
    result.dtype = given_dtype(call, entry.dtype_position, entry.dtype, "out_type", "output_type")
    result.marks |= {call}
    if entry.rank is not None:
        result.known_shape = Shape.of(*[None] * entry.rank)
    elif call.name == "tf.io.decode_image":
        is_still = (
            constant(call.value(4, "expand_animations"), "unknown") if call.argument(4, "expand_animations") else True
        )
        result.known_shape = {True: Shape.rankless(), False: Shape.of(None, None, None)}.get(is_still)
    elif call.name == "tf.io.parse_tensor":
        result.known_shape = Shape.rankless()
    else:
        result.may_be_nest = True
