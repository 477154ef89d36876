"""What the analysis remembers about Keras objects."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, UNKNOWN, Instance, Kind, Tensor, Value, marks_of, tensors_in

# What a model remembers, under keys that no attribute can have.
INPUTS, OUTPUTS, LAYERS, OPTIMIZER, FUNCTION = "(inputs)", "(outputs)", "(layers)", "(optimizer)", "(function)"
# A layer remembers the Sequential model that it is in, and whether it opens one that has no input yet.
SEQUENCE, OPENS_SEQUENCE = "(sequence)", "(opens sequence)"
OWNER = "(owner)"
"""The other kind of model that a layer was taken from."""
RATE = "(rate)"
"""What the function of a LearningRateScheduler returns."""
RESULT = "(result)"
"""What the project's own layer or model last returned from `call`."""
LOSS_TARGETS, METRIC_TARGETS, PREDICTIONS = ("targets of a loss",), ("targets of a metric",), ("predictions",)
"""The marks of what Keras passes a loss or metric."""
WEIGHT_HOOKS = ("regularizer", "constraint")
"""How the arguments end whose functions run in each training step."""
RECURRENT = ("LSTM", "GRU", "RNN", "LSTM1D", "LSTM2D", "LSTM3D")
"""How the names of the recurrent layers end."""
_END_MASKS = ("Conv", "Pool", "Flatten", "Reshape")


class Masked(Struct, frozen=True):
    """The mark of a tensor that carries a mask."""

    made: Call


class Made(Struct, frozen=True):
    """The mark of a tensor that comes from this call of a layer, with at most plain ops since."""

    call: Call


class Weight(Struct, frozen=True):
    """The mark of a variable that Keras made for this object. In Keras 3 it is no `tf.Variable`."""

    owner: Instance


class FixedMode(Struct, frozen=True):
    """The mark of a tensor that comes from a layer which was called with a constant `training`."""

    call: Call


def is_keras2(instance: Instance) -> bool:
    return bool(instance.library and instance.library.is_keras2)


def owners_of(value: Value) -> list[Instance]:
    """The Keras objects whose variables the value may be or hold."""
    variables = [it for it in tensors_in(value) if it.kind is Kind.VARIABLE]
    return [mark.owner for it in variables for mark in it.marks if type(mark) is Weight]


def makers_of(*values: Value) -> list[Call]:
    """The layer calls that the values last came from."""
    found = {mark.call for value in values for mark in marks_of(value) if type(mark) is Made}
    return sorted(found, key=lambda call: (call.module.path, call.node.start))


def made_from(result: Value, arguments: Sequence[Value]) -> Value:
    """The result of a call that is not read comes from the same layers as its arguments do."""
    if type(result) is not Tensor or not (makers := makers_of(*arguments)):
        return result
    kept = [mark for mark in result.marks if type(mark) is not Made]
    return replace(result, marks=frozenset([*kept, *map(Made, makers)]))


def is_of_unknown_origin(value: Value) -> bool:
    """Whether an eager tensor was computed from something, such as a parameter, that may be anything."""
    return type(value) is Tensor and value.kind is Kind.EAGER and any(type(mark) is not Made for mark in value.marks)


def mask_after(layer: Instance, source: Call | None) -> Call | None:
    """Where the layer that masks this layer's output was made, given that of its input."""
    made = layer.created
    if layer.cls and made:
        if any("compute_mask" in it.scope.store for it in layer.cls.lineage):
            return source or made
        return mask_of(layer.store.get(RESULT, UNKNOWN)) or (source if "supports_masking" in layer.store else None)
    if made is None or not made.name.startswith("keras.layers."):
        return source
    if made.name.endswith(RECURRENT) and truth(made.value(None, "return_sequences") or FALSE) is False:
        return None
    if made.name.endswith(".Masking") or truth(made.value(None, "mask_zero") or FALSE) is True:
        return made
    return None if any(word in made.name for word in _END_MASKS) else source


def unmasked(marks: frozenset[Hashable]) -> frozenset[Hashable]:
    """The result of an op or operator has no mask, on either version."""
    return frozenset(it for it in marks if type(it) is not Masked) if any(type(it) is Masked for it in marks) else marks


def mask_of(value: Value) -> Call | None:
    """Where the layer that masks a tensor was made."""
    sources = [mark.made for mark in marks_of(value) if type(mark) is Masked]
    return min(sources, key=lambda made: (made.module.path, made.node.start), default=None)


def may_mix_precision(module: Module) -> bool:
    return any("mixed_" in word for word in (*module.index.words(), *module.index.texts()))


STEPS = {
    **dict.fromkeys(("fit", "train_on_batch", "fit_generator"), "train_step"),
    **dict.fromkeys(("evaluate", "test_on_batch"), "test_step"),
    **dict.fromkeys(("predict", "predict_on_batch"), "predict_step"),
}
