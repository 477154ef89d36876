"""The register of library functions that have a model of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Tensor, Value

Handler: TypeAlias = Callable[[Frame, Call], Value]
HANDLERS: dict[str, Handler] = {}


def handles(*names: str) -> Callable[[Handler], Handler]:
    """Use the decorated function for calls of these `Symbol.name`s."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


# An op's model fills in its result. It may return another value in its place.
Model: TypeAlias = Callable[[Frame, Call, Tensor], Value | None]
MODELS: dict[str, Model] = {}


def models(*ops: str) -> Callable[[Model], Model]:
    def add(model: Model) -> Model:
        MODELS.update(dict.fromkeys(ops, model))
        return model

    return add
