"""Queries that the rules on Keras's API share."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Argument, AttributeRead, Call, ClassDefinition, Fact, Facts, once
from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.values import Class, Function, Instance, Role, Tensor, Unknown, Value, options
from tfmigrate.fixes.fix import Extent
from tfmigrate.fixes.text import next_token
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
    """Calls of methods of Keras 3 objects."""
    return (call for call in facts.method_calls(*names) if is_keras3(call.receiver, *on))


def model_methods(facts: Facts, *names: str) -> Iterator[Call]:
    """As `methods`, and also on objects of unknown type in code that uses Keras 3."""
    for call in facts.method_calls(*names):
        if is_keras3(call.receiver, "model") or (type(call.receiver) is Unknown and _may_be_on_keras3(call)):
            yield call


def _may_be_on_keras3(call: Call) -> bool:
    words = call.module.index.words() | call.frame.run.root.index.words()
    return not call.module.on_keras2 and "tf_keras" not in words and any("keras" in word for word in words)


def functions(facts: Facts, *prefixes: str) -> Iterator[tuple[str, Call]]:
    """Calls of Keras's functions and classes by name, with those of a subclass's `super().__init__`."""
    for call in facts.calls_under(*prefixes):
        yield call.name, call
    for call in facts.method_calls("__init__"):
        if (name := library_of(call.receiver)).startswith(prefixes):
            yield name, call


def reads(facts: Facts, *names: str) -> Iterator[tuple[AttributeRead, nodes.Attribute, Instance]]:
    """Where one of these attributes of a Keras 3 object is read."""
    for read in (it for name in dict.fromkeys(names) for it in facts.where(AttributeRead, "name", name)):
        if type(read.base) is Instance and type(read.node) is nodes.Attribute:
            if is_keras3(read.base, read.base.role):
                yield read, read.node, read.base


def subclasses(facts: Facts, *roles: Role) -> Iterator[ClassDefinition]:
    return (it for it in facts.of(ClassDefinition) if it.cls.role in roles and it.cls.library)


@once
def layer_calls(facts: Facts) -> list[tuple[Instance, Call]]:
    """Where a layer or model is called."""
    return [(it.callee, it) for it in facts.of(Call) if type(it.callee) is Instance and is_keras3(it.callee, *LAYERS)]


def method_of(cls: Class | None, name: str) -> Function | None:
    """A method that the project defines for the class."""
    found = member_of(cls, name)
    return found if type(found) is Function else None


def member_of(cls: Class | None, name: str) -> Value | None:
    """What the project's class, or one of its bases, binds to the name; a decorated method too."""
    return next((it.scope.store[name] for it in cls.lineage if name in it.scope.store), None) if cls else None


def defines(cls: Class | None, *names: str) -> bool:
    return any(member_of(cls, name) is not None for name in names)


def at_definition(fact: Fact, function: Function) -> Fact:
    """The same run, for a finding at the name of a function in any file."""
    node = function.node
    name = next_token(function.module, node.name, node.keyword + len("def")) if node.name else node
    return Fact(replace(fact.frame, module=function.module), fact.context, node, fact.entry, name)


def is_decorated(function: Function, piece: str) -> bool:
    return any(piece in function.module.index.words(it) for it in function.node.decorators)


@once
def given_to(facts: Facts, piece: str) -> set[Value]:
    """What the code passes first to a function of the support code, and what it gets back."""
    return {it for call in facts.calls_to(SUPPORT + piece) for it in (*options(call.first()), *options(call.result))}


def assigns(cls: Class | None, attribute: str) -> bool:
    """Whether a class of the project assigns the attribute, if only in a method that has not run."""
    return any(it.module.index.assigns_attribute(attribute, it.node) for it in (cls.lineage if cls else ()))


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
