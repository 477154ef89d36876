"""The learning rate is looked up as `"lr"` in a training history.

Keras 3 logs it as `"learning_rate"`. The fix is unsafe, because the new key works only there.

## Example

```python
from tensorflow import keras


def rates(model: keras.Model, data, schedule):
    return model.fit(data, callbacks=[schedule]).history["lr"]
```

## Fixed

```python
from tensorflow import keras


def rates(model: keras.Model, data, schedule):
    return model.fit(data, callbacks=[schedule]).history["learning_rate"]
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import next_token
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index


@rule("TFM135", "logged-lr", keras=(3,), guard=Guard.API, raises=[KeyError], errors=["KeyError: 'lr'"])
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, owner in queries.reads(facts, "history"):
        item = read.module.index.subscript_of(node)
        key = item.indices[0] if item else node
        is_history = queries.library_of(owner) == "keras.callbacks.History"
        if nodes.is_literal(key, "lr") and is_history and not _logs_its_own(read.module.index):
            at = next_token(read.module, "lr", key.start)
            change = edits.replace(read.module, at, "learning_rate")
            fix = Fix('write "learning_rate"', (change,), "the code no longer runs on Keras 2", is_unsafe=True)
            yield finding(read, 'Keras 3 logs the learning rate as "learning_rate"', at=at, fix=fix)


def _logs_its_own(index: Index) -> bool:
    """Whether the file makes an entry or a metric of that name."""
    keys = [
        *(
            target.indices[0]
            for it in index.of(nodes.Assign)
            for target in it.targets
            if type(target) is nodes.Subscript
        ),
        *(key for it in index.of(nodes.DictDisplay) for key in it.keys),
        *(it.value for it in index.of(nodes.Argument) if it.keyword == "name"),
    ]
    return index.defines("lr") or any(nodes.is_literal(key, "lr") for key in keys)
