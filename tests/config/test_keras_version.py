"""Faults of some releases are reported for those releases."""

import pytest

from harness.programs import HEADER, check, fix, project
from tfmigrate.base.errors import UsageError

SINCE_3_16 = HEADER + "tf.keras.Sequential([layers.Masking(), layers.TimeDistributed(layers.Dense(1))])\n"


def is_reported(folder, files, **options):
    return bool(check(project(folder, {"a.py": SINCE_3_16, **files}), **options).diagnostics)


@pytest.mark.parametrize(
    ("version", "expected"),
    [(3, True), ("3", True), ("3.16", True), ("3.20.1", True), ("3.15", False), ("3.3.3", False), ("2.15", False)],
)
def test_setting(version, expected, tmp_path):
    assert is_reported(tmp_path, {"requirements.txt": "keras==3.10.0"}, keras_version=version) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "numpy\nkeras==3.10.0  # why\n", False),
        ("requirements.txt", "Keras >=3.5, <3.12", False),
        ("requirements.txt", "keras>=3.5", True),
        ("requirements.txt", "keras==2.15.0\ntensorflow==2.15.1", True),
        ("requirements.txt", "keras<3", True),
        ("requirements.txt", "# keras==3.10.0\ntf-keras==3.10.0", True),
        ("pyproject.toml", '[project]\ndependencies = ["keras~=3.10.0"]', False),
        ("pyproject.toml", '[tool.poetry]\n[tool.poetry.dependencies]\nkeras = "~3.10"', False),
        ("pyproject.toml", '[tool.poetry]\n[tool.poetry.dependencies]\nkeras = "^3.10"', True),
        ("setup.cfg", "[options]\ninstall_requires =\n    keras==3.13.*", False),
    ],
)
def test_pin(name, text, expected, tmp_path):
    assert is_reported(tmp_path, {name: text}) == expected


@pytest.mark.parametrize("version", ["4", "3.x", "latest", 0])
def test_what_is_no_release_is_refused(version, tmp_path):
    with pytest.raises(UsageError, match="give 2, 3, or a release"):
        is_reported(tmp_path, {}, keras_version=version)


def test_a_version_guard_follows_the_release(tmp_path):
    code = "import keras, tensorflow as tf\nif keras.__version__.startswith('3.10'):\n    tf.exp(keras.Input((1,)))\n"
    project(tmp_path, {"a.py": code})
    assert [len(check(tmp_path, keras_version=it).diagnostics) for it in (3, "3.10")] == [0, 1]


def test_a_checkpoint_gets_a_name_that_the_oldest_release_takes(tmp_path, oldest_keras3):
    code = """
model = tf.keras.Sequential([layers.Input((1,)), layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(tf.ones((1, 1)), tf.ones((1, 1)), callbacks=[tf.keras.callbacks.ModelCheckpoint("best.h5")])
assert tf.keras.models.load_model("best.h5").get_weights() == model.get_weights()
"""
    project(tmp_path, {"main.py": HEADER + code, "requirements.txt": "keras==3.3.3"})
    assert "must end in `.keras`" in oldest_keras3.run(tmp_path / "main.py")
    fix(tmp_path, unsafe_fixes=True)
    assert oldest_keras3.run(tmp_path / "main.py") == ""
