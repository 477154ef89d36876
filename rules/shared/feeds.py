"""What is known of the data that a model or a loss is given."""

from __future__ import annotations

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    Dataset,
    Instance,
    Kind,
    Tensor,
    Unknown,
    Value,
    integer,
    is_none,
    option,
    tensors_in,
)
from tfmigrate.lint import queries

from . import keras_models


def is_sequence(data: Value) -> bool:
    return queries.is_keras3(data, "other") and queries.library_of(data).endswith(
        (".Sequence", ".PyDataset", "Iterator", "TimeseriesGenerator")
    )


def has_arrays(run: Call) -> bool:
    """Only arrays come with targets of their own, and need a batch size."""
    data = run.first()
    if type(data) is Dataset or is_sequence(data) or getattr(data, "kind", "") == "iterator":
        return False
    is_told = not is_none(run.value(1, "y")) or (not is_none(run.value(2, "batch_size")) and type(data) is not Unknown)
    return is_told or any(it.kind is Kind.NUMPY for it in tensors_in(data))


def count_of_batches(run: Call) -> float | None:
    """How many batches the arrays of `fit` or `evaluate` fill, if that is known."""
    sizes = {it.shape.dim(0).value for it in tensors_in(run.first(), run.value(1, "y") or UNKNOWN)} - {None}
    size = integer(run.value(2, "batch_size") or Const(32))
    return (sizes.pop() or 0) / size if has_arrays(run) and size and len(sizes) == 1 else None


def _model_behind(tensor: Tensor) -> Instance | None:
    makers = [] if tensor.producer else keras_state.makers_of(tensor)
    return option(makers[0].callee, Instance) if len(makers) == 1 else None


def rank_of(value: Value | None) -> int | None:
    if type(value) is not Tensor:
        return None
    model = _model_behind(value)
    is_flat = model and model.role == "model" and keras_models.width_of(model)
    return value.rank if value.rank is not None else 2 if is_flat else None


def width_of(tensor: Tensor) -> int | None:
    model = _model_behind(tensor)
    return tensor.shape.dim(-1).value or (keras_models.width_of(model) if model else None)


def as_predicted(facts: Facts, value: Value | None) -> Value | None:
    """The result of `predict` as an array, where the model shows its shape."""
    model = next((it.receiver for it in facts.method_calls("predict") if it.result is value is not UNKNOWN), None)
    width = keras_models.width_of(model) if type(model) is Instance else None
    return Tensor(Kind.NUMPY, known_shape=Shape((Dim.unknown(True), Dim.of(width)))) if width else value
