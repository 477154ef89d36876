"""Make both sides draw the same random numbers.

Seeds cannot: Keras 2 uses stateful ops, Keras 3 stateless ones, and they draw in different orders. So here a draw
depends only on its shape. Dropout, sampling layers and initializers then agree, and still show a changed rate or scale.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tensorflow.python.framework.tensor_util import make_tensor_proto
from tensorflow.python.ops import gen_random_ops, gen_stateless_random_ops_v2

from .project_files import in_keras

_STATELESS_TWINS = {
    "random_uniform": "stateless_random_uniform_v2",
    "random_uniform_int": "stateless_random_uniform_int_v2",
    "random_standard_normal": "stateless_random_normal_v2",
    "truncated_normal": "stateless_truncated_normal_v2",
}
_PHILOX = 1


class _Stream(threading.local):
    number = 0
    has_drawn = False


_stream = _Stream()


def _pins(seed: int) -> Iterator[tuple[Any, str, Any]]:
    for stateful, stateless in _STATELESS_TWINS.items():
        draw = getattr(gen_stateless_random_ops_v2, stateless)
        for module, name in ((gen_random_ops, stateful), (gen_stateless_random_ops_v2, stateless)):
            yield module, name, _pinned(inspect.signature(getattr(module, name)), draw, seed)


def pin_draws(seed: int) -> None:
    for pin in _pins(seed):
        setattr(*pin)


@contextlib.contextmanager
def pinned_draws(seed: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module, name, pinned in _pins(seed):
            stack.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, pinned)
        yield


def pin_graphs(support: Any, seed: int) -> None:
    """Pin the draws in the stored graphs of the support code's traced layers too."""
    parse = vars(support).setdefault("_parse_unpinned", vars(support).get("_parse_graph"))

    def parse_and_pin(text: str) -> Any:
        graph = parse(text)
        for node in list(graph.node):
            if twin := _STATELESS_TWINS.get(re.sub(r"(?<=.)(?=[A-Z])", "_", node.op).lower()):
                node.op = twin.title().replace("_", "")
                node.attr["Tshape"].type = node.attr["T"].type
                node.attr["dtype"].type = node.attr["Tout" if "Tout" in node.attr else "dtype"].type
                for key in set(node.attr) - {"Tshape", "dtype"}:
                    del node.attr[key]
                for value, dtype in ((_PHILOX, "int32"), ([0, 0], "uint64"), ([seed], "uint64")):
                    constant = graph.node.add(name=f"{node.name}/pin{len(graph.node)}", op="Const")
                    constant.attr["value"].tensor.CopyFrom(make_tensor_proto(value, dtype))
                    constant.attr["dtype"].type = constant.attr["value"].tensor.dtype
                    node.input.insert(1, constant.name)
        return graph

    support._parse_graph = parse_and_pin


def weight_maker(keras: Any) -> tuple[Any, str]:
    """The owner and the name of the function that makes each weight, from an `initializer` and a `shape`."""
    if hasattr(keras, "ops"):
        return next(it for it in keras.Variable.__mro__ if "__init__" in vars(it)), "__init__"
    return sys.modules[keras.layers.Layer.__module__].base_layer_utils, "make_variable"


def pin_randomness(seed: int) -> None:
    pin_draws(seed)
    default_rng, unseeded = np.random.default_rng, seed
    np.random.default_rng = lambda seed=None: default_rng(unseeded if seed is None else seed)


def _pinned(signature: inspect.Signature, draw: Any, seed: int) -> Any:
    def pinned(*args: Any, **kwargs: Any) -> Any:
        given, _stream.has_drawn = signature.bind(*args, **kwargs).arguments, True
        kept = {name: given[name] for name in ("shape", "dtype", "minval", "maxval") if name in given}
        return draw(key=[seed], counter=[0, _stream.number], alg=_PHILOX, **kept)

    return pinned


@contextlib.contextmanager
def drawing_apart(number: int) -> Iterator[Callable[[], bool]]:
    """Draw from another stream for a while. The result tells afterwards whether anything was drawn."""
    _stream.number, _stream.has_drawn = number, False
    try:
        yield lambda: _stream.has_drawn
    finally:
        _stream.number = 0


def switch_off_unmatchable_noise(model: Any) -> bool:
    """Keras 3 rewrote how augmentation and recurrent dropout use random numbers; no migration could match them.

    Calling these layers with `training=False` would not do: Keras 3 passes that on to the layers after them.
    Returns whether the model had any.
    """
    has_any = False
    for layer in model._flatten_layers():
        if not in_keras(type(layer).__module__) and "op_layers" not in type(layer).__module__:
            continue
        if "recurrent_dropout" in vars(layer):
            has_any = has_any or bool(layer.dropout or layer.recurrent_dropout)
            vars(layer).update(dropout=0.0, recurrent_dropout=0.0)
        elif type(layer).__name__.startswith("Random") and "training" in inspect.signature(layer.call).parameters:
            vars(layer)["call"], has_any = _never_training(layer.call), True
    return has_any


def _never_training(call: Any) -> Any:
    @functools.wraps(call)
    def call_for_inference(inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return call(inputs, **{**kwargs, "training": False})

    return call_for_inference
