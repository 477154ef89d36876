"""Which public names Keras and TensorFlow have."""

from __future__ import annotations

from tfmigrate.analysis.values import Symbol


def exports(namespace: str, name: str) -> bool:
    """Whether `from namespace import *` binds the name. The namespace is a `Symbol.name`, such as `keras.layers`."""
    if namespace == "keras.models":
        return name in ("Model", "Sequential", "load_model")
    return namespace == "keras.layers" and name[0].isupper() and name not in ("Model", "Sequential")


def is_missing(path: str) -> bool:
    """Whether importing this `Symbol.path` is known to fail on Keras 3."""
    return False


def has_attribute(owner: Symbol, name: str) -> bool | None:
    """What `hasattr` says of a Keras or TensorFlow symbol, or None if that is not known."""
    if owner.name == "keras" and name in ("ops", "version", "KerasTensor"):
        return not owner.is_keras2
    return None
