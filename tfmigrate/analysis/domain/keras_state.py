"""What the analysis remembers about Keras objects."""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.values import Instance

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


def is_keras2(instance: Instance) -> bool:
    return bool(instance.library and instance.library.is_keras2)


def may_mix_precision(module: Module) -> bool:
    return any("mixed_" in word for word in (*module.index.words(), *module.index.strings().values()))


STEPS = {
    **dict.fromkeys(("fit", "train_on_batch", "fit_generator"), "train_step"),
    **dict.fromkeys(("evaluate", "test_on_batch"), "test_step"),
    **dict.fromkeys(("predict", "predict_on_batch"), "predict_step"),
}
