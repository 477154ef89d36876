"""Edits that keep a program's meaning keep its findings."""

import ast
import random
from collections import Counter
from pathlib import Path

import pytest

from harness.command import write
from harness.programs import HEADER, check, places, project

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROGRAMS = {f"{path.parts[-3]}/{path.parts[-2]}_{path.name}": path for path in sorted(FIXTURES.glob("*/*/*.py"))}
REMARKS = (
    "TODO: keras.ops",
    "import tf_keras",
    "mixed_float16",
    "custom_objects",
    "GradientTape",
    "TF_USE_LEGACY_KERAS",
)


def with_comments_and_spaces(tree, draw):
    code = ast.unparse(tree)
    lines = code.split("\n")
    calls = [node.func for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    for line, column in sorted(((it.end_lineno - 1, it.end_col_offset) for it in calls), reverse=True):
        if lines[line].isascii() and lines[line][column : column + 1] == "(" and "{" not in lines[line]:
            lines[line] = f"{lines[line][:column]} {lines[line][column:]}"
    return "\n".join([*(f"# {it}" for it in draw.sample(REMARKS, 3)), *lines, f"# {draw.choice(REMARKS)}"])


def with_swapped_branches(tree, draw):
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp) and node.orelse and draw.random() < 0.8:
            node.test, node.body, node.orelse = ast.UnaryOp(ast.Not(), node.test), node.orelse, node.body
    return ast.unparse(tree)


def with_shuffled_methods(tree, draw):
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and all(
            isinstance(it, ast.FunctionDef) and not it.decorator_list for it in node.body
        ):
            draw.shuffle(node.body)
    return ast.unparse(tree)


def found_in(folder, print_tree):
    draw = random.Random(0)
    trees = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in PROGRAMS.items()}
    write(folder, {f"{name[:-3]}/main.py": print_tree(tree, draw) for name, tree in trees.items()})
    return Counter((it.path.parts[-3:-1], it.code, it.severity, it.fix) for it in check(folder).diagnostics)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return found_in(tmp_path_factory.mktemp("original").resolve(), lambda tree, _: ast.unparse(tree))


@pytest.mark.parametrize("mutation", [with_comments_and_spaces, with_swapped_branches, with_shuffled_methods])
def test_the_fixtures_keep_their_findings(mutation, original, tmp_path):
    assert len(original) > 100
    assert found_in(tmp_path.resolve(), mutation) == original


@pytest.mark.parametrize("position", range(4))
def test_the_faulty_call_is_found_wherever_it_stands(position, tmp_path):
    names = ["stem", "neck", "top"]
    names.insert(position, "head/logits")
    code = "def dense(options):\n    return layers.Dense(1, name=options['name'])\n"
    code += "".join(f"dense({{'name': '{name}'}})\n" for name in names)
    assert [it.name for it in check(project(tmp_path, {"a.py": HEADER + code})).diagnostics] == ["slash-in-name"]


def test_a_method_is_found_under_another_name(tmp_path):
    code = "model = tf.keras.Sequential([layers.Dense(1)])\nsave = model.save_weights\nsave('w.h5')\n"
    assert places(check(project(tmp_path, {"a.py": HEADER + code}))) == ["a.py:5 TFM121 error"]
