"""Queries that the rules on Keras's API share."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Argument, AttributeRead, Call, ClassDefinition, Fact, Facts
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.values import Class, Function, Instance, Role, Symbol, Tensor, Unknown, Value
from tfmigrate.fixes.fix import Extent
from tfmigrate.fixes.import_edits import parent_of
from tfmigrate.syntax import nodes

LAYERS: tuple[Role, ...] = ("layer", "model")


def is_keras3(value: Value | None, *roles: Role) -> bool:
    """Whether the value is an object of Keras 3, or of a subclass, with one of the roles."""
    return (
        type(value) is Instance
        and value.role in roles
        and library_of(value).startswith("keras.")
        and not keras_state.is_keras2(value)
    )


def library_of(value: Value | None) -> str:
    """The name of the library class that an object is, or inherits from."""
    return value.library.name if type(value) is Instance and value.library else ""


def methods(facts: Facts, *names: str, on: tuple[Role, ...]) -> Iterator[Call]:
    """Calls of methods of Keras 3 objects, outside fallbacks for other versions."""
    for call in facts.method_calls(*names, on=on):
        if is_keras3(call.receiver, *on) and not call.context.is_guarded:
            yield call


def model_methods(facts: Facts, *names: str) -> Iterator[Call]:
    """As `methods`, and also on objects of unknown type in files that use Keras 3. See `is_proven`."""
    for call in facts.method_calls(*names):
        code = call.module.code
        is_likely = type(call.receiver) is Unknown and not call.module.on_keras2 and "tf_keras" not in code
        if not call.context.is_guarded and (is_keras3(call.receiver, "model") or (is_likely and "keras" in code)):
            yield call


def is_proven(call: Call) -> bool:
    return type(call.receiver) is not Unknown


def functions(facts: Facts, *prefixes: str) -> Iterator[tuple[str, Call]]:
    """Calls of Keras 3's functions and classes by name, with those of a subclass's `super().__init__`."""
    for call in facts.calls_under(*prefixes):
        if type(call.callee) is Symbol and not call.callee.is_keras2 and not call.context.is_guarded:
            yield call.name, call
    for call in facts.method_calls("__init__"):
        name, made = library_of(call.receiver), call.receiver
        if name.startswith(prefixes) and type(made) is Instance and not keras_state.is_keras2(made):
            if not call.context.is_guarded:
                yield name, call


def reads(facts: Facts, *names: str) -> Iterator[tuple[AttributeRead, nodes.Attribute, Instance]]:
    """Where one of these attributes of a Keras 3 object is read."""
    for read in facts.of(AttributeRead):
        if read.name in names and type(read.base) is Instance and type(read.node) is nodes.Attribute:
            if is_keras3(read.base, read.base.role) and not read.context.is_guarded and not _is_probed(read, read.node):
                yield read, read.node, read.base


def _is_probed(read: AttributeRead, node: nodes.Attribute) -> bool:
    """Whether the code first tests for the attribute, or that an object which is only known as a layer is a model."""
    owner = re.escape(read.text(node.base))
    tests = [rf"hasattr\({owner}, *.{read.name}.\)"]
    tests += [rf"isinstance\({owner}, [^:]*(Model|Sequential)"] * is_keras3(read.base, "layer")
    return any(
        re.search("|".join(tests), read.text(outer.test))
        for outer in nodes.ancestors(read.module.tree, node.start, node.end)
        if isinstance(outer, nodes.Branch | nodes.Conditional)
    )


def subclasses(facts: Facts, *roles: Role) -> Iterator[ClassDefinition]:
    for definition in facts.of(ClassDefinition):
        library = definition.cls.library
        if definition.cls.role in roles and library and not library.is_keras2 and not definition.context.is_guarded:
            yield definition


def layer_calls(facts: Facts) -> Iterator[tuple[Instance, Call]]:
    """Where a layer or model is called."""
    for call in facts.of(Call):
        if type(call.callee) is Instance and is_keras3(call.callee, *LAYERS) and not call.context.is_guarded:
            yield call.callee, call


def method_of(cls: Class | None, name: str) -> Function | None:
    """A method that the project defines for the class."""
    found = next((it.scope.store[name] for it in cls.lineage if name in it.scope.store), None) if cls else None
    return found if type(found) is Function else None


def where_written(call: Call, argument: Argument) -> tuple[Call, Argument]:
    """Follow a keyword that a subclass hands on in `**kwargs` back to where the object is created."""
    created = call.receiver.created if type(call.receiver) is Instance and call.method == "__init__" else None
    given = created.argument(None, argument.keyword) if created and argument.keyword else None
    return (created, given) if created and given and not argument.node else (call, argument)


def origin_of(tensor: Tensor) -> object:
    """What tells the tensors of one functional model from another's: the `Input` that they come from."""
    trail = tensor.trail
    while trail and trail.previous:
        trail = trail.previous
    return trail.node if trail else tensor


def call_of(module: Module, node: nodes.Node) -> nodes.Call | None:
    """The call whose callee this expression is."""
    parent = parent_of(module, node)
    return parent if type(parent) is nodes.Call and parent.function is node else None


def name_in(node: nodes.Attribute) -> nodes.Node:
    """The place of the name after the dot."""
    return nodes.Node(node.end - len(node.name), node.end)


def keyword_in(node: nodes.Argument) -> nodes.Node:
    return nodes.Node(node.start, node.start + len(node.keyword or ""))


def covers(outer: Extent, inner: Extent) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def is_whole_statement(fact: Fact) -> bool:
    return type(fact.statement) is nodes.Evaluate and fact.statement.value is fact.node


def is_repeatable(node: nodes.Node) -> bool:
    """Whether the expression may be written twice: it calls only what builds paths or reads weights."""
    harmless = ("join", "format", "str", "Path", "get_weights", "len")
    return all(
        getattr(part.function, "name", getattr(part.function, "id", "")) in harmless
        if type(part) is nodes.Call
        else type(part) is not nodes.Walrus
        for part in nodes.walk(node)
    )
