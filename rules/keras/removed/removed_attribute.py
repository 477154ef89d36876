"""An attribute of a layer, model or optimizer is used that Keras 3 does not have.

The fix renames those that have a name in both versions, such as `_compute_dtype`. For `optimizer.minimize`,
`layer.submodules`, `metric.merge_state` and their like, it imports a function that does the same. A model has no
`optimizer` or `history` until it is compiled or trained, so a test for them gets a default. For `layer.get_output_at`
and others, the finding says what to do by hand.

Two assignments changed too. A callback's `model` is read-only, so the fix calls `set_model`. Assigning a layer's
`_name` silently no longer renames it; that fix is unsafe, since it runs only on Keras 3.

## Example

```python
from tensorflow import keras

dtype = keras.layers.Dense(2)._compute_dtype
```

## Fixed

```python
from tensorflow import keras

dtype = keras.layers.Dense(2).compute_dtype
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite, Call, Facts, SymbolUse
from tfmigrate.analysis.domain.values import UNKNOWN, Either, Instance, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.fixes.text import gap_before, has_comment, owner_of, source
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import feeds, keras_models

_PORTED = "write out what it did"
_TELLING_RESTORED = ("merge_state", "submodules", "_build_from_signature", "_get_noise_shape", "depthwise_kernel")


@cache
def _by_role(role: str) -> dict[str, str]:
    known = tables.keras_arguments()
    ported = dict.fromkeys(known.ported.get(role, ()), _PORTED)
    return (_by_role("layer") if role == "model" else {}) | known.attributes.get(role, {}) | ported


@rule(
    "TFM113",
    "removed-attribute",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=[
        f"object has no attribute '({'|'.join({*_by_role('model'), *_by_role('optimizer')} - {'_name', '_dtype'})})'",
        f"object has no attribute '({'|'.join(_TELLING_RESTORED)})'",
        "Iterator' object has no attribute 'next'",
        "property 'model' of .* has no setter",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, owner in queries.reads(facts, "variables", *_by_role("model"), *_by_role("optimizer")):
        successor = _by_role(owner.role).get(read.name)
        if read.name == "variables":
            if owner.role == "optimizer" and (call := read.module.index.call_of(node)):
                fix = Fix("drop the call", (edits.replace_between(read.module, node.end, call.end, ""),))
                yield finding(read, "an optimizer's variables are a list in Keras 3, not a method", fix=fix)
        elif read.name in tables.keras_arguments().kept.get(keras_models.kind_of(owner), ()):
            continue
        elif successor and not _is_own(owner, read.name):
            yield finding(
                read,
                f"Keras 3 has no {read.name} on {'an' if owner.role == 'optimizer' else 'a'} {owner.role}",
                fix=_renamed(read, node, successor),
                advice=successor if " " in successor else f"use {successor}",
            )
    yield from _restored(facts)
    yield from _unset(facts)
    yield from _of_unknown_objects(facts)
    yield from map(_next_method, (it for it in facts.method_calls("next") if feeds.is_sequence(it.receiver)))
    for write in facts.of(AttributeWrite):
        if write.name in ("model", "_name") and type(write.node) is nodes.Attribute:
            yield from _check_write(write, write.node)


def _restored(facts: Facts) -> Iterator[Finding]:
    for pattern, names in tables.keras_arguments().restored.items():
        for read, node, owner in queries.reads(facts, *names):
            kind = keras_models.kind_of(owner)
            is_extended = owner.cls and kind == "MultiHeadAttention" and kind == pattern  # a base class serves there
            if (re.fullmatch(pattern, owner.role) or re.fullmatch(pattern, kind)) and not is_extended:
                if not _is_own(owner, read.name):
                    yield finding(read, f"Keras 3 has no {read.name} on a {owner.role}", fix=_looked_up(read, node))


def _looked_up(read: AttributeRead, node: nodes.Attribute, function: str = "", more: str = "") -> Fix | None:
    module, owner = read.module, owner_of(read.module, node)
    is_super = type(node.base) is nodes.Call and nodes.dotted(node.base.function) == "super"
    is_assigned = getattr(read.statement, "target", None) is node
    if is_super or is_assigned or has_comment(module, nodes.Node(owner.end, node.end)):
        return None
    opening = edits.surround(module, node, f"{function or edits.support('keras2_member')}(", "")[0]
    closing = edits.replace_between(module, owner.end, node.end, f', "{read.name}"{more})')
    return Fix("give it a default" if function else "get it as Keras 2 had it", (opening, closing), needs=ANY_VALUE)


def _unset(facts: Facts) -> Iterator[Finding]:
    """The code itself says that the attribute may be None. A callback's model has been compiled."""
    for read, node, model in queries.reads(facts, *tables.keras_arguments().unset):
        if model.role == "model" and (model.created or model.cls) and _is_tested(read, node):
            is_set = (
                keras_state.INPUTS in model.store or not model.cls
                if read.name.endswith("puts")
                else (keras_state.OPTIMIZER in model.store and type(model.store[keras_state.OPTIMIZER]) is not Either)
            )
            if not is_set and not _is_own(model, read.name) and not read.context.is_graph:
                message = f"a model has no {read.name} in Keras 3 until it is set, where it was None"
                yield finding(read, message, may_work=True, fix=_looked_up(read, node, "getattr", ", None"))


def _is_tested(read: AttributeRead, node: nodes.Node) -> bool:
    parent = read.module.index.parent(node)
    if type(parent) is nodes.Chain and parent.kind == "comparison":
        return nodes.is_literal(parent.operands[-1], None)
    return getattr(parent, "test", None) is node or getattr(parent, "operator", "") == "not"


def _of_unknown_objects(facts: Facts) -> Iterator[Finding]:
    """Some names are Keras 2's alone, so they tell what the object is."""
    module, index = facts.root, facts.root.index
    names = tables.keras_arguments().telling & index.words()
    origin = next((it for it in facts.of(SymbolUse) if it.module is module), None) if names else None
    if not origin or module.on_keras2 or {"hasattr", "AttributeError"} & index.words():
        return
    known = {read.node for read in facts.of(AttributeRead) if type(read.base) is Instance}
    for node in index.of(nodes.Attribute):
        if node.name not in names or node in known:
            continue
        if not index.binds(node.name) and not index.assigns_attribute(node.name, module.tree):
            statement = next(it for it in index.around(node) if isinstance(it, nodes.Statement))
            read = AttributeRead(origin.frame, origin.context, statement, None, node, UNKNOWN, node.name, UNKNOWN)
            successor = _by_role("model").get(node.name, "")
            fix = _renamed(read, node, successor) if successor else _looked_up(read, node)
            message = f"Keras 3 has no {node.name} on a layer or model"
            yield finding(read, message, is_certain=False, fix=fix, advice=successor)


def _next_method(call: Call) -> Finding:
    changes = edits.as_function(call.module, call.callee_node, "next")
    fix = Fix("call next() on it", changes, needs=ANY_VALUE) if changes else None
    return finding(call, "Keras 3's iterators have no method next", fix=fix, advice="call next() on it")


def _is_own(owner: Instance, name: str) -> bool:
    """Whether a subclass may have assigned it in a method that has not run."""
    lineage = owner.cls.lineage if owner.cls else ()
    return any(name in cls.module.index.reassigned for cls in lineage) or queries.assigns(owner.cls, name)


def _renamed(read: AttributeRead, node: nodes.Attribute, successor: str) -> Fix | None:
    if " " not in successor:
        return Fix(f"use {successor}", (edits.replace(read.module, queries.name_in(node), successor),))
    call = read.module.index.call_of(node)
    piece = edits.support(read.name.lstrip("_"))
    if (
        successor == _PORTED
        and (call or read.name[0] == "_")
        and (changes := edits.as_function(read.module, node, piece))
    ):
        return Fix("call a function that does what it did", changes)
    is_first = call and len(call.arguments) == 1 and nodes.is_literal(call.arguments[0].value, 0)
    if read.name in ("get_input_at", "get_output_at") and call and is_first:
        end = read.name.split("_")[1]  # Keras 3 gives that of the first call
        return Fix(f"use {end}", (edits.replace_between(read.module, queries.name_in(node).start, call.end, end),))
    if read.name.endswith("_shape_at") and call and is_first:
        shape_of = edits.support(f"{read.name.split('_')[1]}_shape_of")
        owner = owner_of(read.module, node)
        closing = edits.replace_between(read.module, owner.end, call.end, ")")
        return Fix(
            "use the shape of the first call", (edits.surround(read.module, call, f"{shape_of}(", "")[0], closing)
        )
    return None


def _check_write(write: AttributeWrite, node: nodes.Attribute) -> Iterator[Finding]:
    assert type(write.base) is Instance
    module, statement, cls = write.module, write.statement, write.base.cls
    if write.name == "_name" and cls is None and queries.is_keras3(write.base, *queries.LAYERS):
        change = edits.replace(module, queries.name_in(node), "name")
        fix = Fix("assign name", (change,), "the code no longer runs on Keras 2, where name is read-only", True)
        yield finding(write, "assigning _name does not rename a layer in Keras 3", is_silent=True, fix=fix)
    elif write.name == "model" and queries.is_keras3(write.base, "callback") and not queries.method_of(cls, "model"):
        changes = None
        if type(statement) is nodes.Assign and statement.targets == (node,):
            function = write.frame.function
            owner = (
                "super()" if function and function.node.name == "set_model" else source(module, owner_of(module, node))
            )
            changes = (edits.replace(module, statement, f"{owner}.set_model({source(module, statement.value)})"),)
            if is_none(write.value) and queries.method_of(cls, "set_model"):
                changes = None
        elif pairs := _unpacked(statement):
            lines = [
                f"{source(module, owner_of(module, node))}.set_model({source(module, value)})"
                if target is node
                else f"{source(module, target)} = {source(module, value)}"
                for target, value in pairs
            ]
            changes = (edits.replace(module, statement, gap_before(module, statement.start, "; ").join(lines)),)
        yield finding(
            write,
            "a callback's model is read-only in Keras 3",
            fix=Fix("call set_model()", changes) if changes else None,
            advice="call set_model(), or keep the model under another name",
        )


def _unpacked(statement: nodes.Node) -> list[tuple[nodes.Node, nodes.Node]]:
    """The parts of `a.x, a.y = x, y`, where they may be assigned one after the other."""
    if type(statement) is not nodes.Assign or len(statement.targets) > 1:
        return []
    targets, values = statement.targets[0], statement.value
    if type(targets) is not nodes.Display or type(values) is not nodes.Display:
        return []
    are_apart = all(type(it) is nodes.Attribute for it in targets.items) and all(
        type(it) in (nodes.Name, nodes.Literal) for it in values.items
    )
    return list(zip(targets.items, values.items, strict=False)) if are_apart else []
