"""What import-linter cannot see."""

import ast
from pathlib import Path

import pytest

from harness.command import BROKEN, tfmigrate, write
from tfmigrate.lint.registry import all_rules, rule

ROOT = Path(__file__).parents[1]
ASKERS = [
    path for folder in ("rules", "tfmigrate/lint", "tfmigrate/analysis") for path in (ROOT / folder).rglob("*.py")
]


def reads_text(node):
    """`module.code`, or a search in the `source()` of a node. To copy that into an edit is fine."""
    if isinstance(node, ast.Attribute) and node.attr == "code":
        return ast.unparse(node.value).endswith("module")
    looked_into = []
    if isinstance(node, ast.Compare):
        looked_into = [node.left, *node.comparators]
    elif isinstance(node, ast.Attribute | ast.Subscript):
        looked_into = [node.value]
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("search", "match", "fullmatch", "findall"):
        looked_into = node.args
    return any(isinstance(it, ast.Call) and ast.unparse(it.func) == "source" for it in looked_into)


def test_only_edit_builders_read_text():
    found = [
        f"{path.name}:{node.lineno}"
        for path in ASKERS
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if reads_text(node)
    ]
    assert found == []


@pytest.mark.parametrize("command", [["check"], ["fix"], ["dump", "a.py"]])
def test_tensorflow_is_not_imported(command, tmp_path):
    prelude = "import sys\nsys.modules.update(tensorflow=None, keras=None, numpy=None)"
    outcome = tfmigrate(write(tmp_path, {"a.py": BROKEN}), *command, prelude=prelude)
    assert outcome.status < 2 and "a.py" in outcome.text


@pytest.mark.parametrize(("code", "name"), [("TFM101", "new"), ("TFM999", "keras-tensor-op")])
def test_a_rule_cannot_replace_another(code, name):
    all_rules()
    with pytest.raises(ValueError, match="repeats TFM101 keras-tensor-op"):
        rule(code, name, keras=(3,))(lambda facts: ())
