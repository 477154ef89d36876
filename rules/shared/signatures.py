"""Name a call as the tables of Keras's signatures do."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts, once
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.syntax import nodes

_RUNS = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch")


def named_calls(facts: Facts) -> Iterator[tuple[str, Call]]:
    """Calls of Keras 3, each with a name such as `layers.Dense` or `Model.fit`."""
    for name, call in queries.functions(facts, "keras."):
        if not name.startswith("keras.backend."):
            yield name.removeprefix("keras."), call
    for call in queries.model_methods(facts, "compile", "load_weights", *_RUNS):
        yield f"Model.{call.method}", call
    for call in queries.methods(facts, "add_weight", on=queries.LAYERS):
        yield "layers.Layer.add_weight", call


@once
def all_calls(facts: Facts) -> list[tuple[str, Call]]:
    """Calls of Keras 3's functions and classes, and of its objects by their role, as in `Layer.__call__`."""
    found = [(name.removeprefix("keras."), call) for name, call in queries.functions(facts, "keras.")]
    for fact in facts.timeline:
        owner = (fact.receiver if fact.method else fact.callee) if type(fact) is Call else None
        if type(fact) is Call and type(owner) is Instance and queries.is_keras3(owner, owner.role):
            found.append((f"{owner.role.capitalize()}.{fact.method or '__call__'}", fact))
    return found


def moved_parameters(name: str) -> tuple[int, list[str]] | None:
    """How many leading parameters kept their places in Keras 3, and the others in the order of Keras 2."""
    if found := tables.keras_public().changes.reordered.get(name):
        count, *parameters = found.split(",")
        return int(count), parameters
    return None


def by_keyword(call: Call, kept: int, parameters: list[str]) -> tuple[Edit, ...] | None:
    """Write a keyword before each positional argument after the first `kept`."""
    if call.syntax is None or any(argument.star == "*" for argument in call.syntax.arguments):
        return None
    given = [argument.node for argument in call.arguments if argument.keyword is None][kept:]
    written = [node for node in given if type(node) is nodes.Argument]
    if len(written) < len(given) or len(given) > len(parameters):
        return None
    return tuple(edits.insert(call.module, it.start, f"{name}=") for it, name in zip(written, parameters, strict=False))


def has_variable_callee(call: Call, name: str) -> bool:
    """Whether the line may call something else another time, as `conv(...)` may."""
    if call.is_indirect or call.syntax is None:
        return True
    function = call.syntax.function
    written = function.name if type(function) is nodes.Attribute else getattr(function, "id", "")
    return not call.method and written != name.rpartition(".")[2]
