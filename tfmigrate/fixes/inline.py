"""Support code in a file that must run without another beside it: a notebook, or a module that is installed alone.

To keep its names to itself, the code stands in a function, and one line binds the pieces that the file uses:

    as_layer, sliceable = define_op_layers()
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping

from msgspec import Struct

from tfmigrate.analysis.domain.naming import SUPPORT_MAKER
from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.bundle import Copy, copy_in
from tfmigrate.fixes.fix import Edit
from tfmigrate.syntax import nodes

_DEFINITION = re.compile(
    rf"^def ({SUPPORT_MAKER}\w*)\(\):\n((?:(?: {{4}}.*)?\n)+?) {{4}}return (\w+(?:, \w+)*)$", re.MULTILINE
)


class Cell(Struct, frozen=True):
    maker: str
    copy: Copy
    names: dict[str, str]
    """The file's name for each piece."""
    definition: nodes.Node
    bindings: tuple[nodes.Node, ...]


def cells_of(module: Module) -> Iterator[Cell]:
    for found in _DEFINITION.finditer(module.code):
        bindings = list(re.finditer(rf"\b(\w+(?:, \w+)*) = {found[1]}\(\)", module.code))
        if bindings and (copy := copy_in(textwrap.dedent(found[2]), is_in_cell=True)):
            names = dict(zip(found[3].split(", "), bindings[0][1].split(", "), strict=False))
            yield Cell(
                found[1], copy, names, nodes.Node(*found.span()), tuple(nodes.Node(*it.span()) for it in bindings)
            )


def definition(maker: str, names: Mapping[str, str], code: str) -> str:
    body = textwrap.indent(code.rstrip(), "    ")
    return f"def {maker}():\n{body}\n\n    return {', '.join(names)}"


def binding(maker: str, names: Mapping[str, str]) -> str:
    return f"{', '.join(names.values())} = {maker}()"


def renewal(module: Module, cell: Cell, added: Mapping[str, str], on_tf_keras: bool) -> list[Edit]:
    code, names = cell.copy.renewed(added, on_tf_keras), {**cell.names, **added}
    if code == cell.copy.code and not added:
        return []
    return [
        edits.replace(module, cell.definition, definition(cell.maker, names, code)),
        *(edits.replace(module, it, binding(cell.maker, names)) for it in cell.bindings),
    ]


def definitions(code: str) -> list[str]:
    return [found[0] for found in _DEFINITION.finditer(code)]


def folded(code: str) -> str:
    """The code with each such function on one line."""
    return _DEFINITION.sub(lambda it: f"def {it[1]}(): ...  # {it[2].count(chr(10))} generated lines", code)
