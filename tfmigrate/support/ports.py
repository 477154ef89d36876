"""What the subclasses share that compute as their bases did in Keras 2."""

from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3


def _port(cls: Any) -> Any:
    """On Keras 2 the base serves. On Keras 3 the class keeps its base's name, from which layers take theirs."""
    base = cls.__bases__[-1]
    if not _KERAS_3:
        return base
    tf.keras.utils.register_keras_serializable("keras2")(cls)
    cls.__name__ = base.__name__
    return cls


def saved_classes() -> Any:
    """What this module has registered, for the custom_objects of load_model."""
    return {name: it for name, it in tf.keras.utils.get_custom_objects().items() if it.__module__ == __name__}
