"""A `Sequence` counts epochs in `on_epoch_end`.

Keras 3 also calls it before the first epoch, so the count is silently one ahead. The fix skips that call. A method that
only shuffles is not reported.

## Example

```python
from tensorflow import keras


class Curriculum(keras.utils.Sequence):
    def on_epoch_end(self):
        self.level += 1
```

## Fixed

```python
from tensorflow import keras

from op_layers import after_epochs_only


class Curriculum(keras.utils.Sequence):
    @after_epochs_only
    def on_epoch_end(self):
        self.level += 1
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Function
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared.silent import difference

_PIECE = "after_epochs_only"
_ADVANCES = ("append", "pop", "popleft", "next", "roll", "rotate")


@rule("TFM194", "extra-epoch-end", keras=(3,), since=(3, 7), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for definition in queries.subclasses(facts, "other"):
        cls = definition.cls
        method = (
            queries.method_of(cls, "on_epoch_end")
            if cls.library and cls.library.name.endswith("utils.Sequence")
            else None
        )
        if method and method.owner is cls and _counts(method) and not queries.is_decorated(method, _PIECE):
            yield difference(
                queries.at_definition(definition, method),
                "Keras 3 calls on_epoch_end() before the first epoch too",
                "skip that call",
                [edits.decorate(cls.module, method.node, _PIECE)],
                "it runs once after each epoch, as in Keras 2",
            )


def _counts(method: Function) -> bool:
    """Whether it makes the next state from the last one, and not by chance."""
    index = method.module.index
    for statement in index.of(nodes.Assign, method.node):
        name = nodes.dotted(statement.targets[0])
        is_random = not index.words(statement.value).isdisjoint({"random", "shuffle", "permutation", "sample"})
        if "." in name and not is_random and any(nodes.dotted(it) == name for it in nodes.walk(statement.value)):
            if type(statement.value) is not nodes.Subscript:
                return True
    updates = [it for it in index.of(nodes.AugmentedAssign, method.node) if type(it.target) is not nodes.Name]
    return bool(updates or index.calls(*_ADVANCES, within=method.node))
