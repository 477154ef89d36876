"""Where datasets begin, and what their elements are there."""

from __future__ import annotations

from msgspec.structs import replace

from tfmigrate.analysis.domain import nests, strings, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import element_of, map_leaves
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape
from tfmigrate.analysis.domain.state import EAGER, Frame
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Dataset,
    Items,
    Kind,
    Python,
    StaticShape,
    Tensor,
    Value,
    constant,
    is_none,
    option,
)
from tfmigrate.analysis.interpreter import calls, iteration, tracing
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.analysis.models.tensorflow import records
from tfmigrate.analysis.models.tensorflow.datasets import any_size, batched, each, row, some_element

# Keras's readers, with the position of `batch_size`. They batch unless it is None.
_KERAS_READERS = {
    "image_dataset_from_directory": 5,
    "text_dataset_from_directory": 4,
    "audio_dataset_from_directory": 4,
    "timeseries_dataset_from_array": 5,
}


def _source(frame: Frame, call: Call, element: Value, is_batched: bool | None = False) -> Dataset:
    trail = frame.trail(call.node, "the dataset begins there")
    element = each(frame, element, lambda leaf: replace(leaf, trail=trail, batched_by=None, stands_for=None))
    return Dataset(batched(frame, call, element, Dim.unknown()) if is_batched else element, call)


@handles("tf.data.Dataset.from_tensor_slices")
def _from_tensor_slices(frame: Frame, call: Call) -> Value:
    listed = call.first()
    if type(listed) is Items and type(inner := element_of(frame.run, listed.contents)) is Dataset:
        return Dataset(inner, call)
    return _source(frame, call, each(frame, listed, row))


@handles("tf.data.Dataset.from_tensors")
def _from_tensors(frame: Frame, call: Call) -> Value:
    return _source(frame, call, call.first())


@handles("tf.data.experimental.from_list")
def _from_list(frame: Frame, call: Call) -> Value:
    return _source(frame, call, element_of(frame.run, iteration.contents_of(frame, call.first())))


@handles("tf.data.Dataset.range", "tf.data.Dataset.counter", "tf.data.Dataset.random", "tf.data.experimental.Counter")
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
    calls.call_back(frame, call.node_of(0, "generator"), call.value(0, "generator"), [], EAGER, is_open=True)
    dtypes, shapes = call.value(1, "output_types"), call.value(2, "output_shapes") or NONE

    def component(path: nests.Path, dtype: Value) -> Value:
        name, sizes = tensors.dtype_from(dtype), shapes if is_none(shapes) else nests.at(frame.run, shapes, path)
        shape = tensors.shape_from(sizes) if type(sizes) in (Items, StaticShape) else None
        return Tensor(Kind.SYMBOLIC, name, Shape.rankless() if is_none(sizes) else shape) if name else some_element()

    if dtypes and not is_none(dtypes):
        return _source(frame, call, nests.map_paths(frame.run, dtypes, component))
    return _source(frame, call, tracing.from_specs(frame, call.value(4, "output_signature") or UNKNOWN, None))


@handles("tf.data.Dataset.load", "tf.data.experimental.load")
def _saved(frame: Frame, call: Call) -> Value:
    return _source(frame, call, tracing.from_specs(frame, call.value(1, "element_spec") or UNKNOWN, None))


@handles("tf.data.Dataset.zip")
def _zip(frame: Frame, call: Call) -> Value:
    parts = call.first() if len(call.arguments) == 1 else frame.run.items("tuple", call.positional)
    return Dataset(
        map_leaves(frame.run, parts, lambda part: part.element if type(part) is Dataset else some_element()), call
    )


@handles(
    *[f"tf.data.{home}.{verb}_from_datasets" for home in ("Dataset", "experimental") for verb in ("sample", "choose")]
)
def _mixture(frame: Frame, call: Call) -> Value:
    first = option(element_of(frame.run, iteration.contents_of(frame, call.first())), Dataset)
    return Dataset(each(frame, first.element, any_size) if first else some_element(), call)


@handles("tf.data.experimental.CsvDataset", "tf.data.experimental.SqlDataset")
def _table_rows(frame: Frame, call: Call) -> Value:
    columns = iteration.contents_of(
        frame, call.value(1 if "Csv" in call.name else 3, "record_defaults", "output_types") or UNKNOWN
    )
    cells = [Tensor(Kind.SYMBOLIC, tensors.dtype_from(it), SCALAR) for it in columns.items or ()]
    return _source(frame, call, frame.run.items("tuple", cells) if cells else some_element())


@handles("tf.data.experimental.make_csv_dataset", "tf.data.experimental.make_batched_features_dataset")
def _batched_records(frame: Frame, call: Call) -> Value:
    cell = Tensor(Kind.SYMBOLIC, None, SCALAR)
    if call.name.endswith("csv_dataset"):
        features, label = frame.run.table({ANY_KEY: cell}), call.value(4, "label_name")
    else:
        features = records.features(frame, Tensor(Kind.SYMBOLIC), call.value(2, "features"), SCALAR)  # type: ignore[assignment]
        label, cell = call.value(4, "label_key"), some_element()
    element = features if is_none(label) else frame.run.items("tuple", [features, cell])
    return _source(frame, call, some_element() if call.is_open else element, is_batched=True)


@handles(*[f"keras.{home}.{name}" for home in ("utils", "preprocessing") for name in _KERAS_READERS])
def _read_by_keras(frame: Frame, call: Call) -> Value:
    size = call.value(_KERAS_READERS[call.name.rpartition(".")[2]], "batch_size") or (UNKNOWN if call.is_open else TRUE)
    dataset = _source(frame, call, some_element(), is_batched=_is_number(size))
    subset = constant(call.value(None, "subset") or NONE, "unknown")
    return frame.run.items("list", [dataset] * 2) if subset == "both" else UNKNOWN if subset == "unknown" else dataset


def _is_number(size: Value) -> bool:
    return type(size) is Python or truth(size) is True


@handles("tfds.load")
def _catalogue_dataset(frame: Frame, call: Call) -> Value:
    run, split, size = frame.run, call.value(None, "split"), call.value(None, "batch_size") or NONE
    dataset = _source(frame, call, some_element(), is_batched=_is_number(size))
    loaded: Value = UNKNOWN
    if is_none(split):
        loaded = run.table({ANY_KEY: dataset})
    elif type(split) is Items:
        loaded = run.items("list", None, dataset)
    elif split and strings.is_text(split):
        loaded = dataset
    has_info = truth(call.value(None, "with_info") or FALSE)
    if has_info is None or constant(size, -1) == -1:  # -1 gives tensors
        return UNKNOWN
    return run.items("tuple", [loaded, UNKNOWN]) if has_info else loaded
