"""`migrate`, on real runs of both versions."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import nbformat
import pytest

from harness.programs import project

EXAMPLE = Path(__file__).parents[2] / "examples" / "shapes"
FIT = """
    import numpy as np
    import tensorflow as tf

    rows = np.random.rand(16, 3).astype("float32")
    inputs = tf.keras.Input((3,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, activation={activation})({features}))
    model.compile({optimizer}, "mse")
    model.fit(rows, rows[:, :1], batch_size=4, epochs=2, verbose=0)
"""


def program(activation="None", features="inputs", optimizer='"sgd"'):
    return textwrap.dedent(FIT.format(**locals())).lstrip()


def committed(folder, files):
    project(folder, files)
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm Start"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)


def sources(folder):
    return {it.name: it.read_text() for it in folder.iterdir() if it.is_file()}


@pytest.fixture
def migrate(tfmigrate, tmp_path, keras2_python):
    def run(*options, command=("python", "train.py"), old=keras2_python, new=sys.executable):
        done = tfmigrate(
            "migrate",
            "--after-python",
            new,
            *options,
            "--",
            *command,
            cwd=tmp_path,
            TFMIGRATE_KERAS2_PYTHON=old,
            COLUMNS="200",
        )
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_example_migrates_with_one_interpreter(migrate, tmp_path, tf_keras, keras3):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    assert "KerasTensor" in keras3.run(tmp_path / "train.py")

    status, text = migrate(old="", new=tf_keras.python)

    assert (status, "TFM132" in text, "of 96 steps" in text) == (0, True, True), text
    assert keras3.run(tmp_path / "train.py") == ""
    assert (tmp_path / ".tfmigrate_cache/originals/train.py").read_text() == (EXAMPLE / "train.py").read_text()


def test_what_only_the_run_shows_is_repaired(migrate, tmp_path):
    hidden = """
        import numpy as np
        import tensorflow as tf

        tokens, optimizer = eval("tf.keras.Input((3,)), tf.keras.optimizers.SGD(0.1)")
        optimizer.lr = 0.01
        kept = tf.cast(tokens == 0, "float32") * eval("lambda: tf.math.exp")()(tokens)
        model = tf.keras.Model(tokens, tf.keras.layers.Dense(1)(kept))
        model.compile(optimizer, "mse")
        model.fit(np.eye(3), np.ones((3, 1)), epochs=2, verbose=0)
    """
    committed(tmp_path, {"train.py": hidden})
    status, text = migrate()
    assert (status, [code in text for code in ("TFM101", "TFM102", "TFM132")]) == (0, [True] * 3), text


def test_a_fix_that_makes_matters_worse_is_taken_back_or_read_the_other_way(migrate, tmp_path):
    made_up_for = "lambda x: tf.keras.activations.hard_sigmoid(x * eval(\"1.2 if hasattr(tf.keras, 'ops') else 1\"))"
    committed(tmp_path, {"train.py": program(made_up_for, "tf.abs(inputs)", "tf.keras.optimizers.SGD(lr=0.5)")})

    status, text = migrate()

    assert (status, "was taken back:\n  train.py:8: TFM180" in text) == (0, True), text
    assert "SGD()" in (tmp_path / "train.py").read_text()


def test_a_difference_that_no_fix_removes_is_reported_and_files_that_never_ran_get_safe_fixes_only(migrate, tmp_path):
    optimizer = 'tf.keras.optimizers.SGD(0.11 if hasattr(tf.keras, "ops") else 0.1)'
    other = program('"hard_sigmoid"', "tf.abs(inputs)", "tf.keras.optimizers.SGD(lr=0.5)")
    committed(tmp_path, {"train.py": program(optimizer=optimizer), "other.py": other})

    status, text = migrate()

    assert (status, "0.1 became 0.11" in text, "after train.py:8" in text) == (1, True, True), text
    assert "never ran" in text and "lr=0.5" in sources(tmp_path)["other.py"]
    assert "as_layer(tf.abs)" in sources(tmp_path)["other.py"]


def test_an_error_that_is_left_is_named_with_its_cell(migrate, tmp_path):
    cells = [program(features="tf.abs(inputs)"), "x = 1\neval('model._is_compiled')"]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), tmp_path / "a.ipynb")
    status, text = migrate(command=["a.ipynb"])
    assert (status, "after a.ipynb:cell 3:2: the error arose there" in text) == (1, True), text
    assert "as_layer(tf.abs)" in (tmp_path / "a.ipynb").read_text()


@pytest.mark.parametrize(
    ("code", "cause"),
    [("raise SystemExit('no data')", "no data"), ("import tensorflow as tf\ntf.abs(tf.keras.Input(2))", "nothing was")],
    ids=["fails", "computes nothing"],
)
def test_without_an_old_run_to_compare_with_nothing_is_changed(code, cause, migrate, tmp_path):
    committed(tmp_path, {"train.py": code})
    status, text = migrate()
    assert (status, cause in text, sources(tmp_path)) == (2, True, {"train.py": code}), text


def test_uncommitted_changes_and_an_old_keras_are_refused(migrate, tmp_path, keras2_python):
    committed(tmp_path, {"train.py": "pass"})
    (tmp_path / "data.csv").touch()
    assert "has Keras 2.15.0" in migrate(new=keras2_python)[1]
    (tmp_path / "train.py").write_text("raise SystemExit('it ran')")
    assert migrate() == (2, "error: there are uncommitted changes (train.py). Commit them, or add --allow-dirty\n")
    assert "it ran" in migrate("--allow-dirty")[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_files_alone_and_no_process_behind(number, tmp_path, keras2_python):
    folder, mark = tmp_path / "project", tmp_path / "pid"
    waiting = f"""
import os, time
if hasattr(tf.keras, "ops"):
    open({str(mark)!r}, "w").write(str(os.getpid()))
    time.sleep(600)
"""
    committed(folder, {"train.py": program(features="tf.abs(inputs)") + waiting})
    before = sources(folder)
    pythons = "--before-python", keras2_python, "--after-python", sys.executable
    command = [sys.executable, "-m", "tfmigrate", "migrate", *pythons, "--", "train.py"]
    # A test run in the background would hand on that it ignores Ctrl-C.
    with subprocess.Popen(command, cwd=folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as it:
        while it.poll() is None and not (mark.exists() and mark.read_text()):
            time.sleep(0.1)
        it.send_signal(number)
        assert (it.wait(), sources(folder)) == (130, before)
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)
