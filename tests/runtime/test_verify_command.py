"""`verify -- COMMAND`, on real runs of both versions."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from harness.programs import project

PROGRAM = Path(__file__).parent / "commands" / "left_to_chance.py"
FIT = """
    import numpy as np
    import tensorflow as tf

    rows = np.random.rand(16, 3)
    model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(1, activation="{activation}")])
    model.compile("sgd", "mse")
    model.fit(rows, rows[:, :1], batch_size=4, epochs={epochs}, verbose=0)
"""


@pytest.fixture
def verify(tfmigrate, tmp_path, keras2_python):
    """Compares the folder with itself, unless told otherwise."""

    def run(*words, before=("--before", "."), pythons=None, **environment):
        old, new = pythons or (keras2_python, sys.executable)
        options = [
            *before,
            *(["--before-python", old] if old else []),
            "--after-python",
            new,
            "--output-format",
            "json",
        ]
        done = tfmigrate("verify", *options, *words, cwd=tmp_path, TFMIGRATE_KERAS2_PYTHON="", **environment)
        (verdict,) = json.loads(done.stdout)
        return done.returncode, verdict

    return run


def fitting(folder, activation="tanh", epochs=2, more=""):
    return project(folder, {"train.py": FIT.format(activation=activation, epochs=epochs) + more})


@pytest.mark.parametrize("beside_keras3", [False, True], ids=["keras 2.15", "tf_keras"])
def test_chance_is_pinned_and_every_kind_of_result_is_compared(beside_keras3, verify, tmp_path, tf_keras):
    shutil.copy(PROGRAM, tmp_path / "train.py")

    status, verdict = verify("--", "python", "train.py", pythons=("", tf_keras.python) if beside_keras3 else None)

    assert (status, {it["status"] for it in verdict["checks"]}) == (0, {"same"}), verdict
    assert len(verdict["checks"]) == 7
    assert f"old code ran on Keras 2.{22 if beside_keras3 else 15}" in verdict["notes"][0]


@pytest.mark.parametrize(
    ("change", "quantity", "source"),
    [
        ("branches", "loss in step 1 of fit 1", "model.fit(rows"),
        ("dropout", "loss in step 1 of fit 1", "model.fit(rows"),
        ("inputs", "value 1 in predict 1", "model.predict("),
        ("loop", "at update 1", "optimizer.apply_gradients("),
        ("metric", "the result of Mean", "print(mean.result())"),
    ],
)
def test_a_small_change_is_found_where_it_first_shows(change, quantity, source, verify, tmp_path):
    shutil.copy(PROGRAM, tmp_path / "train.py")

    status, verdict = verify("--", "python", "train.py", CHANGE=change)

    assert (status, quantity in verdict["checks"][-1]["detail"]) == (1, True), verdict
    assert verdict["checks"][-1]["places"][0]["source"].startswith(source)


def test_the_last_commit_is_the_old_side_and_the_rule_is_named(verify, tmp_path):
    fitting(tmp_path, "hard_sigmoid", more="    np.load('data.npy')\n")
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm Start"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-c", "import numpy; numpy.save('data.npy', [1])"], cwd=tmp_path, check=True)

    status, verdict = verify("--", "python", "-m", "train", before=())

    assert (status, verdict["notes"][0].startswith("TFM180 at train.py:5")) == (1, True), verdict


def test_a_long_training_in_a_notebook_is_cut_short_and_says_so(verify, tmp_path):
    code = fitting(tmp_path, epochs=10**6).joinpath("train.py").read_text()
    cells = map(nbformat.v4.new_code_cell, ["%matplotlib inline", code])
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells)), tmp_path / "train.ipynb")

    status, verdict = verify("--steps", "6", "--", "train.ipynb")

    assert (status, verdict["checks"][0]["detail"].endswith("6 steps")) == (0, True), verdict
    assert any("after its first 6 steps" in it for it in verdict["notes"])


def test_the_users_files_stay_as_they_are(verify, tmp_path):
    writes = """
    import h5py, os, sys
    assert os.path.islink("large.bin") and os.path.getsize("large.bin") == 2_000_000
    open("large.bin", "ab").write(b"x")
    h5py.File("large.h5", "w").close()
    tf.io.gfile.GFile("large.txt", "w").write("x")
    open(sys.argv[1], "w").write("x")
    """
    fitting(tmp_path, more=writes)
    for name in ("large.bin", "large.h5", "large.txt", "small.log"):
        (tmp_path / name).write_bytes(bytes(2_000_000 if "large" in name else 5))
    before = {it: it.read_bytes() for it in tmp_path.iterdir()}

    status, verdict = verify("--", "python", "train.py", tmp_path / "small.log")

    assert status == 0, verdict
    assert {it: it.read_bytes() for it in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import tensorflow", "nothing was compared"),
        (FIT.replace("np.random.rand(16, 3)", "np.full((16, 3), np.nan)"), "gives NaN"),
        (
            FIT.replace("np.random.rand(16, 3)", "np.reshape(list(__import__('os').urandom(48)), (16, 3)) / 99"),
            "differs from itself",
        ),
    ],
    ids=["nothing", "nan", "chance"],
)
def test_a_run_that_proves_nothing_is_no_proof(code, reason, verify, tmp_path):
    project(tmp_path, {"train.py": code.format(activation="linear", epochs=1)})
    status, verdict = verify("--", "python", "train.py")
    assert (status, reason in verdict["notes"][0]) == (2, True), verdict


def test_a_new_side_on_keras_2_is_no_proof(verify, tmp_path, keras2_python):
    fitting(tmp_path)
    status, verdict = verify("--", "python", "train.py", pythons=(keras2_python, keras2_python))
    assert (status, "no proof of a migration" in verdict["notes"][0]) == (2, True), verdict


def test_an_error_on_the_new_side_is_explained_also_under_pytest(verify, tmp_path, tf_keras):
    project(tmp_path, {"test_it.py": "import keras\n\n\ndef test_it():\n    keras.layers.Dense(1, name='a/b')\n"})
    status, verdict = verify("--", "pytest", pythons=("", tf_keras.python))
    assert (status, verdict["error"]["side"], verdict["notes"][0][:6]) == (2, "after", "TFM153"), verdict


def test_without_tf_keras_the_line_that_installs_it_is_given(verify, tmp_path):
    fitting(tmp_path)
    status, verdict = verify("--", "python", "train.py", pythons=("", sys.executable))
    assert (status, verdict["error"]["cause"].endswith('"tf_keras~=2.22.0"')) == (2, True), verdict


QUIRKS = """
    import numpy as np
    import tensorflow as tf

    layers, rows = tf.keras.layers, np.random.rand(16, {side}, {side}, 2).astype("float32")
    model = tf.keras.Sequential([layers.BatchNormalization(momentum=0.5), layers.Reshape((-1, 2)), layers.LSTM(16)])
    model.compile(tf.keras.optimizers.Adam(1e-4), "mse")
    data = tf.data.Dataset.from_tensor_slices((rows, np.ones((16, 16)))).batch({batch}).filter(lambda *_: True)
    model.fit(data, epochs=2, verbose=0)
    model.predict(rows, verbose=0)
"""


@pytest.mark.parametrize(("side", "batch", "expected"), [(12, 8, 0), (1, 2, 1)], ids=["slight", "large"])
def test_quirks_of_keras_2_are_named_and_excused_only_if_slight(side, batch, expected, verify, tmp_path):
    project(tmp_path, {"train.py": QUIRKS.format(side=side, batch=batch)})
    status, verdict = verify("--", "python", "train.py")
    assert (status, "Bessel" in verdict["notes"][1]) == (expected, True), verdict
