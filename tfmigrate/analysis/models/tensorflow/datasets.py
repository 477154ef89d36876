"""tf.data: each dataset knows its element and the steps that led to it."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from tfmigrate.analysis.domain import nests, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import join_all, map_leaves
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape
from tfmigrate.analysis.domain.state import Context, Frame, Mode
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    FALSE,
    UNKNOWN,
    Dataset,
    Either,
    Function,
    Instance,
    Items,
    Kind,
    Method,
    Partial,
    Table,
    Tensor,
    Value,
    is_none,
    option,
)
from tfmigrate.analysis.interpreter import calls, iteration, tracing
from tfmigrate.analysis.models.handlers import handles

BATCHES = ("batch", "padded_batch", "ragged_batch")
_KEEP_ELEMENTS = (
    "shuffle cache prefetch repeat take skip shard with_options ignore_errors filter take_while snapshot unique"
).split()
_ONLY_DATASETS_HAVE = (*BATCHES, "prefetch", "interleave", "unbatch", "bucket_by_sequence_length")
_LATER_STEPS = ("batch", "padded_batch", "prefetch")
_FUNCTION_KEYWORDS = ("map_func", "predicate", "key_func", "element_length_func")
# What `apply` is given, as the method that does the same with the same arguments.
_TRANSFORMATIONS = {
    **{name: name for name in "bucket_by_sequence_length group_by_window scan take_while unbatch unique".split()},
    **dict.fromkeys("assert_cardinality ignore_errors prefetch_to_device shuffle_and_repeat snapshot".split(), "cache"),
    "dense_to_ragged_batch": "ragged_batch",
    "dense_to_sparse_batch": "sparse_batch",
    "map_and_batch": "map_and_batch",
    "parallel_interleave": "interleave",
}


def some_element() -> Tensor:
    return Tensor(Kind.SYMBOLIC, may_be_nest=True)


def each(frame: Frame, element: Value, change: Callable[[Tensor], Value]) -> Value:
    """Change each component of an element. A list is one tensor to tf.data; tuples and dicts are structure."""
    if type(element) is Either and all(type(it) in (Tensor, Table, Items) for it in element.options):
        return join_all(frame.run, [each(frame, it, change) for it in element.options])
    if type(element) is Table:
        return frame.run.table({key: each(frame, part, change) for key, part in element.store.items()})
    if type(element) is Items and element.kind == "tuple" and element.items is not None:
        return frame.run.like(element, [each(frame, part, change) for part in element.items])
    if type(element) is Tensor:
        shape = element.shape if element.kind is Kind.SYMBOLIC else element.shape.made_static()
        return change(replace(element, kind=Kind.SYMBOLIC, known_shape=shape, content=None, is_readable=False))
    if type(element) is Items and element.kind == "list":
        return change(Tensor(Kind.SYMBOLIC, tensors.dtype_of(element), tensors.shape_of(element).made_static()))
    if dtype := tensors.dtype_of(element):
        return change(Tensor(Kind.SYMBOLIC, dtype, SCALAR))
    return element if type(element) is Dataset else change(some_element())


def row(tensor: Tensor) -> Tensor:
    return replace(tensor, known_shape=tensor.shape.without(0), batched_by=None)


def batched(frame: Frame, call: Call, element: Value, size: Dim) -> Value:
    name = call.method or call.name.rpartition(".")[2]
    is_padded = name == "padded_batch" and not is_none(call.value(1, "padded_shapes"))

    def batch(tensor: Tensor) -> Tensor:
        shape = Shape.unknown() if is_padded or name == "sparse_batch" else tensor.shape
        is_ragged = name == "ragged_batch" and shape.static is False and not shape.is_rankless
        layout = "sparse" if name == "sparse_batch" else "ragged" if is_ragged else tensor.layout
        if name == "sparse_batch":
            shape = tensors.shape_from(call.value(1, "row_shape")).loosened()
        trail = frame.trail(call.node, f"{name}() adds an axis", tensor.trail)
        return replace(tensor, known_shape=shape.inserting(0, size), batched_by=call, trail=trail, layout=layout)

    return each(frame, element, batch)


def _batch_size(call: Call) -> Dim:
    position = {"padded_batch": 3, "map_and_batch": 3, "batch": 1, "ragged_batch": 1, "rebatch": 1}.get(call.method)
    drops = truth(call.value(position, "drop_remainder") or FALSE)
    size = tensors.dim_from(call.value(call.method == "map_and_batch", "batch_size") or UNKNOWN).size
    is_one_size = drops and call.method != "bucket_by_sequence_length"
    return Dim(size, True) if is_one_size else Dim.unknown(None if drops else drops)


@handles(*[f"tf.data.experimental.{name}" for name in _TRANSFORMATIONS])
def _transformation(frame: Frame, call: Call) -> Value:
    return Instance(None, None, "other", frame.run.store(), call)


def call_method_of_unknown(frame: Frame, call: Call) -> Value:
    """An unknown object is taken for a dataset when it is used as only datasets are."""
    is_telling: object = call.method in _ONLY_DATASETS_HAVE or call.argument(None, "num_parallel_calls", "buffer_size")
    is_telling = is_telling or (call.method == "apply" and _applied(call))
    if call.method == "map" and frame.function:
        steps = frame.module.index.calls(*_LATER_STEPS, within=frame.function.node)
        is_telling = is_telling or any(step.end > call.node.end for step in steps)
    if call.method in ("map", "filter", "flat_map"):
        function = option(first.callee if type(first := call.first()) is Partial else first, Function)
        is_telling = is_telling or (function and "tensorflow" in function.module.index.words(function.node))
    if is_telling and any("tensorflow" in word for word in frame.module.index.words()):
        return call_method(
            frame, call, Dataset(some_element(), is_likely=not call.argument(None, "num_parallel_calls"))
        )
    return UNKNOWN


def _applied(call: Call) -> Call | None:
    """The call of a method that `apply` amounts to."""
    made = getattr(call.first(), "created", None)
    name = made and _TRANSFORMATIONS.get(made.name.removeprefix("tf.data.experimental."))
    return replace(call, callee=Method(call.receiver, name), arguments=made.arguments) if made and name else None


def call_method(frame: Frame, call: Call, dataset: Dataset) -> Value:
    run, name, element = frame.run, call.method, dataset.element
    if name == "apply" and (applied := _applied(call)):
        return call_method(frame, applied, dataset)
    if name == "apply":
        result = calls.call_back(frame, call.node_of(0), call.first(), [dataset])
        return result if type(result) is Dataset else Dataset(some_element(), call, dataset, dataset.is_likely)
    if name == "reduce":
        return tracing.out_of_graph(frame, each(frame, _with_state(frame, call, dataset), any_size))
    if name in ("get_next", "get_single_element", "next"):
        return iteration.contents_of(frame, dataset).element
    if name == "as_numpy_iterator":
        return run.items("iterator", None, map_leaves(run, element, lambda leaf: tensors.as_kind(leaf, Kind.NUMPY)))
    changed = _next_element(frame, call, dataset)
    return UNKNOWN if changed is None else Dataset(changed, call, dataset, dataset.is_likely)


def _next_element(frame: Frame, call: Call, dataset: Dataset) -> Value | None:
    """None for a method that gives no dataset."""
    run, name, element = frame.run, call.method, dataset.element
    if name in ("filter", "take_while", "group_by_window", "bucket_by_sequence_length"):
        _trace(frame, call, dataset)
    elif name in ("map", "map_and_batch"):
        result = _trace(frame, call, dataset)
        is_list = type(result) is Items and result.items is not None and not result.record
        element = each(frame, run.items("tuple", result.items) if is_list else result, _unmarked)  # type: ignore[attr-defined]
    if name in (*BATCHES, "sparse_batch", "map_and_batch", "bucket_by_sequence_length"):
        return batched(frame, call, element, _batch_size(call))
    if name in ("flat_map", "interleave"):
        return _element_of(_trace(frame, call, dataset))
    if name == "group_by_window":
        given = [Tensor(Kind.SYMBOLIC, "int64", SCALAR), Dataset(element, call, dataset, dataset.is_likely)]
        return _element_of(_call_back(frame, call, dataset, 1, ("reduce_func",), given))
    if name == "window":
        return each(frame, element, lambda tensor: Dataset(tensor, call, dataset, dataset.is_likely))
    if name in ("unbatch", "rebatch"):
        return (
            each(frame, element, row)
            if name == "unbatch"
            else batched(frame, call, each(frame, element, row), _batch_size(call))
        )
    if name == "enumerate":
        return run.items("tuple", [Tensor(Kind.SYMBOLIC, "int64", SCALAR), element])
    if name == "scan":
        return each(frame, nests.at(run, _with_state(frame, call, dataset), (1,)), any_size)
    if name == "concatenate":
        return each(frame, element, any_size)
    return element if name in (*_KEEP_ELEMENTS, "map") else None


def _element_of(dataset: Value) -> Value:
    found = option(dataset, Dataset)
    return found.element if found else some_element()


def _unmarked(tensor: Tensor) -> Tensor:
    return replace(tensor, stands_for=None, is_likely=False)


def any_size(tensor: Tensor) -> Tensor:
    """tf.data keeps only the sizes on which several sources, or several rounds, agree."""
    dims = tuple(Dim.unknown() for _ in tensor.shape.dims)
    return replace(tensor, known_shape=Shape(dims, tensor.shape.tail and Shape.unknown().tail))


def _with_state(frame: Frame, call: Call, dataset: Dataset) -> Value:
    state = each(frame, call.value(0, "initial_state") or UNKNOWN, any_size)
    return _call_back(frame, call, dataset, 1, ("reduce_func", "scan_func"), [state, dataset.element])


def _trace(frame: Frame, call: Call, dataset: Dataset) -> Value:
    element = each(frame, dataset.element, lambda tensor: tensor)
    given = list(element.items) if type(element) is Items and element.items and not element.record else [element]
    is_open = type(element) is Tensor and element.may_be_nest
    if is_open:  # it may be a tuple, which would be spread over the parameters
        count = calls.required_parameters(call.value(0, *_FUNCTION_KEYWORDS))
        given = [element] if count == 1 else [_own_shape(element) for _ in range(count)]  # type: ignore[arg-type]
    return _call_back(frame, call, dataset, 0, _FUNCTION_KEYWORDS, given, is_open)


def _own_shape(part: Tensor) -> Tensor:
    """The parts of a batch share their first axis, and nothing else."""
    return replace(part, known_shape=Shape(part.shape.dims, Shape.unknown().tail))


def _call_back(
    frame: Frame,
    call: Call,
    dataset: Dataset,
    position: int,
    keywords: tuple[str, ...],
    given: list[Value],
    is_open: bool = False,
) -> Value:
    trail = frame.trail(call.node, f"it is traced by Dataset.{call.method}")
    context = Context(Mode.GRAPH, True, trail, is_certain=not dataset.is_likely, mapped_by=call)
    node = call.node_of(position, *keywords)
    return calls.call_back(frame, node, call.value(position, *keywords), given, context, is_open)
