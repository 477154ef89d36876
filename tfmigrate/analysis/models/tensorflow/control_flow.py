"""Ops that take functions: loops and branches, which trace them, and `py_function`, which does not."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call, GraphLoop, LoopVariable
from tfmigrate.analysis.domain.lattice import join_all, map_leaves
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.state import EAGER, Context, Frame, Mode
from tfmigrate.analysis.domain.values import UNKNOWN, Function, Items, Kind, Partial, Tensor, Value, is_none, leaves
from tfmigrate.analysis.interpreter import calls, iteration, loops, statements, tracing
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
    return (
        tensors.as_kind(merged, merged.kind)
        if type(merged) is Tensor and merged.kind is Kind.SYMBOLIC
        else _result(frame, call)
    )


@handles("tf.map_fn", "tf.vectorized_map", "tf.scan", "tf.foldl", "tf.foldr", "keras.backend.map_fn")
def _per_row(frame: Frame, call: Call) -> Value:
    context = _body_context(frame, call, converts=True)
    if call.name == "tf.vectorized_map" and not context.is_graph and not frame.run.runs_eagerly:
        context = Context(Mode.GRAPH, True, frame.trail(call.node, "it is traced by tf.vectorized_map"))

    def row(leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return UNKNOWN
        found = tensors.row_of(leaf)
        return (
            tracing.into_graph(frame, found, context.trail) if context.is_graph else tensors.as_kind(found, Kind.EAGER)
        )

    rows = map_leaves(frame.run, call.value(1, "elems") or UNKNOWN, row)
    given = [UNKNOWN, rows] if call.name in ("tf.scan", "tf.foldl", "tf.foldr") else [rows]
    calls.call_back(frame, call.node_of(0, "fn"), call.value(0, "fn"), given, context)
    return _result(frame, call)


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


@handles("tf.while_loop")
def _while_loop(frame: Frame, call: Call) -> Value:
    run, context = frame.run, _body_context(frame, call)
    initial = call.value(2, "loop_vars")
    items = initial.items if type(initial) is Items else None
    given = [
        (tensors.as_loop_variable(item) if context.is_graph else None) or _loosened(frame, item) for item in items or ()
    ]
    invariants = call.value(3, "shape_invariants")
    loop = GraphLoop(frame, frame.context, frame.statement, run.entry, call.node, [], run.clock + 1, call)
    run.clock += 1
    loop.first_call = run.facts.count
    if context.is_graph:
        if not is_none(invariants):
            given = [_relaxed(value, invariants, index) for index, value in enumerate(given)]
        context = replace(context, loop=loop)
    calls.call_back(frame, call.node_of(0, "cond"), call.value(0, "cond"), given, context, items is None)
    returned = calls.call_back(frame, call.node_of(1, "body"), call.value(1, "body"), given, context, items is None)
    if not context.is_graph or items is None:
        return _result(frame, call)
    after = returned.items if type(returned) is Items else (returned,)
    for index, (before, value) in enumerate(
        zip(given, after, strict=True) if after and len(after) == len(given) else ()
    ):
        if type(before) is Tensor and not before.may_be_nest:
            shape = value.shape if type(value) is Tensor else Shape.unknown()
            loop.variables.append(
                variable := LoopVariable(f"loop_vars[{index}]", before, shape, [(call.node, value)], index)
            )
            variable.has_invariant = not is_none(invariants)
            given[index] = loops.leave_loop(variable)
    loop.last_call = run.facts.count
    run.facts.add(loop)
    return run.items("list", given)


def _loosened(frame: Frame, value: Value) -> Value:
    """What still holds of a loop variable in any round."""
    return map_leaves(frame.run, value, lambda leaf: tensors.derived(frame, leaf) if type(leaf) is Tensor else UNKNOWN)


def _relaxed(value: Value, invariants: Value | None, index: int) -> Value:
    if type(value) is not Tensor:
        return value
    listed = invariants.items if type(invariants) is Items and invariants.items else ()
    return replace(
        value, known_shape=tensors.shape_from(listed[index]) if index < len(listed) else Shape.unknown(False)
    )


@handles("tf.autograph.experimental.set_loop_options")
def _set_loop_options(frame: Frame, call: Call) -> Value:
    loop = frame.context.loop
    if loop and loop.frame is frame:
        loop.options = call
        pairs = iteration.contents_of(frame, call.value(3, "shape_invariants") or frame.run.items("list", [])).items
        for variable in loop.variables:
            _apply_invariant(frame, variable, pairs)
    return UNKNOWN


def _apply_invariant(frame: Frame, variable: LoopVariable, pairs: Sequence[Value] | None) -> None:
    shape = Shape.unknown() if pairs is None else None
    for pair in pairs or ():
        if type(pair) is not Items or not pair.items or len(pair.items) != 2:
            shape = Shape.unknown()
        elif pair.items[0] is variable.before:
            shape = tensors.shape_from(pair.items[1])
    if shape:
        variable.before, variable.has_invariant = replace(variable.before, known_shape=shape), True
        statements.bind(frame, variable.name, variable.before)
