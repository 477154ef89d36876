"""A workspace that lives through edits gives what a fresh run gives."""

import ast
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import libcst
import pytest

from harness.programs import HEADER, check, project
from tfmigrate.engine.options import Request
from tfmigrate.engine.rounds import fix_until_done, resolve
from tfmigrate.engine.workspace import Cancelled, Workspace
from tfmigrate.fixes.copies import Copies

MODULES = ["a", "b", "c", "pkg/__init__", "pkg/a", "pkg/d", "pkg/sub/b"]
NAMES = ["f", "g", "h", "len"]
DEFINITIONS = [
    "def {own}(x):\n    return tf.exp(x)",
    "def {own}(x):\n    return {name}(x)",
    "def {own}(x):\n    return other.{name}(x)",
    "def {own}(x):\n    return layers.Input(x)",
    "def {own}(x):\n    return x.shape.as_list()",
    "def {own}(x):\n    return x.output",
    "def {own}(x):\n    return tf.constant([tf.shape(x)[0], 1])",
    "def {own}(x):\n    x.save_weights(PATH)",
    "def {own}(x):\n    global PATH\n    PATH = x",
    "def {own}(x):\n    return tf.abs(x['kept'])",
    "def {own}(x):\n    x['kept'] = layers.Input((2,))",
    "@{name}\ndef {own}(x):\n    return x.numpy()",
    "@tf.function\ndef {own}(x):\n    return other.{name}(x)",
    "class {own}(layers.Layer):\n    def call(self, x):\n        return other.{name}(x)",
    "{own} = other.{name}",
    "{own} = tf.function",
    "from {module} import {name} as {own}",
    "from {module} import *",
    "PATH = 'w.h5'",
    "# a comment",
    "if tf.random.uniform(()) > 0:\n    {own} = tf.exp",
    *["tf.abs(other.{name}(layers.Input((2,))))", "other.{name}(8)", "other.{name}(tf.keras.Sequential())"] * 2,
    *["other.{name}(layers.Dense(2))", "tf.function(other.{name})(tf.ones(2))", "{name}(tf.ones(2))"] * 2,
]


def some_module_name(dice):
    return dice.choice([".a", ".", *(it.removesuffix("/__init__").replace("/", ".") for it in MODULES)])


def some_definition(dice):
    return dice.choice(DEFINITIONS).format(
        own=dice.choice(NAMES), name=dice.choice(NAMES), module=some_module_name(dice)
    )


def some_module(dice):
    other = some_module_name(dice).strip(".") or "pkg"
    return [f"{HEADER}import {other} as other", *(some_definition(dice) for _ in range(6))]


def edit_definitions(dice, definitions):
    index = dice.randrange(1, len(definitions) + 1)
    action = dice.choice(["insert", "insert", "remove", "move"])
    taken = definitions.pop(dice.randrange(1, len(definitions))) if action != "insert" and definitions[1:] else None
    if action != "remove":
        definitions.insert(index, taken or some_definition(dice))


def outcome(workspace):
    reports = workspace.check()
    return workspace.result(reports), [it.finding for it in reports]


def fresh(contents):
    return Workspace(Request(sorted(contents), contents=dict(contents)))


@pytest.mark.parametrize("seed", range(12))
def test_edits_to_definitions_and_files_never_change_a_result(seed, tmp_path):
    dice = random.Random(seed)
    modules = {tmp_path / f"{name}.py": some_module(dice) for name in MODULES}
    contents = {path: "\n".join([*parts, ""]).encode() for path, parts in modules.items()}
    workspace, seen = fresh(contents), set()
    for _ in range(40):
        path = dice.choice(sorted(modules))
        if path in contents and dice.random() < 0.12:
            del contents[path]
            workspace.remove_file(path)
        else:
            edit_definitions(dice, modules[path])
            contents[path] = "\n".join([*modules[path], "def broken(:" * (dice.random() < 0.05)]).encode()
            workspace.set_file(path, contents[path])
        if dice.random() < 0.1:
            fix_until_done(workspace.branch(), Copies())
        result, findings = outcome(workspace)
        assert (result, findings) == outcome(fresh(contents))
        assert [it.finding for it in workspace.check([str(path)]) if it.finding.path == str(path)] == [
            it for it in findings if it.path == str(path)
        ]
        seen.update(it.code for it in findings)
    assert seen


def test_every_fixture_keeps_its_findings_when_what_it_imports_moves_down(tmp_path):
    """Each program becomes a library, whose definitions another file uses."""
    contents, libraries = {}, {}
    for number, path in enumerate(sorted(Path(__file__).parents[2].glob("fixtures/*/broken/*.py"))[::3]):
        body = ast.parse(path.read_bytes()).body
        kept = [it for it in body if isinstance(it, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)]
        used = [it for it in body if not isinstance(it, ast.FunctionDef | ast.ClassDef)]
        libraries[tmp_path / f"p{number}/lib.py"] = "\n".join(map(ast.unparse, kept)).encode()
        contents[tmp_path / f"p{number}/main.py"] = "\n".join(["from lib import *", *map(ast.unparse, used)]).encode()
    workspace = fresh(contents | libraries)
    assert len(workspace.check()) > 50
    for path, code in libraries.items():
        contents[path] = b"# moved\n" + code.replace(b"\ndef ", b"\nSPARE = 1\ndef ", 1)
        workspace.set_file(path, contents[path])
    assert outcome(workspace) == outcome(fresh(contents))


TWO_FAULTS = HEADER + "x = layers.Input((2,))\na = tf.exp(x)\nb = tf.abs(x)\n"


def test_one_finding_is_resolved_alone_and_the_workspace_stays(tmp_path):
    workspace, copies = fresh({tmp_path / "a.py": TWO_FAULTS.encode()}), Copies()
    reports = workspace.check()
    (change,) = resolve(workspace, reports, reports[1].finding, copies)
    assert "a = tf.exp(x)\nb = as_layer(tf.abs)(x)\n" in change.after.code
    assert [it.after.path.name for it in copies.changes()] == ["op_layers.py"]
    assert workspace.check() == reports


def test_a_cancelled_check_keeps_what_it_had_done(tmp_path):
    contents, steps = {tmp_path / f"{name}.py": TWO_FAULTS.encode() for name in "abc"}, []

    def progress(stage, done, total):
        steps.append((stage, total))
        if stage == "Analysing" and total == 3:
            workspace.cancel()

    workspace = Workspace(Request(sorted(contents), contents=contents, progress=progress))
    with pytest.raises(Cancelled):
        workspace.check()
    steps.clear()
    assert outcome(workspace) == outcome(fresh(contents))
    assert steps == [("Analysing", 2)] * 2


def test_checks_in_threads_leave_the_process_as_it_was(tmp_path):
    project(tmp_path, {f"m{n}.py": TWO_FAULTS * 20 for n in range(8)})
    before = sys.getrecursionlimit(), libcst.CSTNode.__post_init__
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(check, [tmp_path] * 8))
    assert results == [check(tmp_path)] * 8
    assert (sys.getrecursionlimit(), libcst.CSTNode.__post_init__) == before
