"""Decide where the generated wrapper module lives, and how a file imports it."""

from __future__ import annotations

import os
import re
import textwrap
from functools import cache
from itertools import count
from pathlib import Path

from msgspec import Struct

from tfmigrate.analysis.domain.naming import WRAPPER_DOCSTRING, WRAPPER_MODULE
from tfmigrate.analysis.domain.state import Module
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes


@cache
def template() -> str:
    return Path(__file__).parents[1].joinpath("support", f"{WRAPPER_MODULE}.py").read_text(encoding="utf-8")


def is_generated(path: str, code: str) -> bool:
    return os.path.basename(path).startswith(WRAPPER_MODULE) and (
        WRAPPER_DOCSTRING in code or "\ndef as_layer(" in code
    )


class Home(Struct, frozen=True):
    """The wrapper module that serves a file."""

    path: Path
    is_new: bool
    spellings: tuple[str, ...]
    """How the file names it: one way, or as part of a package and then as a script's neighbour."""

    def import_statement(self, name: str) -> str:
        first, *second = [f"from {spelling} import {name}{{}}" for spelling in self.spellings]
        return f"if __package__:\n    {first}\nelse:\n    {second[0]}" if second else first


def home_of(module: Module, layout: Layout) -> Home:
    folder, prefixes = _folder_and_prefixes(module, layout)
    for number in count(1):
        stem = WRAPPER_MODULE + (f"_{number}" if number > 1 else "")
        path = Path(folder, f"{stem}.py")
        is_new = not os.path.lexists(path) and not os.path.lexists(Path(folder, stem))
        if is_new or (path.is_file() and re.search(rb"(?m)^def as_layer\(", path.read_bytes())):
            return Home(path, is_new, tuple(prefix + stem for prefix in prefixes))
    raise AssertionError


def _folder_and_prefixes(module: Module, layout: Layout) -> tuple[str, tuple[str, ...]]:
    folder = os.path.dirname(module.path)
    own = layout.imports.get(module.path, ())
    top = layout.top_package(module.path)
    dots = "." * len(Path(module.path).relative_to(top).parts) if top else "."
    is_relative = any(dotted.startswith(".") for dotted in own)
    for dotted in () if is_relative else own:
        root = dotted.partition(".")[0]
        package = layout.locate(module.path, root)
        if package and module.path.startswith(package + os.sep):
            if top and top.startswith(package + os.sep):  # inside a namespace package, which others may share
                return top, (".".join(Path(top).relative_to(os.path.dirname(package)).parts) + ".",)
            return package, (f"{root}.",)
    if is_relative:
        return top or folder, (dots,)

    spellings = layout.spellings_of(module.path)
    is_in_package = bool(top) or any("." in spelling for spelling in spellings)
    has_neighbours = any(
        "." not in dotted and os.path.dirname(layout.locate(module.path, dotted) or "") == folder for dotted in own
    )
    is_script = _has_main_guard(module) or (not spellings and _computes_on_import(module))
    is_standalone = is_script or has_neighbours or Path(module.path).stem in spellings
    if not is_in_package:
        return folder, ("",)
    if is_standalone and Path(module.path).stem != "__init__":
        return folder, (".", "")
    if top and layout.prefers_absolute_imports(top):
        return top, (f"{os.path.basename(top)}.",)
    return top or folder, (dots,)


def _computes_on_import(module: Module) -> bool:
    return any(
        module.index.name_of(call.function).endswith("Model")
        for it in module.tree.body
        if isinstance(it, nodes.Assign | nodes.Evaluate) and type(it.value) is nodes.Call
        for call in module.index.of(nodes.Call, it)
    )


def _has_main_guard(module: Module) -> bool:
    tests = [it.branches[0].test for it in module.tree.body if type(it) is nodes.If]
    return any("__main__" in module.index.strings(test).values() for test in tests)


def notebook_cell(taken: set[str], names: dict[str, str]) -> tuple[str, str]:
    """The wrapper as a function, and the line that runs it. `names` maps its public names to the notebook's.

    A notebook's cells share their globals, so the wrapper's own are kept inside the function.
    """
    maker = next(name for number in count() if (name := "define_op_layers" + "_" * number) not in taken)
    body = textwrap.indent(template(), "    ")
    return f"def {maker}():\n{body}\n    return {', '.join(names)}", f"{', '.join(names.values())} = {maker}()"
