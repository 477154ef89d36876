"""Ops that take functions: loops and branches, which trace them, and `py_function`, which does not."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from tfmigrate.analysis.domain import nests, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import join_all, map_leaves
from tfmigrate.analysis.domain.shapes import SCALAR, Shape
from tfmigrate.analysis.domain.state import EAGER, Context, Frame, Mode
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Function,
    Instance,
    Items,
    Kind,
    Partial,
    Table,
    Tensor,
    Value,
    is_none,
    keras_tensor_in,
    leaves,
    tensors_in,
)
from tfmigrate.analysis.interpreter import calls, graph_loops, iteration, tracing
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.analysis.models.tensorflow import op_results, tracing_functions


def _body_context(frame: Frame, call: Call, converts: bool = False) -> Context:
    """TensorFlow calls the body itself, so AutoGraph converts it only if it was converted where it is defined."""
    context = frame.context
    if not context.is_graph:
        return context
    trail = frame.trail(call.node, f"it is a body of {call.name}", context.trail)
    return replace(context, autograph=converts and context.autograph, trail=trail, is_conditional=True)


def _result(frame: Frame, call: Call) -> Tensor:
    result = op_results.result_of(frame, call)
    result.may_be_nest = True
    return result


@handles("tf.cond", "tf.case", "tf.switch_case")
def _branches(frame: Frame, call: Call) -> Value:
    context = _body_context(frame, call)
    bodies = [leaf for value in call.values for leaf in leaves(value) if type(leaf) in (Function, Partial)]
    results = [calls.call_back(frame, call.node, body, [], context) for body in bodies]
    merged = join_all(frame.run, results)
    kind = tensors.derived(frame, None).kind
    # All branches have one structure, so one that is known speaks for the others.
    is_one_tensor = any(type(it) is Tensor and not it.may_be_nest for it in results)

    def chosen(leaf: Value) -> Value:
        if type(leaf) is Tensor and leaf.kind is kind:
            return replace(leaf)
        return op_results.result_of(frame, call) if is_one_tensor else _result(frame, call)

    return map_leaves(frame.run, merged if type(merged) in (Items, Table, Tensor) else UNKNOWN, chosen)


def _rows(frame: Frame, call: Call, context: Context) -> Value:
    def row(leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return Tensor(Kind.SYMBOLIC, may_be_nest=True) if context.is_graph else UNKNOWN
        found = tensors.row_of(leaf)
        return (
            tracing.into_graph(frame, found, context.trail) if context.is_graph else tensors.as_kind(found, Kind.EAGER)
        )

    return map_leaves(frame.run, call.value(1, "elems") or UNKNOWN, row)


def _stacked(frame: Frame, call: Call, row: Value) -> Value:
    """One `row` for each of the elements."""
    elements = next(iter(tensors_in(call.value(1, "elems") or UNKNOWN)), None)
    count = tensors.shape_of(elements).dim(0)

    def stack(leaf: Value) -> Value:
        result = _result(frame, call)
        if type(leaf) is Tensor and not leaf.may_be_nest and leaf.layout == "dense" and not leaf.shape.is_rankless:
            result.dtype, result.known_shape, result.may_be_nest = leaf.dtype, leaf.shape.inserting(0, count), False
        return result

    is_dense = elements is None or elements.layout == "dense"
    has_spec = any(type(it) is Instance for it in leaves(call.value(None, "fn_output_signature") or UNKNOWN))
    return map_leaves(frame.run, row if is_dense and not has_spec else UNKNOWN, stack)


@handles("tf.map_fn", "tf.vectorized_map", "keras.backend.map_fn")
def _per_row(frame: Frame, call: Call) -> Value:
    context = _body_context(frame, call, converts=True)
    if call.name == "tf.vectorized_map" and not context.is_graph and not frame.run.runs_eagerly:
        context = Context(Mode.GRAPH, True, frame.trail(call.node, "it is traced by tf.vectorized_map"))
    row = calls.call_back(frame, call.node_of(0, "fn"), call.value(0, "fn"), [_rows(frame, call, context)], context)
    return _stacked(frame, call, row)


@handles("tf.py_function", "tf.numpy_function", "tf.py_func")
def _eager_island(frame: Frame, call: Call) -> Value:
    if call.value(1, "inp") is None:
        return tracing_functions.eager_decorator(frame, call)
    kind = Kind.EAGER if call.name == "tf.py_function" else Kind.NUMPY
    inputs = iteration.contents_of(frame, call.value(1, "inp") or UNKNOWN).items
    given = [Tensor(kind, tensors.dtype_of(value)) for value in inputs or ()]
    calls.call_back(frame, call.node_of(0, "func"), call.value(0, "func"), given, EAGER, inputs is None)
    result, dtypes = op_results.result_of(frame, call), call.value(2, "Tout")
    result.known_shape = Shape.rankless()
    if type(dtypes) is Items and dtypes.items:
        return frame.run.items("list", [replace(result, dtype=tensors.dtype_from(dtype)) for dtype in dtypes.items])
    result.dtype = tensors.dtype_from(dtypes)
    result.may_be_nest = result.dtype is None
    return result


def _loop_context(frame: Frame, call: Call, converts: bool = False) -> Context:
    """Python's own loops would do for code that only runs eagerly."""
    is_decided = frame.run.root.is_test or frame.run.runs_eagerly or keras_tensor_in(*call.values)
    if frame.context.mode is not Mode.UNKNOWN or is_decided:
        return _body_context(frame, call, converts)
    trail = frame.trail(call.node, f"{call.name} is written to be traced")
    return Context(Mode.GRAPH, True, trail, is_certain=False, is_conditional=True)


def _loop(
    frame: Frame, call: Call, context: Context, name: str, start: Value, body: Callable[[Value, Context], Value]
) -> Value:
    """Run one round of a loop over the state, and return the last state."""
    if not context.is_graph:

        def in_any_round(leaf: Value) -> Value:
            return tensors.derived(frame, leaf) if type(leaf) is Tensor else UNKNOWN

        last = body(map_leaves(frame.run, start, in_any_round), context)
        is_known = type(start) is type(last) is Items and len(start.items or ()) == len(last.items or ())
        return map_leaves(frame.run, last if is_known else UNKNOWN, lambda _: _result(frame, call))
    loop = graph_loops.begin(frame, call.node, frame.context if frame.context.is_graph else context, call)
    state = graph_loops.carry(loop, name, start)
    if call.name == "tf.while_loop" and not is_none(invariants := call.value(3, "shape_invariants")):
        graph_loops.declare(loop, state, invariants or UNKNOWN)
    result = graph_loops.compare(loop, state, body(state.entered or UNKNOWN, replace(context, loop=loop)))
    graph_loops.end(loop)
    return tracing.out_of_graph(frame, result)


@handles("tf.while_loop", "keras.ops.while_loop")
def _while_loop(frame: Frame, call: Call) -> Value:
    start = call.value(2, "loop_vars") or UNKNOWN
    is_bare = type(start) in (Tensor, Table) and not getattr(start, "may_be_nest", False)

    def body(state: Value, context: Context) -> Value:
        items = (state,) if is_bare else state.items if type(state) is Items else None
        some = [UNKNOWN] * calls.required_parameters(call.value(1, "body"))
        given = items or [tensors.as_loop_variable(it) if context.is_graph else it for it in some]
        calls.call_back(frame, call.node_of(0, "cond"), call.value(0, "cond"), given, context, not items)
        returned = calls.call_back(frame, call.node_of(1, "body"), call.value(1, "body"), given, context, not items)
        is_listed = type(returned) is Items and not returned.record and len(returned.items or ()) == 1
        if items and len(items) == 1 and is_bare == is_listed:  # one variable may be returned with or without a list
            return nests.at(frame.run, returned, (0,)) if is_bare else frame.run.items("list", [returned])
        return returned

    return _loop(frame, call, _loop_context(frame, call), "loop_vars", start, body)


@handles("keras.ops.fori_loop")
def _counted_loop(frame: Frame, call: Call) -> Value:
    def body(state: Value, context: Context) -> Value:
        count = replace(tensors.derived(frame, None), dtype="int32", known_shape=SCALAR)
        return calls.call_back(frame, call.node_of(2, "body_fun"), call.value(2, "body_fun"), [count, state], context)

    return _loop(frame, call, _body_context(frame, call), "init_val", call.value(3, "init_val") or UNKNOWN, body)


@handles("tf.scan", "tf.foldl", "tf.foldr")
def _fold(frame: Frame, call: Call) -> Value:
    context, start = _loop_context(frame, call, converts=True), call.value(2, "initializer")

    def body(state: Value, inner: Context) -> Value:
        given = [state, _rows(frame, call, context)]
        return calls.call_back(frame, call.node_of(0, "fn"), call.value(0, "fn"), given, inner)

    start = start if start and not is_none(start) else _rows(frame, call, context)
    last = _loop(frame, call, context, "the accumulator", start, body)
    return _stacked(frame, call, last) if call.name == "tf.scan" else last


@handles("tf.autograph.experimental.set_loop_options")
def _set_loop_options(frame: Frame, call: Call) -> Value:
    loop = frame.context.loop
    if loop and loop.frame is frame:
        loop.options = call
        pairs = iteration.contents_of(frame, call.value(3, "shape_invariants") or frame.run.items("list", [])).items
        # AutoGraph finds an invariant by the identity of the value before the loop.
        declared: dict[Value, Value] = {}
        for pair in (UNKNOWN,) if pairs is None else pairs:
            if type(pair) is not Items or not pair.items or len(pair.items) != 2:
                declared = {state.start: UNKNOWN for state in loop.states}
                break
            declared |= {state.start: pair.items[1] for state in loop.states if state.entered is pair.items[0]}
        for state in loop.states:
            if state.start in declared:
                graph_loops.declare(loop, state, declared[state.start])
                graph_loops.enter(loop, state)
    return UNKNOWN
