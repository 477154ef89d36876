import ast
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.command import findings
from tfmigrate.config.trace_file import read_trace

TRACED = Path(__file__).parent / "traced"


@pytest.fixture(scope="module")
def traced(tfmigrate, tmp_path_factory):
    """A program that fails at its last line, with a library and a sitecustomize in an environment of its own."""
    project = tmp_path_factory.mktemp("trace").resolve() / "project"
    shutil.copytree(TRACED, project)
    libraries = project / ".venv" / "site-packages"
    libraries.mkdir(parents=True)
    (libraries / "library.py").write_text("import tensorflow as tf\ndef cosine(x):\n    return tf.cos(x)\n")
    (libraries / "sitecustomize.py").write_text("import sys\nsys.site_was_customized = True\n")
    arguments = "trace", "--output", "trace.json", "--", sys.executable, "program.py"
    return project, tfmigrate(*arguments, cwd=project, PYTHONPATH=str(libraries), PYTHONDONTWRITEBYTECODE="")


def marked_calls(path):
    for number, line in enumerate(path.read_text().splitlines(), 1):
        for op, argument in re.findall(r"((?:tf|keras)\.[\w.]+) ?(\w*)", line.partition("  # ")[2]):
            yield number, op, (int(argument) if argument.isdigit() else argument,) if argument else ()


def source_of(call, path):
    line, column, end_line, end_column = call.span
    node = ast.Call(lineno=line, col_offset=column, end_lineno=end_line, end_col_offset=end_column)
    return ast.get_source_segment(path.read_text(), node)


def test_records_exactly_the_projects_own_calls_and_those_of_its_child_processes(traced):
    project, _ = traced
    calls, problems = read_trace(project / "trace.json")
    assert not problems
    assert {path: {(call.line, call.op, call.arguments) for call in found.calls} for path, found in calls.items()} == {
        project / name: set(marked_calls(project / name)) for name in ("blocks.py", "program.py")
    }


def test_a_span_is_the_call_expression(traced):
    project, _ = traced
    path = project / "blocks.py"
    sources = {call.op: source_of(call, path) for call in read_trace(project / "trace.json")[0][path].calls}
    assert sources["keras.backend.mean"] == "K.mean(edges, axis=-1)"
    assert sources["tf.math.reduce_max"] == "functools.partial(tf.reduce_max, axis=-1)(x)"


def test_the_model_computes_what_the_ops_do_and_sitecustomize_still_runs(traced):
    assert traced[1].stdout == "built True\n"


def test_another_failure_still_ends_the_command_with_its_status(traced):
    _, done = traced
    assert done.returncode == 1
    assert "Input to reshape is a tensor with 3 values" in done.stderr
    assert "Recorded 9 calls in 2 files" in done.stderr
    assert "ended with status 1" in done.stderr


def test_names_the_ops_that_no_fix_can_reach(traced):
    assert re.findall(r"not recorded: (\S+) at (\S+):", traced[1].stderr) == [
        ("tf.math.cos", ".venv/site-packages/library.py"),
        ("tf.math.sin", "blocks.py"),
        ("tf.math.exp", "blocks.py"),
    ]


def test_writes_no_bytecode(traced):
    assert not (traced[0] / "__pycache__").exists()


def test_traces_pytest_and_finds_calls_inside_rewritten_asserts(tfmigrate, tmp_path):
    test = tmp_path / "test_net.py"
    test.write_text(
        "import keras, tensorflow as tf\n"
        "def test_shape():\n"
        "    x = keras.Input((4,))\n"
        "    assert len('é') and tuple(tf.square(x).shape) == (None, 4)\n"
        "    assert (tf.RaggedTensor\n"
        "        .from_tensor(x)).ragged\n",
        encoding="utf-8",
    )
    command = sys.executable, "-m", "pytest", "-p", "no:cacheprovider"
    done = tfmigrate("trace", "-o", "trace.json", "--", *command, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    calls = read_trace(tmp_path / "trace.json")[0][test.resolve()].listed()[0]
    assert [source_of(call, test) for call in calls] == ["tf.square(x)", "tf.RaggedTensor\n        .from_tensor(x)"]


def test_the_trace_is_saved_while_the_command_runs_and_survives_a_kill(tmp_path):
    (tmp_path / "train.py").write_text("import tensorflow as tf\ntf.abs(tf.keras.Input((4,)))\ninput()\n")
    command = [sys.executable, "-m", "tfmigrate", "trace", "-o", "trace.json", "--", sys.executable, "-m", "train"]
    trace = tmp_path / "trace.json"
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not (trace.exists() and "tf.math.abs" in trace.read_text()):
            time.sleep(0.2)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert [call.line for it in read_trace(trace)[0].values() for call in it.calls] == [2]


def test_one_trace_repairs_ops_named_in_a_file(tfmigrate, keras3, tmp_path):
    (tmp_path / "ops.txt").write_text("tanh square")
    program = tmp_path / "program.py"
    program.write_text(
        "import numpy as np\n"
        "import tensorflow as tf\n"
        "\n"
        "first, second = [getattr(tf.math, name) for name in open('ops.txt').read().split()]\n"
        "inputs = tf.keras.Input((2,))\n"
        "model = tf.keras.Model(inputs, second(first(inputs)))\n"
        "np.testing.assert_allclose(model(np.array([[0.5, -2.0]])), np.tanh([[0.5, -2.0]]) ** 2, rtol=1e-5)\n"
    )
    assert "KerasTensor" in keras3.run(program)

    assert tfmigrate("trace", "-o", "trace.json", "--", sys.executable, "program.py", cwd=tmp_path).returncode == 0
    fixed = tfmigrate("fix", "--write", "--trace", "trace.json", cwd=tmp_path)
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    assert keras3.run(program) == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "trace.json", "--", "train.py"], "no such command"),
        (["-o", "missing/trace.json", "--", sys.executable, "-V"], "No such file or directory"),
        (["-o", "trace.json", "--root", "missing", "--", sys.executable, "-V"], "is not a folder"),
        (["-o", "trace.json", "--", sys.executable, "-c", "pass"], "never imported Keras"),
        (["-o", "trace.json"], "COMMAND"),
    ],
)
def test_exits_2_with_the_cause(tfmigrate, tmp_path, arguments, cause):
    done = tfmigrate("trace", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_refuses_keras_2(tfmigrate, keras2_python, tmp_path):
    done = tfmigrate("trace", "-o", "trace.json", "--", keras2_python, "-c", "import keras", cwd=tmp_path)
    assert done.returncode == 2
    assert "needs Keras 3" in done.stderr


def test_values_and_modes_serve_every_kind_of_rule(tfmigrate, tmp_path):
    program = Path(shutil.copy(TRACED / "opaque.py", tmp_path))
    marked = re.findall(r"# (TFM\d+)", program.read_text())
    assert tfmigrate("trace", "-o", "trace.json", "--", sys.executable, "opaque.py", cwd=tmp_path).returncode == 0

    assert findings(tmp_path) == []
    found = findings(tmp_path, "--trace", "trace.json")
    assert [(it["code"], it["severity"]) for it in found] == [(code, "error") for code in marked]
    assert all("recorded run" in " ".join(step["note"] for step in it["evidence"]) for it in found)
