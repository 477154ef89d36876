"""Make both sides draw the same random numbers.

Seeds cannot: Keras 2 uses stateful ops, Keras 3 stateless ones, and they draw in different orders. So here a draw
depends only on its shape. Dropout, sampling layers and initializers then agree, and still show a changed rate or scale.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np
from tensorflow.python.ops import gen_random_ops, gen_stateless_random_ops_v2

from .origins import is_built_in

_STATELESS_TWINS = {
    "random_uniform": "stateless_random_uniform_v2",
    "random_uniform_int": "stateless_random_uniform_int_v2",
    "random_standard_normal": "stateless_random_normal_v2",
    "truncated_normal": "stateless_truncated_normal_v2",
}
_PHILOX = 1


def pin_randomness(seed: int) -> None:
    for stateful, stateless in _STATELESS_TWINS.items():
        draw = getattr(gen_stateless_random_ops_v2, stateless)
        for module, name in ((gen_random_ops, stateful), (gen_stateless_random_ops_v2, stateless)):
            setattr(module, name, _pinned(inspect.signature(getattr(module, name)), draw, seed))

    default_rng, unseeded = np.random.default_rng, seed
    np.random.default_rng = lambda seed=None: default_rng(unseeded if seed is None else seed)


def _pinned(signature: inspect.Signature, draw: Any, seed: int) -> Any:
    def pinned(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        kept = {name: given[name] for name in ("shape", "dtype", "minval", "maxval") if name in given}
        return draw(key=[seed], counter=[0, 0], alg=_PHILOX, **kept)

    return pinned


def switch_off_unmatchable_noise(model: Any) -> None:
    """Keras 3 rewrote how augmentation and recurrent dropout use random numbers; no migration could match them.

    Calling these layers with `training=False` would not do: Keras 3 passes that on to the layers after them.
    """
    for layer in filter(is_built_in, model._flatten_layers()):
        if "recurrent_dropout" in vars(layer):
            vars(layer).update(dropout=0.0, recurrent_dropout=0.0)
        elif type(layer).__name__.startswith("Random") and "training" in inspect.signature(layer.call).parameters:
            vars(layer)["call"] = _never_training(layer.call)


def _never_training(call: Any) -> Any:
    @functools.wraps(call)
    def call_for_inference(inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return call(inputs, **{**kwargs, "training": False})

    return call_for_inference
