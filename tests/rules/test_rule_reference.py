import subprocess
import sys
from pathlib import Path


def test_the_rule_reference_is_current():
    script = Path(__file__).parents[2] / "scripts/generate_rule_reference.py"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
