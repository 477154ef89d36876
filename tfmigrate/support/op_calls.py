"""One call of an op, as a layer keeps it."""

import dataclasses
from collections.abc import Callable, ValuesView
from typing import Any

import tensorflow as tf
from tensorflow.python.util import tf_export  # No public function gives an op's canonical name.


@dataclasses.dataclass
class _Input:
    """Stands for one of the layer's inputs among the op's arguments."""

    index: int


@dataclasses.dataclass
class _Call:
    """An op and its arguments, held where Keras does not track them: Keras 2 did not train an op's variables."""

    op: Any
    args: Any
    kwargs: dict[str, Any]
    python_result: Any = None  # What the op returned where that holds no tensor, as for K.ndim.


def _map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, (list, tuple, ValuesView)):
        items = [_map_leaves(function, item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {key: _map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, slice):
        return slice(*_map_leaves(function, [value.start, value.stop, value.step]))
    return function(value)


def _home(function: Any) -> str:
    """The module that really defines a function. functools.wraps changes only `__module__`."""
    return str(getattr(function, "__globals__", {}).get("__name__", function.__module__))


def _public_name(op: Any) -> str:
    if op.__module__ == "_operator":
        return f"operator.{op.__name__}"
    if op.__module__.startswith("keras."):
        return f"keras.{op.__module__.rpartition('.')[2]}.{op.__name__}"
    if getattr(op, "__self__", None) is tf.RaggedTensor:
        return f"tf.RaggedTensor.{op.__name__}"
    return f"tf.{tf_export.get_canonical_name_for_symbol(op, add_prefix_to_v1_names=True) or op.__name__}"
