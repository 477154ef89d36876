"""Have an interpreter run Keras 2, if need be through tf_keras."""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any


def _version(*packages: str) -> str:
    for package in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            return importlib.metadata.version(package)
    return ""


def choose_keras2() -> str | None:
    """Returns why it cannot."""
    if not _version("keras").startswith("3."):
        return None
    if not importlib.util.find_spec("tf_keras"):
        minor = ".".join(_version("tensorflow", "tensorflow-cpu", "tensorflow-macos").split(".")[:2])
        install = f'{sys.executable} -m pip install --no-deps "tf_keras' + (f'~={minor}.0"' if minor else '"')
        return f"it has only Keras 3. Name another with --before-python, or run:\n{install}"
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    sys.meta_path.insert(0, _Keras2Alias())
    return None


class _Keras2Alias:
    """Gives tf_keras for a plain `import keras`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.partition(".")[0] == "keras" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"tf_{module.__name__}")
