"""Each `#:` comment in the programs beside this file lists what `tfmigrate dump` says of the code before it."""

import json
import shutil
from pathlib import Path

import pytest

from harness.command import BROKEN, notebook, tfmigrate, write

PROGRAMS = sorted(Path(__file__).with_name("inference").glob("*.py"))


def dumped(folder, name):
    outcome = tfmigrate(folder, "dump", "--output-format", "json", name)
    assert (outcome.status, outcome.errors) == (0, "")
    return json.loads(outcome.output)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_values_are_as_the_comments_say(program, tmp_path):
    shutil.copy(program, tmp_path)
    expected, number = {}, 0
    for index, line in enumerate(program.read_text().split("\n"), 1):
        code, _, comment = line.partition("#: ")
        number = index if code.strip() else number
        if comment:
            expected.setdefault(number, set()).update(comment.split("; "))
    said = {number: set() for number in expected}
    for row in dumped(tmp_path, program.name):
        if row["name"] and row["line"] in expected:
            context = f"[{row['context']}] " if min(expected[row["line"]]).startswith("[") else ""
            said[row["line"]].add(f"{context}{row['name']}: {row['value']}")
    assert said == expected


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_programs_run(program, tmp_path, keras3):
    assert keras3.run(shutil.copy(program, tmp_path)) == ""


def test_callers_in_other_files_count(tmp_path):
    main = "import keras\nfrom blocks import same\n\nsame(keras.Input((3,)))\n"
    write(tmp_path, {"blocks.py": "def same(x):\n    pass\n", "main.py": main})
    assert tfmigrate(tmp_path, "dump", "blocks.py").text == (
        "blocks.py:1 [eager] x: KerasTensor float32 (None, 3)\n"
        "blocks.py:1 [no known caller] x: unknown\n"
        "blocks.py:2 [eager]\n"
        "blocks.py:2 [no known caller]\n"
    )


def test_a_notebook_is_shown_by_cell(tmp_path):
    write(tmp_path, {"a.ipynb": notebook("size = 3", "%time\nmore = size + 1")})
    assert dumped(tmp_path, "a.ipynb")[-1] == {"cell": 2, "line": 2, "context": "eager", "name": "more", "value": "4"}


@pytest.mark.parametrize(("name", "cause"), [("bad.py", "syntax"), ("gone.py", "cannot be read"), (".", "is a folder")])
def test_bad_input_exits_2(tmp_path, name, cause):
    outcome = tfmigrate(write(tmp_path, {"bad.py": BROKEN + "def ("}), "dump", name)
    assert (outcome.status, outcome.text, cause in outcome.errors) == (2, "", True)
