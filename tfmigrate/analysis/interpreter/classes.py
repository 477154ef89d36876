"""Define classes, look up their members and create their instances."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Argument, Call, ClassDefinition
from tfmigrate.analysis.domain.naming import role_of
from tfmigrate.analysis.domain.state import Frame, Run, Scope
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Method,
    Partial,
    Record,
    Symbol,
    Traced,
    Unknown,
    Value,
    options,
)
from tfmigrate.analysis.interpreter import calls, expressions, following, functions, statements
from tfmigrate.syntax import nodes

_PLAIN_BASES = ("builtins.object", "abc.", "typing.")


def define(frame: Frame, node: nodes.Class) -> Class:
    run = frame.run
    for decorator in node.decorators if frame.module is run.root else ():
        expressions.evaluate(frame, decorator)
    bases = tuple([options(expressions.evaluate(frame, base.value))[0] for base in node.bases if not base.keyword])
    cls = Class(node, frame.module, bases, Scope(run.store(), frame.scope))
    # Keeping each class's last appearance puts a shared base after all that inherit it, as Python does.
    inherited = [ancestor for base in bases if type(base) is Class for ancestor in base.lineage]
    cls.lineage = (cls, *reversed(dict.fromkeys(reversed(inherited))))
    outside = [base.library if type(base) is Class else base for base in bases]
    libraries = [base for base in outside if type(base) is Symbol and not base.name.startswith(_PLAIN_BASES)]
    if libraries:
        cls.library = min(libraries, key=lambda base: role_of(base.name) == "other")
        cls.role = role_of(cls.library.name)

    cls.record = _record_of(cls)
    body = Frame(run, frame.module, cls.scope, frame.context, node, None, frame, frame.depth, frame.hops, defining=cls)
    statements.execute(body, node.body)
    if frame.module is run.root and node not in run.seen:
        run.seen.add(node)
        run.defined[cls] = frame.context
        run.facts.add(ClassDefinition(frame, frame.context, node, run.entry, node, cls))
    return cls


def _record_of(cls: Class) -> Record | None:
    for base in cls.bases:
        if type(base) is Symbol and base.name.endswith(".NamedTuple"):
            return Record(tuple(_declared_fields(cls)), cls)
        if type(inherited := base.record if type(base) is Class else base) is Record:
            return Record(inherited.fields, cls)
    return None


def lookup(lineage: Sequence[Class], name: str) -> Value | None:
    for cls in lineage:
        if (found := cls.scope.store.get(name)) is not None:
            return found
    return None


def bind(instance: Value, member: Value) -> Value:
    if type(member) is Traced and member.callee:
        return Traced(member.tracing, bind(instance, member.callee))
    if type(member) is not Function or member.binding == "staticmethod":
        return member
    if member.binding == "classmethod":
        return Partial(member, ((instance.cls if type(instance) is Instance else None) or UNKNOWN,))
    return Partial(member, (instance,))


def bound(instance: Instance, name: str) -> Value | None:
    """A method that the project defines for the instance."""
    found = lookup(instance.cls.lineage, name) if instance.cls else None
    return bind(instance, found) if found else None


def own_call(instance: Instance) -> Value | None:
    """The project's `__call__`, unless it is a mixin's and a Keras base is listed before that."""
    lineage = instance.cls.lineage if instance.cls else ()
    owner = next((cls for cls in lineage if "__call__" in cls.scope.store), None)
    is_hidden = owner and owner.library is None and _lists_keras_first(lineage[0], owner)
    return None if is_hidden else bound(instance, "__call__")


def _lists_keras_first(cls: Class, mixin: Class) -> bool:
    for base in cls.bases:
        if type(base) is Class and mixin in base.lineage:
            return _lists_keras_first(base, mixin)
        role = base.role if type(base) is Class else role_of(base.name) if type(base) is Symbol else None
        if role in ("layer", "model"):
            return True
    return False


def new_instance(frame: Frame, cls: Class, created: Call | None = None) -> Instance:
    return Instance(cls, cls.library, cls.role, frame.run.store(), created)


def new_named_tuple(frame: Frame, call: Call, record: Record) -> Value:
    has_own_constructor = record.cls and lookup(record.cls.lineage, "__new__")
    return frame.run.named_tuple(record, {} if has_own_constructor else _given_fields(call, record.fields))


def instantiate(frame: Frame, call: Call, cls: Class) -> Instance:
    instance = new_instance(frame, cls, call)
    if cls.library:
        frame.run.facts.add_call(call)
    initializer = lookup(cls.lineage, "__init__")
    if type(initializer) is Function:
        arguments = [Argument(None, instance), *call.arguments]
        initialize = partial(
            functions.call_function,
            node=call.node,
            function=initializer,
            arguments=arguments,
            is_open=call.is_open,
            creates=instance,
        )
        if (
            cls.module is frame.run.root
            or following.carries_something(call.values)
            or following.has_name_or_path(call.values)
        ):
            initialize(frame)
        else:
            instance.initialize = partial(initialize, replace(frame))
        if frame.module is frame.run.root and following.hands_on_code(call.values, 0):
            for name in {name: None for base in cls.lineage for name in base.scope.store}:
                if type(method := bound(instance, str(name))) is Traced:
                    frame.run.await_callers(call.node, method)
    elif cls.library:
        calls.invoke(frame, call.node, Method(instance, "__init__"), call.arguments)
    elif call.arguments or any(it.node.decorators for it in cls.lineage):
        fields = [name for it in reversed(cls.lineage) for name in _declared_fields(it)]
        # A default may be overridden by code that the analysis does not see, such as a configuration file.
        instance.store.update((dict.fromkeys(fields, UNKNOWN) | _given_fields(call, fields)).items())
    return instance


def ensure_initialized(run: Run, instance: Instance, is_needed: bool = False) -> None:
    """Most objects from other modules are only passed on, so their `__init__` waits until an attribute is read."""
    if initialize := instance.initialize:
        instance.initialize = None
        assigned = dict(instance.store)
        began, run.branch_began = run.branch_began, 0
        result = initialize(is_needed=is_needed)
        run.branch_began = began
        if type(result) is Unknown and result.later and not is_needed:  # not worth it yet
            instance.initialize = initialize
        instance.store.update(assigned)


def _declared_fields(cls: Class) -> list[str]:
    """The fields of a dataclass or named tuple."""
    targets = [
        statement.target if isinstance(statement, nodes.Declare) else statement.targets[0]
        for statement in cls.node.body
        if isinstance(statement, nodes.Declare | nodes.Assign)
    ]
    return [target.id for target in targets if type(target) is nodes.Name]


def _given_fields(call: Call, fields: Sequence[str]) -> dict[str, Value]:
    positional = [] if call.is_open and not call.keywords else call.positional
    return dict(zip(fields, positional, strict=False)) | call.keywords
