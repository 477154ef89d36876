"""Each `compile` of a model, with what it is given and the runs that follow it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Argument, Call, Facts, once
from tfmigrate.analysis.domain.values import UNKNOWN, Dataset, Function, Instance, Items, Partial, Value, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import owner_of, source
from tfmigrate.lint import queries
from tfmigrate.syntax import nodes

_POSITIONS = {"optimizer": 0, "loss": 1}


class Compilation(NamedTuple):
    call: Call
    model: Instance
    runs: list[Call]
    """The calls of `fit`, `evaluate` and the like, until the model is compiled again."""

    @property
    def trainings(self) -> list[Call]:
        return [run for run in self.runs if keras_state.STEPS[run.method] == "train_step"]

    def argument(self, keyword: str) -> Argument | None:
        return self.call.argument(_POSITIONS.get(keyword), keyword)

    def given(self, *keywords: str) -> list[Value]:
        """Each loss or metric under these keywords."""
        return [leaf for it in map(self.argument, keywords) if it for leaf in leaves(it.value)]

    @property
    def metrics(self) -> list[Value]:
        return self.given("metrics", "weighted_metrics")

    @property
    def model_text(self) -> str:
        """How the statement names the model; "" if nothing can be put beside it."""
        call = self.call
        function = call.syntax.function if call.syntax and queries.is_whole_statement(call) else None
        if type(function) is not nodes.Attribute:
            return ""
        if type(function.base) is nodes.Call and nodes.dotted(function.base.function) == "super":
            return call.frame.function.node.parameters[0].name if call.frame.function else ""
        return source(call.module, owner_of(call.module, function)) if edits.is_pure(function.base) else ""

    def followed_by(self, piece: str) -> tuple[Edit, ...]:
        """Pass the model to a function of the support code, once it is compiled."""
        line = f"{edits.support(piece)}({self.model_text})"
        return (edits.insert_after(self.call.module, self.call.statement, line),) if self.model_text else ()


@once
def compilations(facts: Facts) -> list[Compilation]:
    found: list[Compilation] = []
    latest: dict[Value, Compilation] = {}
    for call in facts.timeline:
        if type(call) is Call and type(model := call.receiver) is Instance and queries.is_keras3(model, "model"):
            if call.method == "compile":
                found.append(Compilation(call, model, []))
                latest[model] = found[-1]
            elif call.method in keras_state.STEPS and model in latest:
                latest[model].runs.append(call)
    return found


def targets_of(run: Call) -> Value:
    data = run.value(0, "x")
    if type(data) is Dataset:
        parts = data.element.items if type(data.element) is Items else None
        return parts[1] if parts and len(parts) > 1 else UNKNOWN
    return run.value(1, "y") or UNKNOWN


def callbacks_of(run: Call) -> Iterator[Instance]:
    return (it for it in leaves(run.value(5, "callbacks") or UNKNOWN) if type(it) is Instance)


def code_of(given: Value) -> tuple[Function, list[nodes.Parameter]] | None:
    """The project's function behind a loss or metric, and its parameters from the targets on."""
    skipped = 0
    if type(given) is Instance:
        wrapped = given.created.value(0, "fn") if given.created and not given.cls else None
        method = queries.method_of(given.cls, "call" if given.role == "loss" else "update_state")
        given, skipped = wrapped or method or UNKNOWN, not wrapped
    while type(given) is Partial:
        skipped, given = skipped + len(given.positional), given.callee
    parameters = (
        [it for it in given.node.parameters[skipped:] if it.kind == "positional"] if type(given) is Function else []
    )
    return (given, parameters) if type(given) is Function and len(parameters) > 1 else None


@once
def compilations_by_model(facts: Facts) -> defaultdict[Value | None, list[Compilation]]:
    found: defaultdict[Value | None, list[Compilation]] = defaultdict(list)
    for compiled in compilations(facts):
        found[compiled.model].append(compiled)
    return found
