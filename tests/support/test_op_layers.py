"""Runs each `check_*` function of the scripts in op_layers_scripts on real TensorFlow, beside the support code."""

import re
import shutil
from pathlib import Path

import pytest

from tfmigrate.fixes.bundle import bundle, has_piece

SCRIPTS = Path(__file__).with_name("op_layers_scripts")


def checks(*scripts):
    found = ((it, re.findall(r"^def (check_\w+)", (SCRIPTS / f"{it}.py").read_text(), re.MULTILINE)) for it in scripts)
    return [f"{script}.{name}" for script, names in found for name in names]


@pytest.fixture
def run(tmp_path):
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "op_layers.py").write_text(
        bundle(filter(has_piece, re.findall(r"\w+", "".join(map(Path.read_text, SCRIPTS.glob("*.py"))))))
    )

    def run_in_fresh_process(tensorflow, function):
        main = tmp_path / "main.py"
        main.write_text(f"import {function.partition('.')[0]}\n{function}()\n")
        error = tensorflow.run(main)
        assert not error, error

    return run_in_fresh_process


@pytest.mark.parametrize("check", checks("both_versions", "pieces", "building", "saving", "safe_mode"))
def test_on_keras_3(run, each_keras3, check):
    run(each_keras3, check)


@pytest.mark.parametrize("check", checks("both_versions", "pieces"))
def test_on_keras_2(run, keras2, check):
    run(keras2, check)


def test_ops_equal_their_eager_results(run, each_keras3):
    run(each_keras3, "comparisons.compare_with_eager")


def test_ops_that_accept_xla_compile(run, each_keras3):
    run(each_keras3, "comparisons.compare_under_xla")


def test_ops_reload_in_a_fresh_process(run, each_keras3):
    run(each_keras3, "comparisons.save_all_ops")
    run(each_keras3, "comparisons.compare_reloaded")


def test_values_shapes_names_and_noise_equal_keras_2(run, keras2, each_keras3):
    run(keras2, "comparisons.record")
    run(each_keras3, "comparisons.compare_with_record")


def test_models_of_two_packages_load_with_either_copy(run, each_keras3):
    run(each_keras3, "saving.save_with_two_copies")
    run(each_keras3, "saving.load_with_one_copy")
