"""What becomes of values that enter and leave a graph."""

from __future__ import annotations

from msgspec.structs import replace

from tfmigrate.analysis.domain import keras_state, tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.lattice import map_leaves
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.state import EAGER, Context, Frame, Mode
from tfmigrate.analysis.domain.values import UNKNOWN, Instance, Kind, Tensor, Traced, Tracing, Trail, Value, is_none
from tfmigrate.analysis.interpreter import calls
from tfmigrate.syntax import nodes

SPECS = {"tf.TensorSpec": "dense", "tf.SparseTensorSpec": "sparse", "tf.RaggedTensorSpec": "ragged"}


def from_specs(frame: Frame, specs: Value, trail: Trail | None) -> Value:
    """The symbolic tensors that a nest of TensorSpecs describes."""

    def described(spec: Value) -> Value:
        if type(spec) is not Instance or not spec.created or spec.created.name not in SPECS:
            return Tensor(Kind.SYMBOLIC, trail=trail, may_be_nest=True)
        shape, dtype = spec.created.value(0, "shape"), spec.created.value(1, "dtype")
        return Tensor(
            Kind.SYMBOLIC,
            "float32" if dtype is None else tensors.dtype_from(dtype),
            Shape.rankless() if is_none(shape) else tensors.shape_from(shape),
            trail,
            layout=SPECS[spec.created.name],  # type: ignore[arg-type]
        )

    return map_leaves(frame.run, specs, described)


def into_graph(frame: Frame, value: Value, trail: Trail | None) -> Value:
    """An argument as the traced function sees it."""

    def placeholder(leaf: Value) -> Value:
        if type(leaf) is Instance and leaf.created and leaf.created.name in SPECS:
            return from_specs(frame, leaf, trail)
        if type(leaf) is not Tensor or leaf.kind in (Kind.SYMBOLIC, Kind.VARIABLE):
            return leaf
        is_keras = leaf.kind in (Kind.KERAS, Kind.KERAS2)
        shape = leaf.known_shape if is_keras or keras_state.is_of_unknown_origin(leaf) else leaf.shape.made_static()
        dtype = None if leaf.dtype == tensors.SOME_FLOAT else leaf.dtype
        return Tensor(Kind.SYMBOLIC, dtype, shape, trail, may_be_nest=leaf.may_be_nest, layout=leaf.layout)

    return map_leaves(frame.run, value, placeholder)


def out_of_graph(frame: Frame, value: Value) -> Value:
    if frame.context.is_graph:
        return value

    def computed(leaf: Value) -> Value:
        if type(leaf) is Tensor:
            return Tensor(Kind.EAGER, leaf.dtype, leaf.known_shape, may_be_nest=leaf.may_be_nest, layout=leaf.layout)
        return UNKNOWN

    return map_leaves(frame.run, value, computed)


def context_of(frame: Frame, tracing: Tracing, outer: Context) -> Context:
    if tracing.is_eager:
        return EAGER
    if not tracing.is_graph:
        return (
            replace(outer, autograph=False, tracing=tracing, trail=replace(tracing.trail, previous=outer.trail))
            if outer.is_graph
            else outer
        )
    if frame.run.runs_eagerly and not outer.is_graph:
        return outer
    return Context(
        Mode.GRAPH,
        tracing.autograph,
        tracing.trail,
        xla=tracing.xla or outer.xla,
        tracing=tracing,
        mapped_by=outer.mapped_by,
    )


def call_traced(frame: Frame, call: Call, traced: Traced) -> Value:
    tracing, outer = traced.tracing, frame.context
    if traced.callee is None:
        return Traced(tracing, call.first())
    context = context_of(frame, tracing, outer)
    arguments = call.arguments
    if tracing.is_eager:
        arguments = [Argument(it.keyword, tensors.as_kind(it.value, Kind.EAGER)) for it in arguments]
    elif context is not outer and tracing.is_graph:
        arguments = [Argument(it.keyword, into_graph(frame, it.value, tracing.trail), it.node) for it in arguments]
        if tracing.signature is not None:
            declared = list(tracing.signature) or [Tensor(Kind.SYMBOLIC, may_be_nest=True) for _ in arguments]
            arguments = [Argument(None, value) for value in declared]
    frame.context = context.within(outer)
    result = calls.invoke(frame, nodes.Node(call.node.start, call.node.end), traced.callee, arguments, call.is_open)
    frame.context = outer
    if tracing.is_eager:
        return UNKNOWN
    return result if context is outer else out_of_graph(frame, result)
