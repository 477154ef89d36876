"""The callbacks that act on one entry of the logs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.lint import queries

from ...shared import keras_models
from ...shared.compilations import callbacks_of

_POSITIONS = {"EarlyStopping": (0, 4), "ModelCheckpoint": (1, 5), "ReduceLROnPlateau": (0, 4)}


class Monitor(NamedTuple):
    kind: str
    call: Call
    given: Argument
    mode: Argument | None

    @property
    def key(self) -> str | None:
        """What it looks up in the logs, if that is known."""
        return strings.text_of(self.given.value)


def of_run(run: Call) -> Iterator[Monitor]:
    for callback in callbacks_of(run):
        kind, made = keras_models.kind_of(callback), callback.created
        if made and kind in _POSITIONS and queries.is_keras3(callback, "callback"):
            if not (own := queries.method_of(callback.cls, "__init__")) or own.module.is_support:
                if given := made.argument(_POSITIONS[kind][0], "monitor"):
                    yield Monitor(kind, made, given, made.argument(_POSITIONS[kind][1], "mode"))


def snake_case(name: str) -> str:
    """The name that a metric class gives its instances."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
