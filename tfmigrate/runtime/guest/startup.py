"""What a hook needs that runs as `sitecustomize`, in each Python process of a command."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from typing import Any

from .project_files import PAYLOAD


class AroundImport:
    """An import finder that runs these modules inside `around(module)`."""

    def __init__(self, names: Collection[str], around: Callable[[Any], AbstractContextManager[None]]) -> None:
        self._names, self._around, self._searching = names, around, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_inside(module: Any) -> None:
                with self._around(module):
                    execute(module)

            loader.exec_module = execute_inside
        return spec


def run_hidden_sitecustomize() -> None:
    """Python imports only the first `sitecustomize` on its path, and that was ours."""
    folder = str(PAYLOAD.parent)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", ours)
