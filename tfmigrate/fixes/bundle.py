"""Join the support code that a project uses into one module, and recognise such a module again."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from tfmigrate.base.checksum import digest
from tfmigrate.base.version import __version__

_HEADER = '''"""Support code for running on both Keras 2 and Keras 3. Import it before loading a model that uses it.

Written by tfmigrate {version}, which is not needed to run it, and which renews it unless it is edited ({seal}).
"""

# fmt: off
'''
_FILE_PRAGMAS = "# flake8: noqa\n# isort: skip_file\n"  # In a cell, these would hold for the user's whole notebook.
_STAMP = re.compile(r"^Written by tfmigrate (\d+(?:\.\d+)*)\S*,.*\((\w*)\)\.$", re.MULTILINE)
_PUBLIC_NAME = re.compile(r"^(?:def|class) ([A-Za-z]\w*)", re.MULTILINE)
# Release 0.1.0 wrote one fixed text, without a stamp.
_UNSTAMPED_OPENING = '"""Run TensorFlow ops on KerasTensors'
_UNSTAMPED_SEAL = "b78855b1acfb"


class _Definition(Struct, frozen=True):
    text: str
    uses: frozenset[str]


class _Support(Struct, frozen=True):
    definitions: dict[str, _Definition]
    """In an order in which they can run."""
    imports: dict[str, tuple[str, str]]
    """For each imported name, the module that it is taken from, if any, and its text in the statement."""


@cache
def _support() -> _Support:
    texts = {path.stem: path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].glob("support/*.py"))}
    bodies = {stem: ast.parse(text).body for stem, text in texts.items()}
    needs = {
        stem: [it.module for it in body if isinstance(it, ast.ImportFrom) and it.level and it.module]
        for stem, body in bodies.items()
    }
    support = _Support({}, {})
    for stem in TopologicalSorter(needs).static_order():
        lines, done = texts[stem].split("\n"), 0
        for node in bodies[stem]:
            text, done = "\n".join(lines[done : node.end_lineno]).strip("\n"), node.end_lineno or 0
            names = [it for it in ast.walk(node) if isinstance(it, ast.Name)]
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign):
                name = node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else names[0].id
                support.definitions[name] = _Definition(text, frozenset(it.id for it in names))
            elif isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
                origin = getattr(node, "module", "")
                support.imports.update({it.asname or it.name: (origin, ast.unparse(it)) for it in node.names})
    return support


def all_pieces() -> list[str]:
    return list(filter(has_piece, _support().definitions))


def has_piece(name: str) -> bool:
    return name in _support().definitions and not name.startswith("_")


@cache
def is_saved(piece: str) -> bool:
    """Whether a model that uses the piece can be loaded only with it."""
    return has_piece(piece) and "register_keras_serializable" in bundle([piece])


def keras_of(code: str) -> str:
    """The package that support code builds on: "tf_keras", "keras", or "" if it needs neither."""
    return "tf_keras" if "import tf_keras" in code else "keras" if re.search(r"\bkeras\.", code) else ""


def bundle(pieces: Iterable[str], for_cell: bool = False, on_tf_keras: bool = False) -> str:
    """A module with these public names, and all that they need."""
    support, used, pending = _support(), set(), list(pieces)
    while pending:
        if (name := pending.pop()) not in used:
            used.add(name)
            pending += support.definitions[name].uses if name in support.definitions else ()
    imports = {name: origin for name, origin in support.imports.items() if name in used}
    body, after_block = "", True
    for name, definition in support.definitions.items():
        if name in used:
            is_block = bool(re.search(r"^(def|class) ", definition.text, re.MULTILINE))
            body += "\n" * (3 if is_block or after_block else 1) + definition.text
            after_block = is_block
    if on_tf_keras and keras_of(body):
        imports["keras"], body = ("", "tf_keras as keras"), body.replace("tf.keras", "keras")
    body = f"{'' if for_cell else _FILE_PRAGMAS}\n{_import_block(list(imports.values()))}{body}\n"
    return _HEADER.format(version=__version__, seal=_seal(_HEADER.format(version=__version__, seal="") + body)) + body


def _import_block(imports: list[tuple[str, str]]) -> str:
    groups: tuple[list[str], list[str]] = ([], [])
    for origin, members in groupby(sorted(imports), key=lambda it: it[0]):
        names = [name for _, name in members]
        for line in [f"from {origin} import {', '.join(names)}"] if origin else [f"import {it}" for it in names]:
            groups[line.split()[1].partition(".")[0] not in sys.stdlib_module_names].append(line)
    return "\n\n".join("\n".join(group) for group in groups if group)


def _seal(code: str) -> str:
    """Space at the ends of lines is no edit: editors and hooks strip it."""
    return digest("\n".join(map(str.rstrip, code.rstrip().split("\n"))).encode(errors="surrogatepass"))[:12]


class Copy(Struct, frozen=True):
    """Support code as a project holds it."""

    code: str
    pieces: frozenset[str]
    version: tuple[int, ...]
    is_edited: bool
    is_in_cell: bool

    @property
    def is_renewable(self) -> bool:
        return not self.is_edited and self.version <= _release(__version__) and all(map(has_piece, self.pieces))

    def serves(self, piece: str) -> bool:
        return self.is_renewable or piece in self.pieces

    def renewed(self, added: Iterable[str] = (), on_tf_keras: bool = False) -> str:
        """A new release alone does not change the code."""
        if not self.is_renewable:
            return self.code
        fresh = bundle(self.pieces.union(added), self.is_in_cell, on_tf_keras or keras_of(self.code) == "tf_keras")
        return self.code if _seal(_STAMP.sub("", fresh)) == _seal(_STAMP.sub("", self.code)) else fresh


def copy_in(code: str, is_in_cell: bool = False) -> Copy | None:
    pieces = frozenset(_PUBLIC_NAME.findall(code))
    if stamp := _STAMP.search(code):
        is_edited = stamp[2] != _seal(code[: stamp.start(2)] + code[stamp.end(2) :])
        return Copy(code, pieces, _release(stamp[1]), is_edited, is_in_cell)
    if _UNSTAMPED_OPENING in code or "as_layer" in pieces:
        return Copy(code, pieces, (0, 1, 0), _seal(code) != _UNSTAMPED_SEAL, is_in_cell)
    return None


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
