"""Note the saved models and weights that the old code reads."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from ..project_files import in_keras
from .journal import Journal


def watch_loads(keras: Any, checkpoint: Any, journal: Journal) -> None:
    def noting(load: Any, position: int, kind: str) -> Any:
        @functools.wraps(load)
        def run(*args: Any, **options: Any) -> Any:
            path = args[position] if len(args) > position else options.get("filepath", options.get("save_path"))
            caller = str(sys._getframe(1).f_globals.get("__name__"))
            if isinstance(path, (str, os.PathLike)) and not in_keras(caller) and not caller.startswith("tensorflow."):
                journal.note(f"{kind} {os.path.abspath(path)}", "loads")
            return load(*args, **options)

        return run

    load_model = keras.models.load_model
    for name, module in list(sys.modules.items()):
        if in_keras(name) and getattr(module, "__dict__", {}).get("load_model") is load_model:
            vars(module)["load_model"] = noting(load_model, 0, "model")
    for owner, name in ((keras.Model, "load_weights"), (checkpoint, "restore"), (checkpoint, "read")):
        setattr(owner, name, noting(getattr(owner, name), 1, "weights"))
