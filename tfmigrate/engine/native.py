"""Which code cannot have run on Keras 2."""

from __future__ import annotations

from collections.abc import Mapping

from tfmigrate.engine.records import Keras3Use, Unit
from tfmigrate.knowledge import tables
from tfmigrate.source.layout import Layout
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

KERAS3_ONLY = tables.keras_public().changes.added - {"legacy", "version", "wrappers"}
"""Keras's top-level names that no release of Keras 2 had."""


def keras3_use(index: Index) -> Keras3Use:
    """Where the file uses, outside any test or `try`, something that only Keras 3 has."""
    if KERAS3_ONLY.isdisjoint(index.words()):
        return Keras3Use.NONE
    found = Keras3Use.NONE
    for node in (*index.of(nodes.Import), *(it for it in index.of(nodes.Attribute) if it.name in KERAS3_ONLY)):
        paths = map(node.bound_path, node.names) if type(node) is nodes.Import else [index.path_of(node)]
        names = [path.removeprefix("tensorflow.").split(".") for path in paths]
        if any(parts[0] == "keras" and KERAS3_ONLY.intersection(parts[1:2]) for parts in names):
            around = index.around(node)
            if not any(isinstance(it, nodes.If | nodes.Try | nodes.Conditional) for it in around):
                if not any(type(it) is nodes.Function for it in around):
                    return Keras3Use.ON_IMPORT
                found = Keras3Use.IN_FUNCTION
    return found


def native_files(units: Mapping[str, Unit], layout: Layout) -> frozenset[str]:
    """The files in a package or folder with such a use, and those that import one or that one imports.

    Code that asks for the version may be what keeps a function, or a module that it imports, away from Keras 2.
    """
    probing = [path for path, unit in units.items() if unit.probes_version]
    groups, optional = set(map(layout.group_of, probing)), {it for path in probing for it in layout.edges[path]}
    users = [
        path
        for path, unit in units.items()
        if unit.keras3_use is not Keras3Use.NONE and path not in optional
        if unit.keras3_use is Keras3Use.ON_IMPORT or layout.group_of(path) not in groups
    ]
    homes = set(map(layout.group_of, users))
    neighbours = {path for path in layout.imports if layout.group_of(path) in homes} if homes else set()
    return layout.with_imported(users) | layout.with_importers(users) | neighbours
