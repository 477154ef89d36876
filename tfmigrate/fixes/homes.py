"""Decide in which folder a file's support module lives, and how the file imports it."""

from __future__ import annotations

import os
from pathlib import Path

from tfmigrate.analysis.domain.state import Module
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes


def home_of(module: Module, layout: Layout) -> tuple[str, tuple[str, ...]]:
    """The folder, and what stands before the module's name: one way, or in a package and then beside a script."""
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
