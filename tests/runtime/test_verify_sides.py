"""Where `verify` finds the two sides, and what it prints."""

import json
import os
import subprocess
import sys
import venv

import pytest

NET = """\
import tensorflow as tf


def build(activation):
    inputs = tf.keras.Input((4,))
    x = tf.keras.layers.Dense(4, activation=activation)(inputs)
    return tf.keras.Model(inputs, tf.keras.layers.Dense(2)(tf.square(x)))
"""
BUILDERS = """\
import keras
from zoo.net import build

def plain(): return build("tanh")
def gated(): return build("hard_sigmoid")
def drifting(): return build(lambda x: x * (1.0003 if keras.__version__ > "3" else 1))
"""


def git(folder, *arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def repository(tmp_path):
    """A project in a subfolder, with a src/ layout and a builder module that was never committed."""
    project = tmp_path / "project"
    (project / "src" / "zoo").mkdir(parents=True)
    (project / "src" / "zoo" / "__init__.py").touch()
    (project / "src" / "zoo" / "net.py").write_text(NET)
    (project / ".gitattributes").write_text("src export-ignore\n")
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Keras 2")
    (project / "checks").mkdir()
    (project / "checks" / "builders.py").write_text(BUILDERS)
    return project


@pytest.fixture
def verify(tfmigrate, keras2_python):
    def run(*arguments, cwd, **environment):
        return tfmigrate("verify", "--before-python", keras2_python, *arguments, cwd=cwd, **environment)

    return run


def migrate(project):
    (project / "src" / "zoo" / "net.py").write_text(NET.replace("tf.square", "tf.keras.ops.square"))


def test_accepts_what_fix_wrote_against_head_and_touches_nothing(tfmigrate, verify, repository):
    assert tfmigrate("fix", "--write", "src", cwd=repository).returncode in (0, 1)
    files = snapshot(repository.parent)
    # PYTHONPATH leads both sides to the new code, as an editable install would.
    environment = {"PYTHONPATH": str(repository / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    done = verify("checks/builders.py:plain", "--skip", "predict", cwd=repository, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("checks.builders:plain: same\n")
    assert "as --skip asks" in done.stdout
    assert "same source" not in done.stdout
    assert snapshot(repository.parent) == files


def test_a_difference_beyond_the_tolerance_exits_1_and_prints_the_line(verify, repository):
    migrate(repository)
    done = verify(
        "checks.builders:drifting", "checks.builders:gated", "--rtol", "0.002", "--skip", "reload", cwd=repository
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert "after src/zoo/net.py:6: first to diverge: dense (Dense)" in done.stdout
    assert "x = tf.keras.layers.Dense(4, activation=activation)(inputs)" in done.stdout
    assert done.stdout.endswith("1 same, 1 different\n")


def test_the_old_side_never_runs_the_new_code(verify, repository):
    (repository / "fresh.py").write_text(NET.replace("tf.square", ""))
    (repository / "sneaky.py").write_text(
        f"import sys\nsys.path.append({str(repository)!r})\nimport fresh\ndef build(): return fresh.build(None)\n"
    )
    done = verify("sneaky:build", cwd=repository)
    assert done.returncode == 2
    assert "fresh.py was imported from the other side's folder" in done.stdout


def test_gives_up_after_the_timeout(verify, repository):
    done = verify("checks.builders:plain", "--timeout", "0.5", cwd=repository)
    assert done.returncode == 2
    assert "could not run before (Keras 2): timed out after 0.5 s" in done.stdout


def test_the_wrong_keras_gets_the_command_that_creates_the_right_one(tfmigrate, repository):
    done = tfmigrate("verify", "checks.builders:plain", "--before-python", sys.executable, cwd=repository)
    assert done.returncode == 2
    assert "has Keras 3" in done.stdout
    assert "-m venv .venv-keras2 && .venv-keras2/bin/python -m pip install tensorflow==2.15.1\n" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "side", "cause"),
    [
        (["--before-ref", "no-such-tag"], "before", "cannot read revision no-such-tag"),
        (["--before", "missing"], "before", "missing is not a folder"),
        (["--after", "missing"], "after", "missing is not a folder"),
        (["--after", "checks"], "before", "does not exist at revision HEAD"),
        (["--after-python", "missing"], "after", 'pip install "tensorflow>=2.16"'),
        (["--before-python", "../bare/bin/python"], "before", "No module named 'tensorflow'"),
    ],
)
def test_exits_2_with_the_side_and_the_cause(tfmigrate, repository, arguments, side, cause):
    venv.create(repository.parent / "bare", symlinks=os.name != "nt")
    done = tfmigrate("verify", "checks.builders:plain", "--output-format", "json", *arguments, cwd=repository)
    [verdict] = json.loads(done.stdout)
    assert (done.returncode, verdict["error"]["side"]) == (2, side)
    assert cause in verdict["error"]["cause"]


def test_outside_git_it_asks_for_the_old_code(tfmigrate, tmp_path):
    done = tfmigrate("verify", "net:build", cwd=tmp_path, GIT_CEILING_DIRECTORIES=str(tmp_path.parent))
    assert done.returncode == 2
    assert "--before DIR" in done.stdout


@pytest.mark.parametrize(
    "arguments", [["net"], ["net:"], ["net:build", "--rtol", "nan"], ["net:build", "--timeout", "0"]]
)
def test_refuses_bad_arguments(tfmigrate, tmp_path, arguments):
    done = tfmigrate("verify", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert f"{arguments[-1]!r} is not" in done.stderr
