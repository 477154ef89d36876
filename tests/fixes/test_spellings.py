"""However a call is punctuated, its fix is the same program. `test_fixtures.py` judges that program by its values."""

import ast
import difflib
from pathlib import Path

import libcst
import pytest

from harness.programs import fix

BROKEN = sorted((Path(__file__).parents[2] / "fixtures").glob("*/broken/*.py"))


def parenthesised(node):
    return node.with_changes(lpar=[libcst.LeftParen(), *node.lpar], rpar=[*node.rpar, libcst.RightParen()])


class Respelling(libcst.CSTTransformer):
    def visit_FormattedString(self, node):
        return False

    visit_Import = visit_ImportFrom = visit_Decorator = visit_FormattedString


class TrailingCommas(Respelling):
    comma = libcst.Comma()

    def leave_Arg(self, original, node):
        is_bare_generator = isinstance(node.value, libcst.GeneratorExp) and not node.value.lpar
        return node if is_bare_generator else node.with_changes(comma=self.comma)


class LineForEachArgument(TrailingCommas):
    comma = libcst.Comma(whitespace_after=libcst.ParenthesizedWhitespace(indent=True))


class Parentheses(Respelling):
    def leave_Arg(self, original, node):
        return node.with_changes(value=parenthesised(node.value))

    leave_Attribute = leave_Subscript = leave_Arg


def programs(folder):
    fix(folder, unsafe_fixes=True)
    return {path.parent.name: ast.unparse(ast.parse(path.read_bytes())) for path in folder.glob("*/main.py")}


def staged(folder, respelling):
    for fixture in BROKEN:
        own = folder / f"{fixture.parts[-3]}-{fixture.stem}"
        own.mkdir(parents=True)
        (own / "main.py").write_bytes(libcst.parse_module(fixture.read_bytes()).visit(respelling).bytes)
    return folder


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return programs(staged(tmp_path_factory.mktemp("plain"), Respelling()))


@pytest.mark.slow
@pytest.mark.parametrize("respelling", [TrailingCommas, LineForEachArgument, Parentheses])
def test_punctuation_changes_no_fix(respelling, plain, tmp_path):
    got = programs(staged(tmp_path, respelling()))
    differences = [
        line
        for name, code in plain.items()
        for line in difflib.unified_diff(code.split("\n"), got[name].split("\n"), name, n=0, lineterm="")
    ]
    assert not differences, "\n".join(differences)
