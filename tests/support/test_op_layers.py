"""Runs each `check_*` function of the scripts in op_layers_scripts on real TensorFlow, beside a copy of the wrapper."""

import ast
import shutil
from pathlib import Path

import pytest

import tfmigrate.support

TEMPLATE = Path(tfmigrate.support.__file__).with_name("op_layers.py")
SCRIPTS = Path(__file__).with_name("op_layers_scripts")


def checks(script):
    body = ast.parse((SCRIPTS / f"{script}.py").read_text()).body
    return [f"{script}.{node.name}" for node in body if getattr(node, "name", "").startswith("check_")]


@pytest.fixture
def run(tmp_path):
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True)
    shutil.copy(TEMPLATE, tmp_path)

    def run_in_fresh_process(tensorflow, function):
        main = tmp_path / "main.py"
        main.write_text(f"import {function.partition('.')[0]}\n{function}()\n")
        error = tensorflow.run(main)
        assert not error, error

    return run_in_fresh_process


@pytest.mark.parametrize("check", checks("both_versions") + checks("building") + checks("saving") + checks("safe_mode"))
def test_on_keras_3(run, keras3, check):
    run(keras3, check)


@pytest.mark.parametrize("check", checks("both_versions"))
def test_on_keras_2(run, keras2, check):
    run(keras2, check)


def test_ops_equal_their_eager_results(run, keras3):
    run(keras3, "comparisons.compare_with_eager")


def test_ops_that_accept_xla_compile(run, keras3):
    run(keras3, "comparisons.compare_under_xla")


def test_ops_reload_in_a_fresh_process(run, keras3):
    run(keras3, "comparisons.save_all_ops")
    run(keras3, "comparisons.compare_reloaded")


def test_values_shapes_names_and_noise_equal_keras_2(run, keras2, keras3):
    run(keras2, "comparisons.record")
    run(keras3, "comparisons.compare_with_record")


def test_models_of_two_packages_load_with_either_copy(run, keras3):
    run(keras3, "saving.save_with_two_copies")
    run(keras3, "saving.load_with_one_copy")


def test_template_stands_alone():
    source = TEMPLATE.read_text()
    tree = ast.parse(source, feature_version=(3, 9))
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert source.startswith('"""Run TensorFlow ops on KerasTensors')
    assert not {name.partition(".")[0] for name in imported} & {"tfmigrate", "__future__"}
    assert "__file__" not in source
