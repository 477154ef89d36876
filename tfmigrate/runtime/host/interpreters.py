"""Find the user's interpreters, and set up their processes."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from tfmigrate.runtime.guest.verify.verdict import CannotRun


def project_python(root: Path) -> str:
    environments = [*filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))), str(root / ".venv")]
    candidates = (Path(it, name) for it in environments for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((str(it) for it in candidates if it.is_file()), sys.executable)


def executable(python: str) -> str:
    """It stays right in another working folder. Links are kept, since they tell the environment."""
    return os.path.abspath(shutil.which(python) or python)


def repeatable(environment: Mapping[str, str]) -> dict[str, str]:
    # GPUs round differently from run to run, and both sides would claim all of their memory.
    defaults = {"CUDA_VISIBLE_DEVICES": "-1", "TF_CPP_MIN_LOG_LEVEL": "3", "MPLBACKEND": "agg"}
    return {**defaults, **environment, "KERAS_BACKEND": "tensorflow", "PYTHONHASHSEED": "0"}


def keras3_version(python: str) -> str:
    ask = "from importlib.metadata import version; print(version('keras'))"
    try:
        found = subprocess.run([executable(python), "-c", ask], capture_output=True, text=True).stdout.strip()
    except OSError as error:
        raise CannotRun(f"cannot start {python}: {error.strerror}") from error
    if not found.startswith("3."):
        has = f"Keras {found}" if found else "no Keras"
        raise CannotRun(f"{python} has {has}. Name an interpreter with TensorFlow 2.16 or later with --after-python")
    return found
