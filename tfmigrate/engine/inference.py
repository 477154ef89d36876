"""What the analysis infers about one file, by line."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from msgspec import Struct

from tfmigrate.analysis.domain.describing import describe, describe_context
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Value
from tfmigrate.base.errors import Problem
from tfmigrate.base.recursion import deeply
from tfmigrate.engine.workspace import Workspace
from tfmigrate.syntax import nodes


class Inferred(Struct, frozen=True):
    """One way in which a line runs, with one of the values that it gives a name then."""

    cell: int | None
    line: int
    context: str
    name: str | None
    value: str | None


def infer(workspace: Workspace) -> tuple[list[Inferred], list[Problem]]:
    """For the only target, over the runs of all modules that reach it."""
    (path,), sources = workspace.targets, workspace.files.sources
    problems, library = workspace.result(workspace.check()).problems, workspace.library
    if problems or path not in sources:
        return [], problems or [Problem(Path(path), "support code is not analysed")]
    found: set[tuple[int, Inferred]] = set()

    def watch(frame: Frame, node: nodes.Node, name: str | None, value: Value | None) -> None:
        if frame.module.path == path:
            (line, _, cell), words = sources[path].position(node.start), describe(value) if value else None
            found.add((node.start, Inferred(cell, line, describe_context(frame.context), name, words)))

    for root in sorted(library.layout.with_importers([path])):
        if deeply(partial(library.module, root)):
            deeply(partial(library.run, root, watch))
    valued = {(it.cell, it.line, it.context) for _, it in found if it.name}
    kept = [(offset, it) for offset, it in found if it.name or (it.cell, it.line, it.context) not in valued]
    return list(dict.fromkeys(it for _, it in sorted(kept, key=lambda it: (it[0], it[1].context, it[1].value)))), []
