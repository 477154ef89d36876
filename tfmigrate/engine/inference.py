"""What the analysis infers about one file: by line, or at one place."""

from __future__ import annotations

from functools import partial
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec import Struct

from tfmigrate.analysis.domain.describing import describe, describe_context
from tfmigrate.analysis.domain.state import FORK, UNCALLED, Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Value
from tfmigrate.analysis.domain.visits import Visits
from tfmigrate.base.errors import Problem
from tfmigrate.base.recursion import deeply
from tfmigrate.engine.records import Unit
from tfmigrate.engine.units import Library
from tfmigrate.engine.workspace import Workspace
from tfmigrate.syntax import nodes

_MOST_CALLERS = 12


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


def ways_at(workspace: Workspace, path: str, offset: int) -> tuple[nodes.Node, list[tuple[str, str]]] | None:
    """The expression at an offset, with each way in which it runs and its value then. Needs a check before."""
    library = workspace.library
    module = deeply(partial(library.module, path)) if path in workspace.units else None
    if module is None:
        return None
    index = module.index
    node = index.at(nodes.Node(offset, offset + 1))
    if type(node) is nodes.Parameter:
        statement: nodes.Node | None = next(iter(getattr(index.parent(node), "body", ())), None)
    elif isinstance(node, nodes.Expression) and not getattr(node, "body", None):
        statement = next(it for it in index.around(node) if isinstance(it, nodes.Statement))
    else:
        return None
    definition, start = index.outline.place((statement or node).start)
    callers = [root for root, unit in workspace.units.items() if root != path and _ran(unit, path, definition, start)]
    ways = [
        way
        for root in [path, *callers[:_MOST_CALLERS]]
        for way in deeply(partial(_ways_from, library, root, node, statement, index.call_of(node)))
    ]
    # A function is also analysed as if it had no callers, which says nothing where it has some.
    known = [it for it in ways if it != (describe_context(UNCALLED), describe(UNKNOWN))]
    return (node, list(dict.fromkeys(known or ways))) if ways else None


def _ran(unit: Unit, path: str, definition: str, offset: int) -> bool:
    encoded = unit.reach.statements.get(path)
    entries = msgspec.msgpack.decode(encoded).get(definition, {}) if encoded else {}
    return any(offset in offsets for offsets in entries.values())


def _ways_from(
    library: Library, root: str, node: nodes.Node, statement: nodes.Node | None, call: nodes.Call | None
) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    starts: list[tuple[Visits, int, str]] = []

    def watch(frame: Frame, at: nodes.Node, _: str | None, value: Value | None) -> None:
        if at is node and value:
            found.append((describe_context(frame.context), describe(value)))
        elif at is statement and not value:
            starts.append((frame.run.visits, len(frame.run.visits.expressions), describe_context(frame.context)))

    library.run(root, watch)
    for (visits, first, context), following in zip_longest(starts, starts[1:]):
        last = following[1] if following and following[0] is visits else None
        seen = {at: value for at, value in visits.expressions[first:last] if at in (node, call) and value is not FORK}
        if node in seen:
            result = f", which returns {describe(seen[call])}" if call and call in seen else ""
            found.append((context, describe(seen[node]) + result))
    return found
