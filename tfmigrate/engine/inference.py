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
from tfmigrate.engine.options import Request
from tfmigrate.engine.project import Project
from tfmigrate.syntax import nodes


class Inferred(Struct, frozen=True):
    """One way in which a line runs, with one of the values that it gives a name then."""

    cell: int | None
    line: int
    context: str
    name: str | None
    value: str | None


def infer(request: Request) -> tuple[list[Inferred], list[Problem]]:
    """For the request's only target, over the runs of all modules that reach it."""
    project, path = Project(request), str(request.targets[0])
    problems = project.result(project.check()).problems
    if problems or path not in project.sources:
        return [], problems or [Problem(Path(path), "support code is not analysed")]
    found: set[tuple[int, Inferred]] = set()

    def watch(frame: Frame, node: nodes.Node, name: str | None, value: Value | None) -> None:
        if frame.module.path == path:
            (line, _, cell), words = project.sources[path].position(node.start), describe(value) if value else None
            found.add((node.start, Inferred(cell, line, describe_context(frame.context), name, words)))

    for root in sorted(project.library.layout.with_importers([path])):
        if deeply(partial(project.library.module, root)):
            deeply(partial(project.library.run, root, watch, bool(request.recordings)))
    valued = {(it.cell, it.line, it.context) for _, it in found if it.name}
    kept = [(offset, it) for offset, it in found if it.name or (it.cell, it.line, it.context) not in valued]
    return list(dict.fromkeys(it for _, it in sorted(kept, key=lambda it: (it[0], it[1].context, it[1].value)))), []
