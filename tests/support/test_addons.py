"""Programs that use TensorFlow Addons give, once fixed, the numbers that Addons 0.23 gives on TensorFlow 2.15."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.programs import fix
from tfmigrate.knowledge import tables

PROGRAMS = Path(__file__).parent / "addons_programs"


def results(tensorflow, program):
    assert tensorflow.run(program) == ""
    return json.loads(program.with_suffix(".json").read_text())


def agree(got, expected):
    return not isinstance(got, str) and len(got) == len(expected) and np.allclose(got, expected, 1e-3, 2e-5)


@pytest.mark.parametrize("area", ["optimizers", "layers", "losses", "metrics", "functions"])
def test_fixed_program_gives_the_numbers_of_addons(area, tmp_path, keras2, keras3, oldest_keras3):
    program = tmp_path / f"{area}.py"
    for name in (program.name, "recording.py"):
        shutil.copy(PROGRAMS / name, tmp_path)
    expected = results(keras2, program)
    assert not "\n".join(f"{name}: {it}" for name, it in expected.items() if isinstance(it, str))

    fix(program, select=["TFM112"])

    assert "tensorflow_addons" not in program.read_text()
    wrong = [
        f"{name} on {version}: {got if isinstance(got, str) else got[:6]}, not {expected[name][:6]}"
        for version, tensorflow in {"Keras 3": keras3, "Keras 3.3": oldest_keras3, "Keras 2": keras2}.items()
        for name, got in results(tensorflow, program).items()
        if not agree(got, expected[name])
    ]
    assert not wrong, "\n".join(wrong)


def test_every_replacement_is_compared():
    used = set(re.findall(r"tfa\.(\w+\.\w+)", "".join(it.read_text() for it in PROGRAMS.glob("*.py"))))
    ported = {f"{area}.{name}" for area, names in tables.addons().ports.items() for name in names}
    assert ported.union(tables.addons().equivalents) - used == set()
