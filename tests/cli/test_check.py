import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from harness.command import BROKEN, CLEAN, COMMAND, GRAPH_FAULT, environment, findings, reported, tfmigrate, write


def test_version_is_that_of_the_distribution(tmp_path):
    as_module = subprocess.run([sys.executable, "-m", "tfmigrate", "--version"], capture_output=True, text=True)
    assert as_module.stdout == tfmigrate(tmp_path, "--version").text == f"tfmigrate {version('tfmigrate')}\n"


def test_clean_code_exits_0(tmp_path):
    outcome = tfmigrate(write(tmp_path, {"a.py": CLEAN}), "check")
    assert (outcome.status, outcome.text, outcome.errors) == (0, "No findings in 1 file.\n", "")


def test_a_finding_shows_its_line_evidence_and_fix(tmp_path):
    outcome = tfmigrate(write(tmp_path, {"net/a.py": BROKEN}), "check")
    assert outcome.status == 1
    assert outcome.text.startswith("error TFM101: ")
    assert "  --> net/a.py:4:5\n 4 | y = tf.exp(x)\n   |     ^^^^^^^^^\n  why: " in outcome.text
    assert "(net/a.py:3)\n" in outcome.text
    assert outcome.text.endswith(
        "Found 1 error in 1 file (1 checked).\n  1 can be fixed with `tfmigrate fix --write`\n"
    )


def test_json_has_the_documented_fields_and_paths_from_the_working_folder(tmp_path):
    write(tmp_path, {"net/a.py": BROKEN, "docs/index.md": ""})
    [found] = findings(tmp_path / "docs", tmp_path / "net")
    place = {"path": "../net/a.py", "line": 4, "column": 5, "end_line": 4, "end_column": 14, "cell": None}
    assert found.items() >= {"code": "TFM101", "name": "keras-tensor-op", "severity": "error", **place}.items()
    assert (found["fix"], "tf.exp" in found["message"]) == ("safe", True)
    assert (found["evidence"][0]["path"], found["evidence"][0]["line"]) == ("../net/a.py", 3)


def test_named_files_are_read_in_their_project_and_alone_reported_and_fixed(tmp_path):
    caller = BROKEN + "from blocks import head\nhead(x)\n"
    blocks = "import tensorflow as tf\n\n\ndef head(x):\n    return tf.exp(x)\n"
    write(tmp_path, {"pyproject.toml": "", "model.py": caller, "blocks.py": blocks})
    assert reported(tmp_path, "blocks.py") == ["blocks.py:5 TFM101"]
    assert tfmigrate(tmp_path, "fix", "--write", "blocks.py").status == 0
    assert "as_layer(tf.exp)(x)" in (tmp_path / "blocks.py").read_text()
    assert (tmp_path / "model.py").read_text() == caller


def test_standard_input_stands_in_for_the_named_file(tmp_path):
    write(tmp_path, {"a.py": CLEAN, "inputs.py": "import keras\nx = keras.Input((3,))\n"})
    piped = b"import tensorflow as tf\nfrom inputs import x\ntf.exp(x)\n"
    assert reported(tmp_path, "--stdin-filename", "a.py", stdin=piped) == ["a.py:3 TFM101"]
    assert reported(tmp_path, "-", stdin=BROKEN.encode()) == ["-:4 TFM101"]


def test_statistics_count_each_rule(tmp_path):
    write(tmp_path, {"a.py": BROKEN, "b.py": BROKEN, "c.py": GRAPH_FAULT})
    lines = tfmigrate(tmp_path, "check", "--statistics").text.splitlines()
    assert [line.split()[:3] for line in lines[:2]] == [
        ["2", "TFM101", "keras-tensor-op"],
        ["1", "TFM201", "constant-of-tensor"],
    ]
    assert [(row["code"], row["count"]) for row in findings(tmp_path, "--statistics")] == [("TFM101", 2), ("TFM201", 1)]


def test_a_missing_path_exits_2_and_the_others_are_checked(tmp_path):
    write(tmp_path, {"a.py": BROKEN})
    outcome = tfmigrate(tmp_path, "check", "gone.py", "--output-format", "json", "a.py", "--exit-zero")
    assert (outcome.status, outcome.errors) == (2, "error: gone.py: cannot be read: No such file or directory\n")
    assert len(json.loads(outcome.output)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "usage: tfmigrate"),
        (["chek"], "did you mean `check`?"),
        (["src"], "run `tfmigrate check src`"),
        (["fix", "--wirte"], "did you mean `--write`?"),
        (["check", "--jobs", "0"], "expected a number from 1"),
        (["check", "--select", "keras-tensor-ops"], "did you mean `keras-tensor-op`?"),
        (["check", "--per-file-ignores", "TFM101"], "takes GLOB:RULE"),
        (["check", "-", "a.py"], "standard input cannot be combined"),
        (["check", "--trace", "gone.json"], "gone.json"),
        (["fix", "--keras-ops", "--keras-version", "2"], "keras-ops needs Keras 3"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(tmp_path, arguments, message):
    outcome = tfmigrate(tmp_path, *arguments)
    assert (outcome.status, outcome.output) == (2, b"")
    assert message in outcome.errors


@pytest.mark.parametrize("command", ["verify", "trace"])
def test_the_commands_that_run_code_are_wired_in(tmp_path, command):
    outcome = tfmigrate(tmp_path, command, "--help")
    assert (outcome.status, f"tfmigrate {command}" in outcome.text) == (0, True)


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    write(tmp_path, {"a.py": BROKEN})
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND, "check"], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, env=environment())
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_check_imports_nothing_heavy_and_runs_no_user_code(tmp_path):
    write(tmp_path, {"a.py": BROKEN + "open('ran', 'w')\n"})
    errors = tfmigrate(tmp_path, "check", env={"PYTHONPROFILEIMPORTTIME": "1"}).errors
    imported = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert "libcst" in imported
    assert imported.isdisjoint({"tensorflow", "keras", "numpy", "rich", "libcst.matchers", "tfmigrate.runtime"})
    assert not (tmp_path / "ran").exists()


def test_the_cache_lies_at_the_project_root_unless_told_otherwise(tmp_path):
    write(tmp_path, {"setup.py": "", "src/a.py": BROKEN})

    def folders_after(*arguments, **env):
        tfmigrate(tmp_path / "src", "check", *arguments, env=env)
        return {path.name for path in tmp_path.iterdir() if path.is_dir()} - {"src"}

    assert folders_after("--no-cache") == set()
    assert folders_after("--cache-dir", "../flag", TFMIGRATE_CACHE_DIR="../variable") == {"flag"}
    assert folders_after(TFMIGRATE_CACHE_DIR="../variable") == {"flag", "variable"}
    assert folders_after() == {"flag", "variable", ".tfmigrate_cache"}
