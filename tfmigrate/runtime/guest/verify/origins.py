"""Remember in which order, and at which line, each layer, op and variable is created."""

from __future__ import annotations

import itertools
import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

from ..project_files import in_keras
from .project import Project
from .verdict import Place

_ATTRIBUTE = "_tfmigrate_origin"

# In Keras 3, `x + y` and `keras.ops` add Operations to a model, of which layers are one kind.
Operation: Any = getattr(tf.keras, "Operation", tf.keras.layers.Layer)


@dataclass(frozen=True)
class Origin:
    serial: int
    place: Place
    by_user: bool
    named: bool


def record_origins(project: Project) -> None:
    serials = itertools.count()

    def stamp(cls: Any) -> None:
        create = cls.__new__

        def create_and_stamp(subclass: Any, *args: Any, **kwargs: Any) -> Any:
            instance = create(subclass) if create is object.__new__ else create(subclass, *args, **kwargs)
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_code.co_name == "__new__":
                frame = frame.f_back
            by_user = frame is not None and not in_keras(frame.f_globals.get("__name__"))
            named = by_user and bool(kwargs.get("name"))
            # Written past __setattr__, which Keras uses to track attributes.
            vars(instance)[_ATTRIBUTE] = Origin(next(serials), project.innermost_place(frame), by_user, named)
            return instance

        cls.__new__ = staticmethod(create_and_stamp)

    stamp(Operation)
    stamp(BaseResourceVariable)


def origin_of(created: Any) -> Origin:
    origin: Origin = vars(created)[_ATTRIBUTE]
    return origin


def is_built_in(layer: Any) -> bool:
    return in_keras(type(layer).__module__)
