import re

import pytest

import tfmigrate as api
from harness.command import BROKEN, GRAPH_FAULT, findings, reported, tfmigrate, write

FILES = {"keras_op.py": BROKEN, "tests/deep/graph.py": GRAPH_FAULT}
KERAS_OP, GRAPH = "keras_op.py:4 TFM101", "tests/deep/graph.py:6 TFM201"


def configured(folder, table, files=FILES):
    return write(folder, {**files, "pyproject.toml": f"[tool.tfmigrate]\n{table}\n"})


@pytest.mark.parametrize(
    ("table", "flags", "expected"),
    [
        ("select = ['TFM2']", ["--select", "TFM2"], [GRAPH]),
        ("ignore = ['constant-of-tensor']", ["--ignore", "TFM3,TFM201"], [KERAS_OP]),
        ("exclude = ['tests']", ["--exclude", "tests"], [KERAS_OP]),
        ("per-file-ignores = {'tests/*' = ['TFM']}", ["--per-file-ignores", "tests/*:TFM"], [KERAS_OP]),
        ("keras-version = 2", ["--keras-version", "2"], [GRAPH]),
    ],
)
def test_each_key_has_a_matching_flag(tmp_path, table, flags, expected):
    assert reported(configured(tmp_path, table)) == expected
    assert reported(tmp_path, "--isolated", *flags) == expected


def test_flags_override_the_file(tmp_path):
    configured(tmp_path, "ignore = ['TFM101']\nexclude = ['tests']")
    assert reported(tmp_path, "--select", "ALL", "--exclude", "other") == [KERAS_OP, GRAPH]
    assert reported(tmp_path, "--select", "ALL", "--extend-exclude", "other") == [KERAS_OP]


def test_the_longest_prefix_decides(tmp_path):
    assert reported(configured(tmp_path, "select = ['ALL', 'TFM201']\nignore = ['TFM']")) == [GRAPH]


def test_each_file_gets_the_nearest_table_wherever_the_run_starts(tmp_path):
    configured(tmp_path, "ignore = ['TFM101']", {**FILES, "plain/pyproject.toml": "{{ x }}", "plain/a.py": BROKEN})
    configured(tmp_path / "sub", "ignore = ['TFM201']")
    assert reported(tmp_path / "plain", "..") == [f"../sub/{KERAS_OP}", f"../{GRAPH}"]
    assert reported(tmp_path, "--config", "pyproject.toml", "sub") == [f"sub/{GRAPH}"]


def test_gitignore_and_virtual_environments_are_respected(tmp_path):
    write(tmp_path, {**FILES, ".gitignore": "deep/", "py311/pyvenv.cfg": "", "py311/lib/a.py": BROKEN})
    assert reported(tmp_path) == [KERAS_OP]


def test_warnings_fail_the_run_unless_told_not_to(tmp_path):
    rescued = "import tensorflow as tf\n\n\n@tf.function\ndef size(x):\n    return int(tf.shape(x)[0])\n"
    assert [found["severity"] for found in findings(configured(tmp_path, "fail-on = 'error'", {"a.py": rescued}))] == [
        "warning"
    ]
    assert tfmigrate(tmp_path, "check").status == 0
    assert tfmigrate(tmp_path, "check", "--isolated").status == 1


def test_the_engines_settings_reach_it(tmp_path):
    unknown = "import tensorflow as tf\n\n\ndef head(x):\n    return tf.exp(x)\n"
    configured(tmp_path, "assume-keras-tensors = ['ops/*']\nkeras-ops = true", {"ops/a.py": unknown, "b.py": unknown})
    assert reported(tmp_path) == ["ops/a.py:5 TFM101"]
    assert "ops.exp(x)" in tfmigrate(write(tmp_path, {"c.py": BROKEN}), "fix", "c.py").text


def test_an_unknown_key_stops_the_command_with_a_suggestion(tmp_path):
    outcome = tfmigrate(configured(tmp_path, "per_file_ignores = {}"), "check")
    assert (outcome.status, outcome.output) == (2, b"")
    assert outcome.errors == (
        "error: pyproject.toml: unknown key `per_file_ignores` in [tool.tfmigrate]; did you mean `per-file-ignores`?\n"
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("ignore = ['TMF101']", "pyproject.toml: ignore: unknown rule `TMF101`; did you mean `TFM101`?"),
        ("per-file-ignores = {'a.py' = ['E501']}", "per-file-ignores: unknown rule `E501`"),
        ("select = 'TFM101'", "got `str` - at `tool.tfmigrate.select`"),
        ("keras-version = 4", "at `tool.tfmigrate.keras-version`"),
        ("exclude = ['!keep.py']", "is negated"),
        ("select = [", "pyproject.toml is not valid TOML"),
        ("baseline = 'gone.json'", "gone.json does not exist"),
    ],
)
def test_a_bad_value_is_named(tmp_path, table, message):
    with pytest.raises(api.UsageError, match=re.escape(message)):
        api.check(configured(tmp_path, table))
