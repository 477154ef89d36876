"""One probe of each kind that the sweep repairs gives its Keras 2 results after the fix, and runs on each release."""

import os
import subprocess
import sys
from pathlib import Path

SWEEP = Path(__file__).parents[2] / "benchmarks" / "sweep" / "sweep.py"


def test_each_repaired_kind_stays_repaired(keras2_python, tmp_path):
    command = [sys.executable, SWEEP, "--examples", "--keras2", keras2_python, "--work", tmp_path, "--jobs", "2"]
    command += ["--tfmigrate", Path(sys.executable).with_name("tfmigrate")]
    if oldest := os.environ.get("TFMIGRATE_OLDEST_PYTHON"):
        command += ["--oldest", oldest]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    count = len(SWEEP.with_name("examples.txt").read_text().split())
    assert f"{count} probes, of which {count} differ" in done.stdout
