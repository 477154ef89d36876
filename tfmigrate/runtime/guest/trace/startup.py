"""Runs as `sitecustomize` in each Python process of a traced command. It costs nothing until Keras is imported."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

from ..project_files import PAYLOAD


def start(root: str, events: str) -> None:
    def keras_loaded(keras: Any) -> None:
        from .ops import let_ops_through
        from .recorder import Recorder

        recorder = Recorder(root, events)
        recorder.keras_loaded(keras.__version__)
        if hasattr(keras, "KerasTensor"):
            # Keras and TensorFlow import each other, so neither need be complete yet. They are by the first tensor.
            _before_first_instance(keras.KerasTensor, lambda: let_ops_through(recorder))

    sys.meta_path.insert(0, _AfterImport("keras", keras_loaded))
    _run_hidden_sitecustomize()


def _before_first_instance(cls: Any, action: Callable[[], None]) -> None:
    initialize = cls.__init__

    def initialize_first(*args: Any, **kwargs: Any) -> None:
        cls.__init__ = initialize
        action()
        initialize(*args, **kwargs)

    cls.__init__ = initialize_first


class _AfterImport:
    """An import finder that calls `action` with a module once it has run."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action, self._searching = name, action, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                self._action(module)

            loader.exec_module = execute_and_act
        return spec


def _run_hidden_sitecustomize() -> None:
    """Python imports only the first `sitecustomize` on its path, and that was ours."""
    folder = str(PAYLOAD.parent)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", ours)
