"""Eager execution is turned off in a program that uses Keras 3.

Keras 2 then built a graph to run in a session. Keras 3 cannot, and fails when it reads or assigns a weight. The fix
removes the call, where the file opens no session of its own.

## Example

```python
import tensorflow as tf

tf.compat.v1.disable_eager_execution()
layer = tf.keras.layers.Dense(1)
```

## Fixed

```python
import tensorflow as tf

layer = tf.keras.layers.Dense(1)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

_NEED_A_GRAPH = frozenset({"Session", "InteractiveSession", "placeholder", "get_session", "Saver"})


@rule(
    "TFM115",
    "eager-execution-off",
    keras=(3,),
    guard=Guard.API,
    errors=[
        r"numpy\(\) is only available when eager execution is enabled",
        "`tf.data.Dataset` only supports Python-style",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.disable_eager_execution", "tensorflow.python.framework.ops.disable_eager_execution"):
        if any(facts.calls_under("keras.layers.", "keras.applications.", "keras.models.")) and not call.module.is_test:
            is_needed = call.module.index.words() & _NEED_A_GRAPH or not queries.is_whole_statement(call)
            removal = edits.remove_statement(call.module, call.statement)
            if call.statement not in call.module.tree.body:
                removal = edits.replace(call.module, call.statement, "pass")
            fix = Fix(
                "remove it", (removal,), "other code that needs a graph and a session fails", True, needs=ANY_VALUE
            )
            yield finding(
                call,
                "Keras 3 does not run with eager execution turned off",
                fix=None if is_needed else fix,
                advice="remove it, and call the model where a session ran it",
            )
