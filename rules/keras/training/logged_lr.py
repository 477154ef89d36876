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

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_LOOKUP = re.compile(r"""\[["'](lr)["']\]""")
_OWN_ENTRY = re.compile(r"""["']lr["']\]\s*=[^=]|["']lr["']\s*:|name=["']lr["']|def lr\(""")


@rule("TFM135", "logged-lr", errors=["KeyError: 'lr'"])
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, owner in queries.reads(facts, "history"):
        key = _LOOKUP.match(read.module.code, node.end)
        if key and queries.library_of(owner) == "keras.callbacks.History" and not _OWN_ENTRY.search(read.module.code):
            at = nodes.Node(*key.span(1))
            change = edits.replace(read.module, at, "learning_rate")
            fix = Fix('write "learning_rate"', (change,), "the code no longer runs on Keras 2", is_unsafe=True)
            yield finding(read, 'Keras 3 logs the learning rate as "learning_rate"', at=at, fix=fix)
