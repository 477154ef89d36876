"""Run a layer's `build` outside any graph, as Keras 2 did."""

from __future__ import annotations

from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.syntax import nodes


def is_lifted(fact: Fact, build: nodes.Function) -> bool:
    around = nodes.ancestors(build, fact.node.start, fact.node.end)
    managers = [manager for node in around if type(node) is nodes.With for manager in node.managers]
    return any("init_scope" in fact.module.index.words(node) for node in (*build.decorators, *managers))


def lifted(fact: Fact, build: nodes.Function) -> Edit:
    return edits.insert_before(fact.module, build, f"@{edits.TF}.init_scope()")
