"""The cache never changes a result."""

import os
import pickle
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.command import COMMAND, environment, findings, git
from harness.programs import HEADER, check, places, project
from tfmigrate import api
from tfmigrate.engine import cache, units

NAMES = ["a", "b", "c", "d", "pkg/e", "pkg/__init__"]
BODIES = [
    "def run(x):\n    return tf.exp(x)\n",
    "def run(x):\n    return tf.exp(layers.Dense(2)(x))\n",
    "def run(x):\n    return other.run(x)\n",
    "def run(x):\n    return int(tf.shape(x)[0])\n",
    "def run(x):\n    return x.map(tf.io.read_file)\n",
    "def run(state):\n    return tf.abs(state['kept'])\n",
    "def run(state):\n    state['kept'] = layers.Input((2,))\n",
    "def run(x):\n    return layers.Input((2,))\n",
    "tf.abs(other.run(layers.Input((2,))))\n",
    "other.run(tf.ones((1, 2)))\n",
    "tf.function(other.run)(tf.ones(2))\n",
    "other.run(tf.data.Dataset.list_files('*').batch(2))\n",
    "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\n",
    "def broken(:\n",
]
FAULTY = {
    "pyproject.toml": "",
    "ops.py": HEADER + BODIES[0],
    "main.py": HEADER + "import ops\nops.run(layers.Input((2,)))\n",
}
FOUND = ["ops.py:4 TFM101 error"]


def some_module(dice):
    other = dice.choice(NAMES).replace("/__init__", "").replace("/", ".")
    text = (
        "\n" * dice.randrange(3)
        + f"{HEADER}import {other} as other\n"
        + "".join(dice.sample(BODIES, dice.randint(1, 2)))
    )
    return text.replace(HEADER, "") if dice.random() < 0.15 else text


@pytest.mark.parametrize("seed", range(8))
def test_cached_runs_equal_fresh_ones_through_edits(seed, tmp_path, monkeypatch):
    dice = random.Random(seed)
    monkeypatch.chdir(project(tmp_path, {"pyproject.toml": "", **{f"{name}.py": some_module(dice) for name in NAMES}}))
    settings, seen = {}, set()
    for step in range(40):
        path, other = (Path(f"{name}.py") for name in dice.sample(NAMES, 2))
        action = dice.choice(["edit"] * 5 + ["rename", "delete", "settings", "version", "fix"])
        if action == "edit" or not path.exists():
            path.write_text(some_module(dice))
        elif action == "rename":
            path.replace(other)
        elif action == "delete":
            path.unlink()
        elif action == "settings":
            settings = dice.choice(
                [{}, {"keras_version": 2}, {"keras_ops": True}, {"assume_keras_tensors": ["[ab].py"]}]
            )
        elif action == "version":
            monkeypatch.setattr(cache, "_installation", lambda step=step: bytes([step]))
        targets = path if path.exists() and dice.random() < 0.3 else "."
        command = api.fix if action == "fix" else api.check
        cached, fresh = (command(targets, api.Options(no_cache=off, **settings)) for off in (False, True))
        assert cached == fresh == command(targets, api.Options(**settings))
        seen.update(it.code for it in fresh.diagnostics)
    assert seen


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that are analysed from now on."""
    names, analyse = [], units.Library.analyse
    monkeypatch.setattr(
        units.Library, "analyse", lambda self, path: names.append(Path(path).name) or analyse(self, path)
    )
    return names


OPS = HEADER + "def spare():\n    return 1\n\ndef used(x):\n    return helper(x)\n\ndef helper(x):\n    return len(x)\n"
USER = HEADER + "import ops\nimport later\nops.used(tf.data.Dataset.range(2))\nops.missing()\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"plain.py": "x = 2\n"}, []),
        ({"main.py": USER + "# edited\n"}, ["main.py"]),
        ({"ops.py": "# moved down\n" + OPS}, ["ops.py"]),
        ({"ops.py": OPS + "LIMIT = 3\n"}, ["ops.py"]),
        ({"ops.py": OPS.replace("return 1", "return 1 + 2")}, ["ops.py"]),
        ({"ops.py": OPS.replace("len(x)", "x")}, ["main.py", "ops.py"]),
        ({"ops.py": OPS + "def len(x):\n    return x\n"}, ["main.py", "ops.py"]),
        ({"ops.py": OPS + "missing = spare\n"}, ["main.py", "ops.py"]),
        ({"ops.py": OPS + "spare()\n"}, ["main.py", "ops.py"]),
        ({"new.py": HEADER}, ["new.py"]),
        ({"later.py": "x = 1\n"}, ["main.py"]),
    ],
)
def test_only_what_an_edit_can_reach_is_analysed_again(tmp_path, analysed, files, expected):
    project(tmp_path, {"pyproject.toml": "", "ops.py": OPS, "main.py": USER, "alone.py": HEADER, "plain.py": "x = 1\n"})
    check(tmp_path, no_cache=False)
    analysed.clear()
    cached = check(project(tmp_path, files), no_cache=False)
    assert analysed == expected
    assert cached == check(tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "expected"), [("", "LIMIT = 3\n", ["ops.py"]), ("# moved\n", "", ["main.py", "ops.py"])]
)
def test_a_fix_in_another_file_outlasts_edits_below_it(tmp_path, analysed, before, after, expected):
    ops = FAULTY["ops.py"] + "SPARE = 1\n"
    check(project(tmp_path, {**FAULTY, "ops.py": ops}), no_cache=False)
    analysed.clear()
    check(project(tmp_path, {"ops.py": before + ops + after}), no_cache=False)
    assert analysed == expected
    assert api.fix(tmp_path) == api.fix(tmp_path, api.Options(no_cache=True))


@pytest.mark.parametrize("keras_ops", [False, True])
def test_a_second_run_over_every_fixture_analyses_nothing(tmp_path, analysed, keras_ops):
    folder = shutil.copytree(
        Path(__file__).parents[2] / "fixtures", tmp_path / "fixtures", ignore=shutil.ignore_patterns("*.toml")
    )
    first = check(project(folder, {"pyproject.toml": ""}), no_cache=False, keras_ops=keras_ops)
    assert len(analysed) > 100
    analysed.clear()
    assert check(folder, no_cache=False, keras_ops=keras_ops) == first
    assert check(project(folder, {"new.py": ""}), no_cache=False, keras_ops=keras_ops).diagnostics == first.diagnostics
    assert analysed == first.notices == []


def test_a_file_name_that_is_not_utf_8_costs_only_that_file(tmp_path, analysed):
    odd = os.fsdecode(b"caf\xe9.py")
    check(project(tmp_path, {**FAULTY, odd: HEADER}), no_cache=False)
    analysed.clear()
    assert places(check(project(tmp_path, {"new.py": ""}), no_cache=False)) == FOUND
    assert analysed == [odd]


def test_an_entry_that_we_wrote_and_cannot_read_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(units, "short_key", str)
    check(project(tmp_path, {**FAULTY, "main.py": FAULTY["main.py"] + "ops.run(1.0)\n"}), no_cache=False)
    again = check(project(tmp_path, {"new.py": ""}), no_cache=False)
    assert places(again) == FOUND
    assert ["cannot be read back" in notice.message for notice in again.notices] == [True]


class Bomb:
    def __reduce__(self):
        return os.mkdir, ("exploded",)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"!", lambda data: pickle.dumps(Bomb())],
    ids=["empty", "cut", "changed", "pickle"],
)
def test_damaged_entries_are_ignored(damage, tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path, FAULTY))
    check(".", no_cache=False)
    for entry in Path(".tfmigrate_cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert places(check(".", no_cache=False)) == FOUND
    assert not Path("exploded").exists()


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    project(tmp_path, {**FAULTY, ".tfmigrate_cache": "a file is in the way, which stops root too"})
    assert places(check(tmp_path, no_cache=False)) == FOUND


def test_parallel_runs_share_a_cache_that_git_ignores(tmp_path):
    git(project(tmp_path, FAULTY), "init")
    command = [COMMAND, "check", "--output-format", "json"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, env=environment()) for _ in range(4)]
    assert len({run.communicate()[0] for run in runs}) == 1
    assert [it["path"] for it in findings(tmp_path)] == ["ops.py"]
    assert (tmp_path / ".tfmigrate_cache" / "analyses").exists()
    assert b"cache" not in git(tmp_path, "status", "--porcelain")
