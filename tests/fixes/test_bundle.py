"""The support code that a project gets, and how later runs treat it."""

import ast
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness.command import BROKEN, CLEAN, notebook, snapshot, tfmigrate, write
from harness.programs import check, fix, project
from tfmigrate import support
from tfmigrate.fixes import bundle as bundler
from tfmigrate.fixes.bundle import bundle, copy_in

DEFINED = [
    node.name
    if isinstance(node, ast.FunctionDef | ast.ClassDef)
    else ast.unparse(getattr(node, "target", None) or node.targets)
    for path in Path(support.__file__).parent.glob("*.py")
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if not isinstance(node, ast.Import | ast.ImportFrom | ast.Expr)
]
PIECES = sorted(filter(bundler.has_piece, DEFINED))
GATE = "import tensorflow as tf\n\ngate = tf.keras.layers.Activation('hard_sigmoid')\n"


def written_by(monkeypatch, version, pieces, old, new):
    """An unedited copy from another release, whose code differs."""
    with monkeypatch.context() as patch:
        patch.setattr(bundler, "__version__", version)
        patch.setattr(bundler, "_HEADER", bundler._HEADER.replace(old, new))
        return bundle(pieces)


def test_no_two_modules_define_one_name():
    assert [name for name, count in Counter(DEFINED).items() if count > 1] == []


def test_each_piece_stands_alone_without_unused_code(tmp_path):
    write(tmp_path, {f"{piece}.py": bundle([piece]) for piece in PIECES})
    for path in tmp_path.iterdir():
        ast.parse(path.read_text(), feature_version=(3, 9))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--ignore-noqa", "--select", "F"]
    assert subprocess.run([*command, tmp_path], capture_output=True, text=True).stdout == "All checks passed!\n"


def test_a_project_gets_only_the_pieces_that_it_uses(tmp_path):
    fix(project(tmp_path, {"a.py": GATE}))
    written = (tmp_path / "op_layers.py").read_text()
    assert copy_in(written).pieces == {"keras2_hard_sigmoid"}
    assert written.count("\n") < 20


def test_a_later_run_adds_its_pieces_and_drops_none(tmp_path):
    fix(project(tmp_path, {"a.py": GATE}))
    (tmp_path / "a.py").unlink()
    outcome = tfmigrate(write(tmp_path, {"b.py": BROKEN}), "fix", "--write", "b.py")
    assert "Renewed the support code in op_layers.py." in outcome.text
    assert (tmp_path / "op_layers.py").read_text() == bundle(["as_layer", "keras2_hard_sigmoid"])


def test_pieces_share_one_import(tmp_path):
    fix(project(tmp_path, {"a.py": GATE}))
    fix(project(tmp_path, {"a.py": (tmp_path / "a.py").read_text() + "tf.exp(tf.keras.Input((1,)))\n"}))
    assert "\nfrom op_layers import as_layer, keras2_hard_sigmoid\n\n" in (tmp_path / "a.py").read_text()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_unedited_older_copy_is_renewed_in_the_diff(tmp_path, monkeypatch, line_end):
    older = written_by(monkeypatch, "0.1.9", ["lisht"], "# fmt: off", "# fmt: off\n# older")
    write(tmp_path, {"op_layers.py": older.replace("\n", line_end), "a.py": CLEAN})
    assert "\n-# older" in tfmigrate(tmp_path, "fix").text
    assert tfmigrate(tmp_path, "fix", "--write").text.startswith("Renewed the support code")
    assert (tmp_path / "op_layers.py").read_bytes() == bundle(["lisht"]).replace("\n", line_end).encode()


@pytest.mark.parametrize(("version", "header"), [("0.1.9", "# fmt: off"), ("99.0.0", "# fmt: off\n# newer")])
def test_a_newer_copy_or_one_with_the_same_code_stays(tmp_path, monkeypatch, version, header):
    write(tmp_path, {"op_layers.py": written_by(monkeypatch, version, ["lisht"], "# fmt: off", header)})
    assert fix(tmp_path).changes == []


def test_an_edited_copy_is_reported_and_left_alone(tmp_path):
    edited = bundle(["as_layer"]) + "# my note\n"
    outcome = tfmigrate(write(tmp_path, {"op_layers.py": edited, "a.py": BROKEN, "b.py": GATE}), "fix", "--write")
    assert (outcome.status, "op_layers.py: its support code was edited" in outcome.errors) == (0, True)
    files = snapshot(tmp_path)
    assert files["op_layers.py"] == edited.encode()
    assert b"from op_layers import as_layer" in files["a.py"]
    assert b"from op_layers_2 import keras2_hard_sigmoid" in files["b.py"]


def test_the_analysis_follows_values_through_support_code(tmp_path):
    code = "import tensorflow as tf\nfrom op_layers import keeping_mask\n\n"
    code += "tf.exp(keeping_mask(tf.keras.layers.Dense(1))(tf.keras.Input((1,))))\n"
    [found] = check(project(tmp_path, {"a.py": code})).diagnostics
    assert (found.code, found.severity, {it.path.name for it in found.evidence}) == ("TFM101", "error", {"a.py"})


def test_a_notebook_keeps_one_cell_for_all_pieces(tmp_path, keras3):
    path = write(tmp_path, {"a.ipynb": notebook(GATE)}) / "a.ipynb"
    fix(path)
    stored = json.loads(path.read_text())
    stored["cells"][-1]["source"].append("\ny = tf.exp(tf.keras.Input((1,)))\nassert float(gate(tf.ones(1))[0]) > 0.69")
    path.write_text(json.dumps(stored))
    fix(path)
    code = "\n".join("".join(cell["source"]) for cell in json.loads(path.read_text())["cells"])
    assert (code.count("def define_op_layers"), snapshot(tmp_path).keys()) == (1, {"a.ipynb"})
    assert keras3.run(write(tmp_path, {"main.py": code}) / "main.py") == ""
