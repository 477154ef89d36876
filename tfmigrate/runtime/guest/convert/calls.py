"""The arguments of a layer's call, with a marker in the place of each tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....support.op_calls import _Input, _map_leaves


def template_of(node: Any) -> tuple[list[Any], Any]:
    tensors: list[Any] = []

    def take(value: Any) -> Any:
        if not hasattr(value, "_keras_history"):
            return value
        tensors.append(value)
        return _Input(len(tensors) - 1)

    return tensors, _map_leaves(take, (tuple(node.call_args), dict(node.call_kwargs)))


def filled(template: Any, tensors: Sequence[Any]) -> Any:
    return _map_leaves(lambda it: tensors[it.index] if isinstance(it, _Input) else it, template)
