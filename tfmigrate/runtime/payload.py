"""Make this package importable by an interpreter that does not have tfmigrate."""

from __future__ import annotations

import shutil
from pathlib import Path

PACKAGE = "_tfmigrate"


def copy_payload(folder: Path) -> None:
    """Put the package in `folder`, under a name that hides none of the user's modules."""
    here = Path(__file__).parent
    shutil.copytree(here, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    (folder / PACKAGE).chmod(0o700)  # The installed folder may be read-only.
    shutil.copyfile(here.parent / "fixes" / "templates" / "op_layers.py", folder / PACKAGE / "op_layers.py")
