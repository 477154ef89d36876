"""A subclass of a layer or model counts on how Keras 2 built and called it.

| The class | In Keras 3 |
|---|---|
| tells one input from several by the type of `input_shape` | one shape is a tuple, and a list after loading |
| adds layers or weights in `call`, or later | a built layer takes no new state |
| returns several outputs, where `compute_output_shape` gives one shape | that method decides, not `call` |
| has a constructor wrapped by a decorator, such as `gin.configurable` | from 3.12, creating it raises `IndexError` |
| extends the private methods of `MultiHeadAttention` | they are gone, or take other arguments |

The fix adds a [base class](wrapper.md#subclasses) that brings all of this back. It is unsafe, since the base also holds
for the other classes that inherit it.

## Example

```python
from tensorflow import keras


class Head(keras.layers.Layer):
    def call(self, inputs):
        if not hasattr(self, "dense"):
            self.dense = keras.layers.Dense(inputs.shape[-1])
        return self.dense(inputs)
```

## Fixed

```python
from tensorflow import keras

from op_layers import AsInKeras2


class Head(AsInKeras2, keras.layers.Layer):
    def call(self, inputs):
        if not hasattr(self, "dense"):
            self.dense = keras.layers.Dense(inputs.shape[-1])
        return self.dense(inputs)
```
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain.facts import AttributeWrite, ClassDefinition, Fact, Facts
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Class, Function, Instance, leaves
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from ...shared import contract

_OF_ATTENTION = frozenset(
    "_build_from_signature _built_from_signature _query_shape _key_shape _value_shape _make_output_dense".split()
)
_WRAPPING_DECORATORS = frozenset({"configurable", "typechecked", "deprecated", "deprecated_args"})
_WITHOUT_SHAPE = ("keras.layers.Layer", "keras.Layer", "keras.Model", "keras.layers.Wrapper")
_BUILDERS = ("__init__", "build")


class _Fault(NamedTuple):
    fact: Fact
    cls: Class
    message: str
    may_work: bool = False


@rule(
    "TFM178",
    "keras2-subclass",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    raises=[ValueError, AttributeError, IndexError],
    errors=[
        "You cannot add new elements of state",
        "has no attribute '_built_from_signature'",
        r"(?s)argspec\.args\[0\].*list index out of range",
        "Iterating over a symbolic KerasTensor",
        r"Cannot convert '\[\(.*Found invalid dimension '\(",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    faults = [fault for it in queries.subclasses(facts, *queries.LAYERS) for fault in _in_definition(it)]
    for fact, cls, message, may_work in (*faults, *_late_state(facts)):
        if not contract.is_restored(cls) and cls.library and cls.library.name.startswith("keras."):
            yield finding(
                fact,
                message,
                may_work=may_work,
                fix=contract.restoring(cls),
                advice="make all state in __init__() or build(), and take a shape for a tuple",
            )


def _in_definition(definition: ClassDefinition) -> Iterator[_Fault]:
    cls, index = definition.cls, definition.module.index
    name = nodes.Node(cls.node.name_start, cls.node.name_start + len(cls.node.name))
    whole = Fact(definition.frame, definition.context, cls.node, definition.entry, name)
    if cls.library and cls.library.name == "keras.layers.MultiHeadAttention":
        used = _OF_ATTENTION & {*map(str, cls.scope.store), *index.words(cls.node)}
        call, step = cls.scope.store.get("call"), cls.scope.store.get("_compute_attention")
        if (
            type(step) is Function
            and len(step.node.parameters) < 7
            and all(it.kind == "positional" for it in step.node.parameters)
        ):
            used |= {"_compute_attention"}  # Keras 3 passes it one more argument
        if used and not queries.defines(cls, "build"):
            yield _Fault(whole, cls, f"MultiHeadAttention's {min(used)} is another or gone in Keras 3")
        elif type(call) is Function and not queries.defines(cls, "build"):
            if not {"query", "value", "key"} <= {it.name for it in call.node.parameters}:
                yield _Fault(
                    whole, cls, "Keras 3 builds a MultiHeadAttention from arguments named query, value and key"
                )
    if definition.frame.run.library.keras_release >= (3, 12) and _has_wrapped_constructor(cls):
        yield _Fault(whole, cls, "Keras 3 cannot create a layer whose constructor is wrapped like this")
    if _has_more_outputs_than_shapes(cls):
        yield _Fault(whole, cls, "call() returns several outputs, and Keras 3 takes the base class's one", True)
    build = cls.scope.store.get("build")
    if type(build) is Function and len(build.node.parameters) == 2:
        for test, asked in _type_tests(index, build.node):
            place = Fact(definition.frame, definition.context, index.statement_around(test), definition.entry, test)
            if asked != {"list"}:
                yield _Fault(place, cls, "one input's shape is a tuple in Keras 3, and no TensorShape", True)
            elif queries.defines(cls, "get_config"):
                yield _Fault(place, cls, "one input's shape is a list when Keras 3 loads a .keras file", True)


def _type_tests(index: Index, build: nodes.Function) -> Iterator[tuple[nodes.Call, frozenset[str]]]:
    """The tests of the shape's type. Code that looks at a size's type, or converts the shape, is ready for a tuple."""
    shape, tests = build.parameters[1].name, index.calls("isinstance", within=build)
    if any(type(it.arguments[0].value) is nodes.Subscript for it in tests if it.arguments):
        return
    for test in tests:
        if len(test.arguments) == 2 and nodes.dotted(test.arguments[0].value) == shape:
            asked = index.words(test.arguments[1]) & {"TensorShape", "list", "tuple", "Sequence"}
            converts = index.calls("as_list", "TensorShape", "tuple", "list", within=index.statement_around(test))
            is_either = {"TensorShape", "tuple"} <= asked
            if asked and not is_either and not ("TensorShape" in asked and converts):
                yield test, asked


def _has_wrapped_constructor(cls: Class) -> bool:
    """Whether the constructor is a wrapper without named parameters, that says that it has the original's."""
    init, index = cls.scope.store.get("__init__"), cls.module.index
    own = init.node.decorators if type(init) is Function else ()
    for decorator in (*own, *cls.node.decorators):
        name = index.name_of(decorator.function if type(decorator) is nodes.Call else decorator)
        if name in _WRAPPING_DECORATORS:
            return True
        for maker in (it for it in index.of(nodes.Function) if it.name == name and decorator in own):
            for inner in index.of(nodes.Function, maker):
                is_blind = inner is not maker and inner.parameters and inner.parameters[0].kind == "*"
                if is_blind and any("wraps" in index.words(it) for it in inner.decorators):
                    return True
    return False


def _has_more_outputs_than_shapes(cls: Class) -> bool:
    """An Embedding has one output whatever its compute_output_shape says."""
    call, base = cls.scope.store.get("call"), cls.library.name if cls.library else ""
    if (
        type(call) is not Function
        or base in _WITHOUT_SHAPE
        or base.endswith(("Cell", "RNN", "LSTM", "GRU", "Attention"))
    ):
        return False
    if queries.defines(cls, "compute_output_spec") or (
        queries.defines(cls, "compute_output_shape") and not base.endswith("Embedding")
    ):
        return False
    index = call.module.index
    results = [it.value for it in index.of(nodes.Return, call.node) if index.function_around(it) is call.node]
    return cls.role == "layer" and any(type(it) is nodes.Display and len(it.items) > 1 for it in results)


def _late_state(facts: Facts) -> Iterator[_Fault]:
    made: list[tuple[Fact, object]] = [
        (it, it.receiver) for it in queries.methods(facts, "add_weight", on=queries.LAYERS)
    ]
    for write in facts.of(AttributeWrite):
        parts = [it for it in leaves(write.value) if type(it) is Instance and it.role in (*queries.LAYERS, "metric")]
        if any(it.created and it.created.frame is write.frame for it in parts):
            made.append((write, write.base))
    for fact, owner in made:
        if type(owner) is Instance and owner.cls and queries.is_keras3(owner, *queries.LAYERS):
            running = list(_methods_running(fact.frame, owner))
            if set(running).isdisjoint(_BUILDERS) and ("call" in running or _is_for_later(fact, owner.cls, running)):
                # Without a build(), Keras traces call() before it locks a layer that has unbuilt layers.
                has_parts = any(
                    type(it) is Instance for name, it in owner.store.items() if name != getattr(fact, "name", "")
                )
                may_work = "call" not in running or (has_parts and not queries.defines(owner.cls, "build"))
                yield _Fault(
                    fact, owner.cls, "a layer that is built takes no new weights or layers in Keras 3", may_work
                )


def _methods_running(frame: Frame | None, owner: Instance) -> Iterator[str]:
    while frame:
        if frame.function and frame.receiver is owner:
            yield frame.function.node.name
        frame = frame.caller


def _is_for_later(fact: Fact, cls: Class, running: list[str]) -> bool:
    """Whether a public method adds a weight, and is no part of building."""
    if (
        type(fact) is AttributeWrite
        or not running
        or any(it[0] == "_" or "build" in it or it == "add_weight" for it in running)
    ):
        return False
    builders = [
        method for it in cls.lineage for name in _BUILDERS if type(method := it.scope.store.get(name)) is Function
    ]
    return not any(running[-1] in it.module.index.words(it.node) for it in builders)
