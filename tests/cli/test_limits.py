"""What cannot be processed is named with its cause and left alone, and costs no other file."""

import pytest

from harness.command import BROKEN, notebook, reported, snapshot, tfmigrate, write

HEAD = "import tensorflow as tf\n\nx = tf.keras.Input((3,))\n"
REFUSED = {
    "brackets.py": (HEAD + f"y = {'[' * 5000}{']' * 5000}\n", "nested"),
    "brackets.ipynb": (notebook(f"y = {'[' * 5000}{']' * 5000}"), "nested"),
    "endless_sum.py": (HEAD + f"y = {' + '.join(['x'] * 50_000)}\n", "too long"),
    "endless_sum.ipynb": (notebook(HEAD + f"y = {' + '.join(['x'] * 50_000)}"), "too long"),
    "python2.py": (BROKEN + "print 'done'\n", "Python 2"),
    "python2_without_tensorflow.py": ("print 'done'\n", "Python 2"),
    "unfinished.py": (BROKEN + "def f(:\n", "line 5"),
    "undecodable.py": (BROKEN.encode() + b"# \xe9\n", "byte 0xe9 on line 5"),
    "utf16.py": (BROKEN.encode("utf-16"), "UTF-16"),
    "conflict.ipynb": ("<<<<<<< HEAD\n" + notebook(BROKEN), "not a Jupyter notebook"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("refused"), {name: content for name, (content, _) in REFUSED.items()})
    before = snapshot(write(folder, {"good.py": BROKEN}))
    return tfmigrate(folder, "fix", "--write"), before, snapshot(folder)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refused_file_is_named_and_untouched(refusals, name):
    outcome, before, after = refusals
    [message] = [line for line in outcome.errors.splitlines() if line.startswith(f"error: {name}: ")]
    assert REFUSED[name][1] in message
    assert after[name] == before[name]


def test_the_other_files_are_still_fixed(refusals):
    outcome, _, after = refusals
    assert (outcome.status, b"as_layer(tf.exp)(x)" in after["good.py"]) == (2, True)
    assert f"{len(REFUSED)} files could not be processed in full" in outcome.text


def test_a_60_megabyte_file_is_refused_unread(tmp_path):
    write(tmp_path, {"huge.py": BROKEN + "z = 1\n" * 10_000_000})
    forbid_reading = """
import sys
def refuse(event, arguments):
    assert not (event == "open" and str(arguments[0]).endswith("huge.py"))
sys.addaudithook(refuse)
"""
    outcome = tfmigrate(tmp_path, "check", prelude=forbid_reading)
    assert (outcome.status, outcome.errors) == (2, "error: huge.py: too large: 60.0 MB, and the limit is 2 MB\n")


def test_sums_and_elif_chains_of_1000_links_are_checked_and_fixed(tmp_path):
    branches = "".join(f"    elif n == {number}:\n        return {number}\n" for number in range(1, 1000))
    chain = f"{HEAD}def pick(n):\n    if n == 0:\n        return 0\n{branches}    else:\n        return tf.exp(x)\n"
    write(tmp_path, {"chain.py": chain, "sum.py": f"{HEAD}y = tf.exp({' + '.join(['x'] * 1000)})\n"})
    assert reported(tmp_path) == ["chain.py:2006 TFM101", "sum.py:4 TFM101"]
    assert tfmigrate(tmp_path, "fix", "--write").status == 0
    assert (tmp_path / "chain.py").read_text().endswith("return as_layer(tf.exp)(x)\n")
    assert "y = as_layer(tf.exp)(x + x + " in (tmp_path / "sum.py").read_text()


def test_a_crash_in_a_rule_costs_one_file(tmp_path):
    prelude = """
from tfmigrate.lint.registry import rule
@rule("TFM999", "faulty", keras=(2, 3))
def check(facts):
    return [1 / 0 for _ in facts.calls_to("tf.sqrt")]
"""
    write(tmp_path, {"a.py": BROKEN, "b.py": "import tensorflow as tf\ntf.sqrt(4.0)\n"})
    outcome = tfmigrate(tmp_path, "check", "--no-cache", prelude=prelude)
    assert (outcome.status, "a.py:4:5" in outcome.text) == (2, True)
    [message] = outcome.errors.splitlines()
    assert all(part in message for part in ("error: b.py: ", "TFM999", "ZeroDivisionError"))


def test_the_death_of_a_worker_costs_one_file(tmp_path):
    prelude = """
import libcst, os, signal
parse = libcst.parse_module
def parse_or_die(code):
    if "deadly" in code:
        os.kill(os.getpid(), signal.SIGKILL)
    return parse(code)
libcst.parse_module = parse_or_die
"""
    enough_for_workers = f"# {'.' * 100_000}\n"
    files = {f"m{number}.py": BROKEN + enough_for_workers for number in range(5)}
    write(tmp_path, {**files, "m2.py": BROKEN + "deadly = 1\n"})
    outcome = tfmigrate(tmp_path, "check", "--no-cache", "--jobs", "2", prelude=prelude)
    assert (outcome.status, "Found 4 errors in 4 files" in outcome.text) == (2, True)
    [message] = outcome.errors.splitlines()
    assert message.startswith("error: m2.py: ") and "worker" in message


LIBRARY = "import tensorflow as tf\n\n\ndef head(x):\n    return tf.exp(x)\n"
CALLER = "import tensorflow as tf\nimport lib\n\nlib.head(tf.keras.Input((3,)))\n"


def test_a_crash_in_a_caller_fails_the_check_of_what_it_calls(tmp_path):
    prelude = """
from tfmigrate.analysis.models.handlers import HANDLERS
import tfmigrate.analysis.models.dispatch
HANDLERS["keras.Input"] = lambda frame, call: 1 / 0
"""
    write(tmp_path, {"pyproject.toml": "", "lib.py": LIBRARY, "main.py": CALLER, "other.py": BROKEN})
    outcome = tfmigrate(tmp_path, "check", "lib.py", prelude=prelude)
    assert outcome.status == 2
    assert sorted(line.split(": internal error")[0] for line in outcome.errors.splitlines()) == [
        "error: main.py",
        "note: other.py",
    ]


@pytest.mark.parametrize("caller", [CALLER + "def f(:\n", CALLER.encode() + b"# \xe9\n", CALLER.encode("utf-16-le")])
def test_a_caller_that_cannot_be_read_is_named(tmp_path, caller):
    write(tmp_path, {"pyproject.toml": "", "lib.py": LIBRARY, "scripts/main.py": caller, "far/old.py": "print 1\n"})
    outcome = tfmigrate(tmp_path, "check", "lib.py")
    [message] = outcome.errors.splitlines()
    assert (outcome.status, message.startswith("note: scripts/main.py: left out")) == (0, True)


def test_a_file_that_never_names_tensorflow_is_checked_for_its_callers(tmp_path):
    write(tmp_path, {"pyproject.toml": "", "lib.py": "def head(x):\n    return x == 0\n", "main.py": CALLER})
    assert reported(tmp_path, "lib.py") == ["lib.py:2 TFM102"]
