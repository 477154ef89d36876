"""The compact form's offsets are found without libcst's position provider, so Python's own parser checks them."""

import argparse
import ast
import dataclasses
import itertools
from pathlib import Path

import msgspec
import pytest

from tfmigrate.syntax import nodes
from tfmigrate.syntax.parsing import parse

AWKWARD = """\
import a.b as c, d  # import e
from . import (f as g,  # (
    h)
\f
@decorate  # def
async def run(x, /, y: int = (1), *rest, z=lambda q=(): -q, **more) -> -1:
    async with (opened(x) as a, b):  # as
        await (yield_ := (x + y) * -z ** 2)
    return x if (y) else "if # else", b'(', [i for i in (x) if not i in y]
class K(Base, metaclass=M): value: "#" = {**a, 1: (2,), 3: {4}}; other = x[1:2, ::3, ...]
try: pass
except (A, B) as e : raise C from e
finally: del x, y
for a, (b, *c) in x: a += .5 - -1 if a is not b < c else f(*a, k=(v for v in b), **c)
while (x): x = \\
    x.y . z(f"{a!r:>{b}} # {c} {{" "tail")(1)
match x:
    case {"k": [1, *_]} | K(v=(2 | 3)) if (x): f([x])
"""
COMPARED = {
    nodes.Call: ast.Call,
    nodes.Attribute: ast.Attribute,
    nodes.Subscript: ast.Subscript,
    nodes.Return: ast.Return,
}


def spans_by_python(code, kind):
    starts = [0, *itertools.accumulate(len(line) + 1 for line in code.split("\n"))]
    tree = ast.parse(code)
    # Python before 3.12 places the expressions inside f-strings loosely.
    formatted = {id(inner) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    return {
        (starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset)
        for node in ast.walk(tree)
        if isinstance(node, kind) and id(node) not in formatted
    }


@pytest.mark.parametrize(
    "code",
    [AWKWARD, *(Path(module.__file__).read_text() for module in (argparse, dataclasses))],
    ids=["awkward", "argparse", "dataclasses"],
)
def test_spans_are_those_of_pythons_parser(code):
    code = code.encode("ascii", "replace").decode()
    lowered = list(nodes.walk(parse(code)))
    for ours, theirs in COMPARED.items():
        assert spans_by_python(code, theirs) <= {(node.start, node.end) for node in lowered if type(node) is ours}
    assert all(code[node.start : node.end] == node.id for node in lowered if type(node) is nodes.Name)


def test_compact_form_survives_encoding():
    data = msgspec.msgpack.encode(parse(AWKWARD + "big, odd = 10**30 + 99999999999999999999, '\\ud800'\n"))
    again = msgspec.msgpack.decode(data, type=nodes.Tree)
    assert [type(node) for node in nodes.walk(again)].count(nodes.Call) == 5
