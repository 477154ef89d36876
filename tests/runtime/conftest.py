import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def tfmigrate():
    """Runs the real command."""

    def run(*arguments, cwd, **environment):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [sys.executable, "-m", "tfmigrate", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env={**inherited, **environment}, capture_output=True, text=True)

    return run
