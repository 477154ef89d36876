"""Make the guest code importable by an interpreter that does not have tfmigrate."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

_PACKAGE = "_tfmigrate"
GUEST = f"{_PACKAGE}.runtime.guest"
_COPIED = ("runtime/guest/**/*.py", "support/*.py", "base/checksum.py")


def copy_payload(folder: Path) -> None:
    """Put the code in `folder`, under a name that hides none of the user's modules."""
    installed = Path(__file__).parents[2]
    for path in (path for pattern in _COPIED for path in installed.glob(pattern)):
        copy = folder / _PACKAGE / path.relative_to(installed)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    (folder / _PACKAGE / "__init__.py").touch()


def hooked_environment(scratch: Path, hook: str, settings: Mapping[str, object]) -> dict[str, str]:
    """Every Python process that inherits this environment calls `start` of the guest's hook."""
    folder = scratch / "hook"
    copy_payload(folder)
    (folder / "sitecustomize.py").write_text(f"from {GUEST}.{hook}.startup import start\nstart(**{settings!a})\n")
    python_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": python_path, "PYTHONDONTWRITEBYTECODE": "1"}
