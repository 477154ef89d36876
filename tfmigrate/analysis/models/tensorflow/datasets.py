"""tf.data: each dataset knows its element and the steps that led to it."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from tfmigrate.analysis.domain import strings, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import map_leaves
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape
from tfmigrate.analysis.domain.state import EAGER, Context, Frame, Mode
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    FALSE,
    UNKNOWN,
    Dataset,
    Instance,
    Items,
    Kind,
    Table,
    Tensor,
    Value,
    is_none,
)
from tfmigrate.analysis.interpreter import calls, tracing
from tfmigrate.analysis.models.handlers import handles

BATCHES = ("batch", "padded_batch", "ragged_batch")
KEEP_ELEMENTS = (
    "shuffle",
    "cache",
    "prefetch",
    "repeat",
    "take",
    "skip",
    "shard",
    "with_options",
    "ignore_errors",
    "filter",
    "take_while",
)
_ONLY_DATASETS_HAVE = ("padded_batch", "ragged_batch", "prefetch", "interleave", "unbatch", "batch")
_LATER_STEPS = ("batch", "padded_batch", "prefetch")
_FUNCTION_KEYWORDS = ("map_func", "predicate")


def some_element() -> Tensor:
    return Tensor(Kind.SYMBOLIC, may_be_nest=True)


def _source(frame: Frame, call: Call, element: Value) -> Dataset:
    trail = frame.trail(call.node, "the dataset begins there")
    return Dataset(
        _each(frame, element, lambda leaf: replace(leaf, trail=trail, batched_by=None, stands_for=None)), call
    )


def _each(frame: Frame, element: Value, change: Callable[[Tensor], Tensor]) -> Value:
    """Change each component of an element. A list is one tensor to tf.data; tuples and dicts are structure."""
    if type(element) is Table:
        return frame.run.table({key: _each(frame, part, change) for key, part in element.store.items()})
    if type(element) is Items and element.kind == "tuple" and element.items is not None:
        return frame.run.items("tuple", [_each(frame, part, change) for part in element.items])
    if type(element) is Tensor:
        shape = element.shape if element.kind is Kind.SYMBOLIC else element.shape.made_static()
        return change(replace(element, kind=Kind.SYMBOLIC, known_shape=shape, content=None, is_readable=False))
    if type(element) is Items and element.kind == "list":
        return change(Tensor(Kind.SYMBOLIC, tensors.dtype_of(element), tensors.shape_of(element).made_static()))
    if dtype := tensors.dtype_of(element):
        return change(Tensor(Kind.SYMBOLIC, dtype, SCALAR))
    return change(some_element())


def _row(tensor: Tensor) -> Tensor:
    return replace(tensor, known_shape=tensor.shape.without(0), batched_by=None)


@handles("tf.data.Dataset.from_tensor_slices")
def _from_tensor_slices(frame: Frame, call: Call) -> Value:
    return _source(frame, call, _each(frame, call.first(), _row))


@handles("tf.data.Dataset.from_tensors")
def _from_tensors(frame: Frame, call: Call) -> Value:
    return _source(frame, call, call.first())


@handles("tf.data.Dataset.range", "tf.data.Dataset.counter")
def _range(frame: Frame, call: Call) -> Value:
    dtype = call.value(None, "output_type", "dtype")
    return _source(frame, call, Tensor(Kind.SYMBOLIC, tensors.dtype_from(dtype) if dtype else "int64", SCALAR))


@handles(
    "tf.data.TFRecordDataset",
    "tf.data.TextLineDataset",
    "tf.data.FixedLengthRecordDataset",
    "tf.data.Dataset.list_files",
)
def _strings(frame: Frame, call: Call) -> Value:
    return _source(frame, call, Tensor(Kind.SYMBOLIC, "string", SCALAR))


@handles("tf.data.Dataset.from_generator")
def _from_generator(frame: Frame, call: Call) -> Value:
    node = call.node_of(0, "generator")
    calls.call_back(frame, node, call.value(0, "generator"), [], EAGER, is_open=True)
    return _source(frame, call, tracing.from_specs(frame, call.value(4, "output_signature") or UNKNOWN, None))


@handles("tf.data.Dataset.zip")
def _zip(frame: Frame, call: Call) -> Value:
    parts = call.first() if len(call.arguments) == 1 else frame.run.items("tuple", call.positional)
    return Dataset(
        map_leaves(frame.run, parts, lambda part: part.element if type(part) is Dataset else some_element()), call
    )


@handles(
    "tf.data.Dataset.load",
    "tf.data.Dataset.sample_from_datasets",
    "tf.data.Dataset.choose_from_datasets",
    "tf.data.experimental.make_csv_dataset",
    "tf.data.experimental.CsvDataset",
    "keras.utils.image_dataset_from_directory",
    "keras.utils.text_dataset_from_directory",
    "keras.utils.audio_dataset_from_directory",
    "keras.utils.timeseries_dataset_from_array",
    "keras.preprocessing.image_dataset_from_directory",
)
def _some_dataset(frame: Frame, call: Call) -> Value:
    return UNKNOWN if call.argument(None, "subset") else Dataset(some_element(), call)


@handles("tfds.load")
def _catalogue_dataset(frame: Frame, call: Call) -> Value:
    run, split, dataset = frame.run, call.value(None, "split"), Dataset(some_element(), call)
    loaded: Value = UNKNOWN
    if is_none(split):
        loaded = run.table({ANY_KEY: dataset})
    elif type(split) is Items:
        loaded = run.items("list", None, dataset)
    elif split and strings.is_text(split):
        loaded = dataset
    has_info = truth(call.value(None, "with_info") or FALSE)
    return (
        UNKNOWN
        if has_info is None or call.argument(None, "batch_size")
        else run.items("tuple", [loaded, UNKNOWN])
        if has_info
        else loaded
    )


def call_method_of_unknown(frame: Frame, call: Call) -> Value:
    """An unknown object is taken for a dataset when it is used as only datasets are."""
    is_telling: object = call.method in _ONLY_DATASETS_HAVE or call.argument(None, "num_parallel_calls", "buffer_size")
    if call.method == "map" and frame.function:
        steps = frame.module.index.calls(*_LATER_STEPS, within=frame.function.node)
        is_telling = is_telling or any(step.end > call.node.end for step in steps)
    if is_telling and any("tensorflow" in word for word in frame.module.index.words()):
        return call_method(
            frame, call, Dataset(some_element(), is_likely=not call.argument(None, "num_parallel_calls"))
        )
    return UNKNOWN


def call_method(frame: Frame, call: Call, dataset: Dataset) -> Value:
    name, element = call.method, dataset.element
    if name in ("map", "flat_map", "interleave", "filter", "take_while"):
        result = _trace(frame, call, dataset)
        if name == "map":
            is_tuple = type(result) is Items and result.items is not None
            element = _each(frame, frame.run.items("tuple", result.items) if is_tuple else result, _unmarked)  # type: ignore[attr-defined]
        elif name in ("flat_map", "interleave"):
            element = result.element if type(result) is Dataset else some_element()
    elif name in BATCHES:
        element = _each(frame, element, lambda tensor: _batched(frame, call, tensor))
    elif name == "unbatch":
        element = _each(frame, element, _row)
    elif name == "enumerate":
        element = frame.run.items("tuple", [Tensor(Kind.SYMBOLIC, "int64", SCALAR), element])
    elif name == "apply":
        result = calls.call_back(frame, call.node_of(0), call.first(), [dataset])
        return result if type(result) is Dataset else Dataset(some_element(), call, dataset, dataset.is_likely)
    elif name in ("reduce", "scan"):
        function, node = (
            call.value(1, "reduce_func", "scan_func"),
            call.node_of(1, "reduce_func", "scan_func"),
        )
        calls.call_back(frame, node, function, [some_element(), element], _context(frame, call, dataset))
        return UNKNOWN if name == "reduce" else Dataset(some_element(), call, dataset, dataset.is_likely)
    elif name in ("group_by_window", "bucket_by_sequence_length"):
        _trace(frame, call, dataset, "key_func", "element_length_func")
        element = some_element()
    elif name == "as_numpy_iterator":
        return frame.run.items(
            "iterator", None, map_leaves(frame.run, element, lambda leaf: tensors.as_kind(leaf, Kind.NUMPY))
        )
    elif name in ("window", "rebatch", "sparse_batch", "concatenate", "snapshot"):
        element = UNKNOWN
    elif name not in KEEP_ELEMENTS:
        return UNKNOWN
    return Dataset(element, call, dataset, dataset.is_likely)


def _unmarked(tensor: Tensor) -> Tensor:
    return replace(tensor, stands_for=None, is_likely=False)


def _batched(frame: Frame, call: Call, tensor: Tensor) -> Tensor:
    drops = truth(call.value({"padded_batch": 3}.get(call.method, 1), "drop_remainder") or FALSE)
    size = tensors.dim_from(call.value(0, "batch_size") or UNKNOWN).size if drops else Dim.unknown().size
    is_padded = call.method == "padded_batch" and not is_none(call.value(1, "padded_shapes"))
    shape = (Shape.unknown() if is_padded else tensor.shape).inserting(0, Dim(size, drops))
    trail = frame.trail(call.node, f"{call.method}() adds an axis", tensor.trail)
    return replace(tensor, known_shape=shape, batched_by=call, trail=trail)


def _context(frame: Frame, call: Call, dataset: Dataset) -> Context:
    trail = frame.trail(call.node, f"it is traced by Dataset.{call.method}")
    return Context(Mode.GRAPH, True, trail, is_certain=not dataset.is_likely, mapped_by=call)


def _trace(frame: Frame, call: Call, dataset: Dataset, *keywords: str) -> Value:
    keywords = keywords or _FUNCTION_KEYWORDS
    element = _each(frame, dataset.element, lambda tensor: tensor) if type(dataset.element) is not Instance else UNKNOWN
    given = list(element.items) if type(element) is Items and element.items else [element]
    is_open = type(element) is Tensor and element.may_be_nest
    if is_open:  # it may be a tuple, which would be spread over the parameters
        given *= calls.required_parameters(call.value(0, *keywords))
    if dataset.element is UNKNOWN and dataset.step and dataset.step.method == "window":
        given, is_open = [], True
    node = call.node_of(0, *keywords)
    return calls.call_back(frame, node, call.value(0, *keywords), given, _context(frame, call, dataset), is_open)
