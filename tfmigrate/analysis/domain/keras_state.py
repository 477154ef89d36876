"""What the analysis remembers about Keras objects."""

from __future__ import annotations

from msgspec import Struct

from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Instance, Value, marks_of

# What a model remembers, under keys that no attribute can have.
INPUTS, OUTPUTS, LAYERS, OPTIMIZER, FUNCTION = "(inputs)", "(outputs)", "(layers)", "(optimizer)", "(function)"
# A layer remembers the Sequential model that it is in, and whether it opens one that has no input yet.
SEQUENCE, OPENS_SEQUENCE = "(sequence)", "(opens sequence)"
OWNER = "(owner)"
"""The other kind of model that a layer was taken from."""
RATE = "(rate)"
"""What the function of a LearningRateScheduler returns."""
KERAS_VARIABLE = ("Keras variable",)
"""The mark of a variable that Keras made, which in Keras 3 is no `tf.Variable`."""
WEIGHT_HOOKS = ("regularizer", "constraint")
"""How the arguments end whose functions run in each training step."""
_END_MASKS = ("Conv", "Pool", "Flatten", "Reshape")


class Masked(Struct, frozen=True):
    """The mark of a tensor that carries a mask."""

    made: Call


class FixedMode(Struct, frozen=True):
    """The mark of a tensor that comes from a layer which was called with a constant `training`."""

    call: Call


def is_keras2(instance: Instance) -> bool:
    return bool(instance.library and instance.library.is_keras2)


def mask_after(layer: Instance, source: Call | None) -> Call | None:
    """Where the layer that masks this layer's output was made, given that of its input."""
    made = layer.created
    if made is None or not made.name.startswith("keras.layers."):
        return source
    if made.name.endswith(".Masking") or truth(made.value(None, "mask_zero") or FALSE) is True:
        return made
    return None if any(word in made.name for word in _END_MASKS) else source


def mask_of(value: Value) -> Call | None:
    """Where the layer that masks a tensor was made."""
    sources = [mark.made for mark in marks_of(value) if type(mark) is Masked]
    return min(sources, key=lambda made: (made.module.path, made.node.start), default=None)


def may_mix_precision(module: Module) -> bool:
    return any("mixed_" in word for word in (*module.index.words(), *module.index.strings().values()))


STEPS = {
    **dict.fromkeys(("fit", "train_on_batch", "fit_generator"), "train_step"),
    **dict.fromkeys(("evaluate", "test_on_batch"), "test_step"),
    **dict.fromkeys(("predict", "predict_on_batch"), "predict_step"),
}
