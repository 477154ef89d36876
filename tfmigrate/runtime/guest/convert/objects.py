"""Find Keras 3's counterpart of a class, a function or a config of Keras 2."""

from __future__ import annotations

import importlib
import inspect
import sys
from typing import Any

import keras
import tensorflow as tf

from ..project_files import in_keras
from ..verify.verdict import CannotRun
from .records import Named
from .request import SUPPORT_MODULE, Request

_HOMES = ("activations", "layers", "losses", "metrics", "optimizers", "initializers", "regularizers", "constraints")
_CHANGED = {"hard_sigmoid": "keras2_hard_sigmoid", "gelu in Addons": "approximate_gelu"}
_RENAMED = {("LeakyReLU", "alpha"): "negative_slope"}
_OF_ANY_LAYER = {"name", "dtype", "activity_regularizer"}
_OF_RECURRENT_LAYERS = {"return_sequences", "return_state", "go_backwards", "stateful", "zero_output_for_mask"}


class Objects:
    def __init__(self, request: Request, own: dict[str, Any]) -> None:
        self._request, self._own = request, own

    def support(self, piece: str) -> Any:
        self._request.pieces = sorted({*self._request.pieces, piece})
        return getattr(importlib.import_module(SUPPORT_MODULE), piece)

    def find(self, named: Named) -> Any:
        is_addon = named.module.startswith("tensorflow_addons")
        is_known_op = named.module.startswith("tensorflow.") and hasattr(keras.activations, named.name)
        if not (in_keras(named.module) or is_addon or is_known_op):
            found = getattr(sys.modules.get(named.module), named.name, None) or self._own.get(named.name)
            if found is None:
                raise CannotRun(f"the new code has no {named.name} in {named.module}")
            if not named.module.startswith("tensorflow."):
                self._request.own_objects = sorted({*self._request.own_objects, named.name})
            return found
        piece = _CHANGED.get(named.name + " in Addons" * is_addon)
        homes = [
            getattr(root, it)
            for it in sorted(_HOMES, key=lambda it: it not in named.module)
            for root in (keras, tf.keras)
        ]
        known = [getattr(it, named.name) for it in (*homes, tf.keras.optimizers.schedules) if hasattr(it, named.name)]
        has_port = hasattr(importlib.import_module(SUPPORT_MODULE), named.name)
        if piece or (has_port and (is_addon or not known)):
            return self.support(piece or named.name)
        if not known:
            raise CannotRun(f"Keras 3 has no {named.name}")
        return known[0]

    def revived(self, value: Any) -> Any:
        if isinstance(value, Named):
            found = self.find(value)
            if value.config is None:
                return found
            config = self.revived(value.config)
            if config.get("reduction") == "auto":
                config["reduction"] = "sum_over_batch_size"
            if in_keras(found.__module__):
                return found(**taken_by(found, config if "Wrapper" in value.name else {**config, "fn": None}))
            return found.from_config(config)
        if isinstance(value, dict):
            return {key: self.revived(item) for key, item in value.items()}
        return type(value)(map(self.revived, value)) if isinstance(value, (list, tuple)) else value


def taken_by(cls: Any, config: dict[str, Any]) -> dict[str, Any]:
    """The options that a class of Keras 3 still has. Whether one of the others mattered shows in the comparison."""
    names = set(inspect.signature(cls.__init__).parameters)
    if issubclass(cls, keras.layers.Layer):
        base = next(it for it in cls.__mro__ if in_keras(it.__module__))
        names |= set(inspect.signature(base.__init__).parameters)
        names |= _OF_ANY_LAYER if "kwargs" in names else set()
        names |= _OF_RECURRENT_LAYERS if issubclass(cls, keras.layers.RNN) else set()
    renamed = {_RENAMED.get((cls.__name__, key), key): value for key, value in config.items()}
    return {key: value for key, value in renamed.items() if key in names}
