"""Run import-linter on the package as it is installed. In an editable install it would see none of `rules/`."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(CHECKOUT / "tfmigrate", Path(folder, "tfmigrate"))
        shutil.copytree(CHECKOUT / "rules", Path(folder, "tfmigrate", "rules"))
        command = [Path(sysconfig.get_path("scripts"), "lint-imports"), CHECKOUT / "pyproject.toml"]
        return subprocess.run(command, cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main())
