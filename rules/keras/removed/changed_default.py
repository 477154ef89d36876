"""An argument is left out whose default silently changed.

`regularizers.l1_l2` took 0.01 for a factor that was not given, and now takes 0. `Lion`'s learning rate went from 0.0001
to 0.001. The fix writes the old value out.

## Example

```python
from tensorflow import keras

penalty = keras.regularizers.l1_l2(l1=0.1)
```

## Fixed

```python
from tensorflow import keras

penalty = keras.regularizers.l1_l2(l1=0.1, l2=0.01)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule


@rule("TFM181", "changed-default", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    defaults = tables.keras_arguments().defaults
    for name, call in queries.functions(facts, *defaults):
        left_out = {
            keyword: value
            for keyword, (position, value) in defaults.get(name, {}).items()
            if not call.argument(position, keyword, "lr")
        }
        if left_out and not call.is_open:
            text = ", ".join(f"{keyword}={value}" for keyword, value in left_out.items())
            added = edits.add_argument(call.module, call.syntax, text) if call.syntax and not call.is_indirect else None
            yield finding(
                call,
                f"{name} defaulted to {text} in Keras 2, and no longer does",
                is_silent=True,
                fix=Fix(f"write {text}", (added,)) if added else None,
                advice=f"write {text}",
            )
