"""Step in when layers are called: to record the calls of a forward pass, or to adjust them."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from ..project_files import in_keras
from .numbers import sample_of
from .origins import Operation, origin_of
from .project import Project
from .records import Call, Values

Layer: Any = tf.keras.layers.Layer
Proceed = Callable[..., Any]


@contextlib.contextmanager
def intercepting(handler: Callable[[Any, Proceed, tuple[Any, ...], dict[str, Any]], Any]) -> Iterator[None]:
    """Pass each call of a layer or op to `handler(layer, proceed, args, kwargs)`."""
    originals = {cls: cls.__call__ for cls in (Layer, Operation)}

    def interceptor(cls: Any) -> Any:
        def intercept(layer: Any, *args: Any, **kwargs: Any) -> Any:
            if cls is not Layer and isinstance(layer, Layer):  # Seen already, as a layer.
                return originals[cls](layer, *args, **kwargs)
            return handler(layer, originals[cls].__get__(layer), args, kwargs)

        intercept.autograph_info__ = None  # type: ignore[attr-defined]  # Spares it from AutoGraph, but not the layer.
        return intercept

    for cls in originals:
        cls.__call__ = interceptor(cls)
    try:
        yield
    finally:
        for cls, original in originals.items():
            cls.__call__ = original


class CallRecorder:
    """A handler for `intercepting` that builds the tree of calls."""

    def __init__(self, project: Project, weights_by_layer: dict[int, list[int]]) -> None:
        self.calls: list[Call] = []
        self.tensors: list[Values] = []
        self._project, self._weights_by_layer = project, weights_by_layer
        self._siblings: list[Call] | None = self.calls
        self._indices: dict[int, tuple[int, Any]] = {}  # The tensor is kept so that its id stays its own.

    def __call__(self, layer: Any, proceed: Proceed, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        siblings = self._siblings
        if siblings is None or not tf.executing_eagerly():
            return proceed(*args, **kwargs)
        own_code = not in_keras(getattr(type(layer).call, "__module__", None))
        call = Call(
            label=f"{layer.name} ({type(layer).__name__})",
            place=origin_of(layer).place,
            called_at=self._project.innermost_place(sys._getframe()),
            code=self._project.place_of(type(layer).call),
            own_code=own_code,
            weights=self._weights_by_layer.get(id(layer), []),
            inputs=self._index((args, kwargs)),
        )
        # What goes on inside Keras's own layers differs between the versions, and is not the user's to mend.
        self._siblings = call.children if own_code or isinstance(layer, tf.keras.Model) else None
        try:
            result = proceed(*args, **kwargs)
        finally:
            self._siblings = siblings
        call.outputs = self._index(result)
        siblings.append(call)
        return result

    def _index(self, structure: Any) -> list[int]:
        tensors = [leaf for leaf in tf.nest.flatten(structure) if _has_values(leaf)]
        for tensor in tensors:
            if id(tensor) not in self._indices:
                self._indices[id(tensor)] = len(self.tensors), tensor
                self.tensors.append(sample_of(tensor))
        return [self._indices[id(tensor)][0] for tensor in tensors]


def _has_values(leaf: Any) -> bool:
    values = leaf.values if isinstance(leaf, tf.SparseTensor) else getattr(leaf, "flat_values", leaf)
    return isinstance(values, tf.__internal__.EagerTensor) and values.dtype not in (tf.resource, tf.variant)
