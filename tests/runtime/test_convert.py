"""`convert`, on files that Keras 2 saves for these tests."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import pytest

from harness.command import findings, write
from tfmigrate.lint.errors import causes_of

NETS = Path(__file__).parent / "saved" / "nets.py"


@pytest.fixture(scope="module")
def saved(tmp_path_factory, keras2_python):
    folder = tmp_path_factory.mktemp("saved")
    shutil.copy(NETS, folder)
    subprocess.run([keras2_python, "-B", "-c", "import nets; nets.save()"], cwd=folder, check=True)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "project")


@pytest.fixture
def convert(tfmigrate, folder, keras2_python):
    def run(*words, old=keras2_python, new=sys.executable):
        options = "--output-dir", "new", "--after-python", new
        done = tfmigrate("convert", *words, *options, cwd=folder, TFMIGRATE_KERAS2_PYTHON=old, COLUMNS="999")
        return done.returncode, done.stdout + done.stderr

    return run


def judged(keras3, folder, *names):
    return keras3.run(write(folder, {"judge.py": f"import nets\nnets.judge('new', *{names!r})"}) / "judge.py")


def contents(folder):
    return {it: it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def edit_h5(source, copy, change):
    with h5py.File(shutil.copy(source, copy), "r+") as file:
        file.attrs["model_config"] = change(file.attrs["model_config"])


def test_whole_models_infer_and_train_as_before_and_conversions_share_a_folder(convert, folder, keras3):
    before = contents(folder / "old")

    status, text = convert("old/ops.h5", "old/masked.keras", "old/frozen", "old/shipped.json", "--import", "nets")
    assert (status, text.count("further training")) == (0, 3), text
    status, text = convert("old/text", "old/lambdas.hdf5", "--allow-code")
    assert status == 0, text

    assert judged(keras3, folder, "ops", "masked", "frozen", "shipped", "text", "lambdas") == ""
    assert (len(list((folder / "new").iterdir())), contents(folder / "old")) == (7, before)


def test_weights_are_found_in_each_kind_of_file_by_tf_keras(convert, folder, keras3, tf_keras):
    sources, options = ("old/flat.h5", "old/own.ckpt", "old/among.index"), ("--builder", "nets:forecaster")

    status, text = convert(*sources, "old/twins", *options, old="", new=tf_keras.python)
    assert (status, "choose one with --key" in text, "Converted 3 of 4" in text) == (1, True, True), text
    assert convert("old/twins", "--key", "second", *options)[0] == 0

    assert judged(keras3, folder, "flat", "own", "among", "twins") == ""


def test_what_cannot_be_converted_is_named_and_leaves_nothing(convert, folder):
    old = folder / "old"
    (old / "cut.h5").write_bytes((old / "ops.h5").read_bytes()[:9000])
    (old / "half.keras").write_bytes((old / "masked.keras").read_bytes()[:9000])
    write(old, {"notes.h5": "text", "other.json": "[1]", "other.h5": ""})
    causes = {
        "cut.h5": "may be truncated",
        "half.keras": "may be truncated",
        "notes.h5": "no model",
        "other.json": "not that of a Keras model",
        "missing.h5": "no such file",
        "flat.h5": "--builder",
        "ops.h5": "--import",
        "time_major.h5": "the layer odd gives other numbers",
    }

    status, text = convert(*(f"old/{name}" for name in causes))

    lines = dict(line.removeprefix("old/").split(": not converted: ") for line in text.split("\n") if ": not c" in line)
    assert {name: cause for name, cause in causes.items() if cause in lines[name]} == causes, text
    assert (status, (folder / "new").exists()) == (1, False)


def test_a_file_with_code_is_refused_before_it_runs(convert, folder):
    old, mark = folder / "old", folder / "mark"
    write(folder, {"planted.py": f"open({str(mark)!r}, 'w')"})
    edit_h5(old / "ops.h5", old / "writes.h5", lambda it: it.replace('"nn.silu"', '"io.write_file"'))
    with zipfile.ZipFile(old / "masked.keras") as source, zipfile.ZipFile(old / "imports.keras", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b'"module": "keras.layers"', b'"module": "planted"'))

    status, text = convert("old/lambdas.hdf5", "old/writes.h5", "old/imports.keras", "--import", "nets")

    assert [it in text for it in ("Python bytecode", "tf.io.write_file", "would import planted")] == [True] * 3, text
    assert (status, text.count("--allow-code"), mark.exists()) == (1, 3, False)


def test_a_traced_layer_runs_only_computations(convert, folder, keras3):
    assert convert("old/lambdas.hdf5", "--allow-code")[0] == 0
    path = folder / "new" / "lambdas.keras"
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data.replace(b'op: \\"Mul\\"', b'op: \\"WriteFile\\"'))
    assert "WriteFile is not a tensor computation" in judged(keras3, folder, "lambdas")


def test_a_result_is_replaced_only_when_asked_and_a_source_never(convert, folder):
    write(folder, {"new/shipped.keras": "mine"})
    shutil.copy(folder / "old/masked.keras", folder / "new")

    status, text = convert("old/shipped.json")
    assert (status, "--overwrite" in text, (folder / "new/shipped.keras").read_text()) == (1, True, "mine")
    status, text = convert("old/shipped.json", "new/masked.keras", "--overwrite")
    assert (status, "would replace the source" in text, zipfile.is_zipfile(folder / "new/shipped.keras")) == (
        1,
        True,
        True,
    )


LOADS = """
import os
import tensorflow as tf
tf.keras.models.load_model("old/masked.keras")
tf.keras.models.load_model(os.path.join(os.path.dirname(__file__), "old", "time_major.h5"))
tf.keras.models.load_model("old/frozen")(tf.ones((1, 6)))
"""


def test_check_and_migrate_give_the_line_for_each_old_file(tfmigrate, folder, keras2_python):
    absent = "def later():\n    tf.keras.models.load_model('absent.h5')\n"
    write(folder, {"use.py": LOADS + absent})
    (folder / "nets.py").unlink()
    lines = [
        f"`tfmigrate convert old/{it} --output-dir converted`" for it in ("masked.keras", "time_major.h5", "frozen")
    ]

    assert [it["line"] for it in findings(folder, "use.py")] == [4, 5, 6]
    for words in (
        ["check"],
        ["migrate", "--before-python", keras2_python, "--after-python", sys.executable, "--", "use.py"],
    ):
        text = tfmigrate(*words, cwd=folder, COLUMNS="999").stdout.rpartition("The run loads files")[2]
        assert [it in text for it in lines] == [True] * 3, text


@pytest.mark.parametrize("name", ["ops.h5", "masked.keras", "frozen", "time_major.h5"])
def test_explain_knows_the_errors_of_old_files(name, folder, keras3):
    script = (
        write(folder, {"load.py": f"import keras\nkeras.models.load_model({json.dumps(f'old/{name}')})"}) / "load.py"
    )
    assert [it.code for it in causes_of(keras3.run(script))] == ["TFM122"]
