"""What one analysis knows about the places of fixes: who reaches them, and whether the fixes suit those runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import msgspec

from tfmigrate.analysis.domain.state import FORK, Module, Run
from tfmigrate.analysis.domain.values import Function, Value, options
from tfmigrate.engine.records import Reach, claim, short_key
from tfmigrate.fixes.fix import ANY_SETTING, ANY_VALUE, SAME_FAULT, Need, sort_of
from tfmigrate.lint.findings import Finding, Site
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index


def reach_of(run: Run, findings: Sequence[Finding]) -> Reach:
    coverage = run.coverage
    statements: defaultdict[str, defaultdict[str, defaultdict[int, set[int]]]]
    statements = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    modules = {}
    for entry, visits in coverage.by_entry.items():
        key = short_key(entry.key) if entry else 0
        for statement, module in dict(visits.statements).items():
            definition, offset = module.index.outline.place(statement.start)
            statements[module.path][definition][key].add(offset)
            modules[module.path] = module
    entries = {short_key(it.key): _names_of(it) for it in coverage.by_entry if it}
    return Reach(
        {path: msgspec.msgpack.encode(starts) for path, starts in statements.items()},
        _needs_met(run, modules, findings),
        entries,
        list(map(short_key, coverage.called)),
        list(map(short_key, +coverage.unread)),
        _assigned_later(run.root.index),
    )


def _names_of(function: Function) -> list[int]:
    """What an unread call of it is noted under."""
    return list(map(short_key, (function.key, f".{function.node.name}", function.module.path)))


def _needs_met(run: Run, modules: Mapping[str, Module], findings: Sequence[Finding]) -> set[tuple[int, int]]:
    """Each claim, with the entries for which it holds in every run."""
    shown: defaultdict[tuple[str, Site], dict[str, set[int]]] = defaultdict(dict)
    wanted: set[tuple[str, Site, Need]] = set()
    for finding in findings:
        fix = finding.fix
        if fix and finding.occasion:
            shown[finding.code, finding.site].setdefault(finding.occasion.entry, set()).add(finding.occasion.fact)
        while fix and fix.needs != ANY_VALUE:
            wanted.add((finding.code, finding.site, fix.needs))
            fix = fix.otherwise
    asked = {(site.path, site.start, site.end) for _, site, _ in wanted}
    asked |= {(site.path, start, end) for _, site, need in wanted for start, end, _ in need.operands}
    places = {(path, *span): modules[path].index.at(nodes.Node(*span)) for path, *span in asked}
    logs: dict[nodes.Node, dict[str, list[Value]]] = {node: {} for node in places.values()}
    for entry, visits in run.coverage.by_entry.items() if wanted else ():
        for node, value in chain(visits.expressions, visits.statements):
            if node in logs:
                logs[node].setdefault(entry.key if entry else "", []).append(value)  # type: ignore[arg-type]
    met: set[tuple[int, int]] = set()
    for code, site, need in wanted:
        runs, facts = logs[places[site.path, site.start, site.end]], shown[code, site]
        operands = [(logs[places[site.path, start, end]], sort) for start, end, sort in need.operands]
        suited = {(SAME_FAULT, key) for key in facts if len(facts[key]) >= len(runs.get(key, ()))}
        for key in operands[0][0] if operands else ():
            if all(key in values and _are_all(values[key], sort) for values, sort in operands):
                suited.add((need, key))
        met.update((claim(code, site, it), short_key(key)) for it, key in suited)
    return met


def _are_all(values: Sequence[Value], sort: str) -> bool:
    return all(sort_of(choice) == sort for value in values if value is not FORK for choice in options(value))


def _assigned_later(index: Index) -> frozenset[str]:
    """The attributes that the file assigns, other than a layer's own while it is set up."""
    found = set()
    for statement in (*index.of(nodes.Assign), *index.of(nodes.AugmentedAssign)):
        for target in getattr(statement, "targets", None) or [getattr(statement, "target", None)]:
            for part in getattr(target, "items", [target]):
                if type(part) is nodes.Attribute:
                    function = index.function_around(part)
                    is_own = bool(function and [nodes.dotted(part.base)] == [it.name for it in function.parameters[:1]])
                    if not (function and is_own and function.name in ("__init__", "build")):
                        found.update([part.name] if is_own and part.name != "trainable" else [part.name, ANY_SETTING])
    return frozenset(found | ({ANY_SETTING} if index.calls("setattr") else set()))
