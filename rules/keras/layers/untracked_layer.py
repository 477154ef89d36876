"""A layer puts inner layers into a list or dict in a way that Keras 3 does not notice.

Keras 3 tracks what is appended to an attribute's list or assigned in its dict. It misses an item of a list that is
assigned by index, `setdefault`, and a list inside the container. Those layers silently never train and are not saved.
The fix assigns the finished container again.

## Example

```python
from tensorflow import keras


class Stack(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.stages = []
        self.stages.append([])
        self.stages[-1].append(keras.layers.Dense(1))
```

## Fixed

```python
from tensorflow import keras


class Stack(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.stages = []
        self.stages.append([])
        self.stages[-1].append(keras.layers.Dense(1))
        self.stages = list(self.stages)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Facts
from tfmigrate.analysis.domain.values import Items, Table, Unknown, is_none, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from ...shared import keras_models


@rule("TFM177", "untracked-layer", keras=(3,), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding]:
    for write in facts.of(AttributeWrite):
        held, function = write.value, write.frame.function
        if type(held) not in (Items, Table) or not function or not queries.is_keras3(write.base, *queries.LAYERS):
            continue
        name, index = nodes.dotted(write.node), write.module.index
        stores = list(_unnoticed(index, function.node, name, type(held) is Table))
        if not stores or not _makes_layers(facts, write):
            continue
        last = max(stores, key=lambda it: it.start)
        outer = next(it for it in function.node.body if queries.covers(it, last))
        if any(
            nodes.dotted(it.targets[0]) == name and it.start > last.start
            for it in index.of(nodes.Assign, function.node)
        ):
            continue
        line = f"{name} = {'dict' if type(held) is Table else 'list'}({name})"
        yield finding(
            write,
            f"Keras 3 does not track a layer that gets into {name} in this way, so it is neither trained nor saved",
            at=last,
            is_certain=any(map(keras_models.has_weights, keras_models.layers_in(held))),
            rests_on_guess=False,
            is_silent=True,
            fix=Fix(
                "assign the finished container again", (edits.insert_after(write.module, outer, line),), needs=ANY_VALUE
            ),
        )


def _makes_layers(facts: Facts, write: AttributeWrite) -> bool:
    """Whether the container holds a layer, or what is not known of a method that makes layers."""
    held = [it for it in leaves(write.value) if not is_none(it)]
    if any(type(it) is not Unknown for it in held):
        return bool(keras_models.layers_in(write.value))
    return any(it.frame is write.frame and keras_models.layers_in(it.result) for it in facts.of(Call))


def _unnoticed(index: Index, function: nodes.Function, name: str, is_dict: bool) -> Iterator[nodes.Node]:
    for statement in index.of(nodes.Assign, function):
        target = statement.targets[0]
        if type(target) is nodes.Subscript and _is_item_of(target.base if is_dict else target, name):
            yield target
    for call in index.calls("append", "extend", "insert", "setdefault", within=function):
        if type(member := call.function) is nodes.Attribute:
            if _is_item_of(member.base, name) or (member.name == "setdefault" and nodes.dotted(member.base) == name):
                yield call


def _is_item_of(node: nodes.Node, name: str) -> bool:
    return type(node) is nodes.Subscript and (nodes.dotted(node.base) == name or _is_item_of(node.base, name))
