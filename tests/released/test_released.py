"""Each folder holds what one release wrote. Later releases must open it all, so it is never written again."""

import json
import shutil
from pathlib import Path

import pytest

from harness.command import findings, reported, tfmigrate, write
from tfmigrate.fixes.bundle import bundle

LOAD = """
import keras, numpy as np
for name in ("model.keras", "model.h5"):
    result = keras.models.load_model(name)(np.array([[1.0, 2.0, 3.0, 4.0]]))
    np.testing.assert_allclose(result, np.exp([[[1], [3]]]) * 2, rtol=1e-6)
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "project")


def test_the_baseline_hides_its_finding(folder):
    assert reported(folder, "accepted.py") == []
    assert reported(folder, "accepted.py", "--no-baseline") == ["accepted.py:3 TFM101"]


def test_the_trace_proves_its_call(folder):
    assert [it["severity"] for it in findings(folder, "net.py")] == ["warning"]
    assert [it["severity"] for it in findings(folder, "net.py", "--trace", "format-1.json")] == ["error"]


@pytest.mark.parametrize("is_renewed", [False, True])
def test_saved_models_load(folder, keras3, is_renewed):
    if is_renewed:
        assert tfmigrate(folder, "fix", "--write").errors == ""
        assert (folder / "op_layers.py").read_text() == bundle(["as_layer", "sliceable"])
    assert keras3.run(write(folder, {"main.py": f"import op_layers\n{LOAD}"}) / "main.py") == ""


def test_the_cell_of_a_notebook_is_renewed(folder, keras3):
    (folder / "notebook.json").rename(folder / "fixed.ipynb")
    assert "Renewed the support code in fixed.ipynb" in tfmigrate(folder, "fix", "--write", "fixed.ipynb").text
    assert tfmigrate(folder, "fix", "fixed.ipynb").text == ""
    code = "\n".join("".join(cell["source"]) for cell in json.loads((folder / "fixed.ipynb").read_text())["cells"])
    assert (code.count("Written by tfmigrate"), code.count("class OpLayer")) == (1, 1)
    assert keras3.run(write(folder, {"main.py": code + LOAD}) / "main.py") == ""
