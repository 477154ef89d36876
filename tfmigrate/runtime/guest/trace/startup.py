"""Runs as `sitecustomize` in each Python process of a traced command."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..startup import AroundImport, run_hidden_sitecustomize
from .observer import Observer
from .ops import let_ops_through
from .recorder import Recorder


def start(root: str, events: str) -> None:
    recorder = Recorder(root, events)
    Observer(recorder).start()
    record_ops(recorder)
    run_hidden_sitecustomize()


def record_ops(recorder: Recorder) -> None:
    @contextlib.contextmanager
    def loading(keras: Any) -> Iterator[None]:
        yield
        recorder.keras_loaded(keras.__version__)
        if hasattr(keras, "KerasTensor"):
            # Keras and TensorFlow import each other, so neither need be complete yet. They are by the first tensor.
            _before_first_instance(keras.KerasTensor, lambda: let_ops_through(recorder))

    sys.meta_path.insert(0, AroundImport(["keras"], loading))


def _before_first_instance(cls: Any, action: Callable[[], None]) -> None:
    initialize = cls.__init__

    def initialize_first(*args: Any, **kwargs: Any) -> None:
        cls.__init__ = initialize
        action()
        initialize(*args, **kwargs)

    cls.__init__ = initialize_first
