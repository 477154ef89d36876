"""Runs as `sitecustomize` in each Python process of a traced command. It costs nothing until Keras is imported."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..startup import AroundImport, run_hidden_sitecustomize


def start(root: str, events: str) -> None:
    @contextlib.contextmanager
    def loading(keras: Any) -> Iterator[None]:
        yield
        from .ops import let_ops_through
        from .recorder import Recorder

        recorder = Recorder(root, events)
        recorder.keras_loaded(keras.__version__)
        if hasattr(keras, "KerasTensor"):
            # Keras and TensorFlow import each other, so neither need be complete yet. They are by the first tensor.
            _before_first_instance(keras.KerasTensor, lambda: let_ops_through(recorder))

    sys.meta_path.insert(0, AroundImport(["keras"], loading))
    run_hidden_sitecustomize()


def _before_first_instance(cls: Any, action: Callable[[], None]) -> None:
    initialize = cls.__init__

    def initialize_first(*args: Any, **kwargs: Any) -> None:
        cls.__init__ = initialize
        action()
        initialize(*args, **kwargs)

    cls.__init__ = initialize_first
