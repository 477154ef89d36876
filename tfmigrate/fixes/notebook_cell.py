"""Support code in a notebook, which must run without any file beside it.

Cells share their globals, so the code stands in a function, and one line binds the pieces that the notebook uses:

    as_layer, sliceable = define_op_layers()
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping

from msgspec import Struct

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.bundle import Copy, bundle, copy_in
from tfmigrate.fixes.fix import Edit
from tfmigrate.syntax import nodes

MAKER = "define_op_layers"
_DEFINITION = re.compile(rf"^def ({MAKER}\w*)\(\):\n((?:(?: {{4}}.*)?\n)+?) {{4}}return (\w+(?:, \w+)*)$", re.MULTILINE)


class Cell(Struct, frozen=True):
    maker: str
    copy: Copy
    names: dict[str, str]
    """The notebook's name for each piece."""
    definition: nodes.Node
    binding: nodes.Node


def cells_of(module: Module) -> Iterator[Cell]:
    for found in _DEFINITION.finditer(module.code):
        binding = re.search(rf"\b(\w+(?:, \w+)*) = {found[1]}\(\)", module.code)
        if binding and (copy := copy_in(textwrap.dedent(found[2]), is_in_cell=True)):
            names = dict(zip(found[3].split(", "), binding[1].split(", "), strict=False))
            yield Cell(found[1], copy, names, nodes.Node(*found.span()), nodes.Node(*binding.span()))


def definition(maker: str, names: Mapping[str, str], code: str | None = None) -> str:
    body = textwrap.indent((code or bundle(names, for_cell=True)).rstrip(), "    ")
    return f"def {maker}():\n{body}\n\n    return {', '.join(names)}"


def binding(maker: str, names: Mapping[str, str]) -> str:
    return f"{', '.join(names.values())} = {maker}()"


def renewal(module: Module, cell: Cell, added: Mapping[str, str]) -> list[Edit]:
    code, names = cell.copy.renewed(added), {**cell.names, **added}
    if code == cell.copy.code and not added:
        return []
    return [
        edits.replace(module, cell.definition, definition(cell.maker, names, code)),
        edits.replace(module, cell.binding, binding(cell.maker, names)),
    ]


def definitions(code: str) -> list[str]:
    return [found[0] for found in _DEFINITION.finditer(code)]


def folded(code: str) -> str:
    """The notebook's code with each such function on one line."""
    return _DEFINITION.sub(lambda it: f"def {it[1]}(): ...  # {it[2].count(chr(10))} generated lines", code)
