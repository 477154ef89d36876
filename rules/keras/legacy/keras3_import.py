"""A file uses Keras 3, and the project's target is `tf_keras`.

This is reported only with `--target tf-keras`, which [keeps a project on Keras 2](migrating.md#staying-on-keras-2). The
fix points `keras`, `tf.keras` and its short forms, such as `tf.optimizers`, at the `tf_keras` package. It is an
exception to the promise that fixed code runs on TensorFlow 2.15 too: the code gets a new requirement, and needs
TensorFlow 2.16 or later.

## Example

```python
# pyproject.toml
[tool.tfmigrate]
target = "tf-keras"

# train.py
import tensorflow as tf
from tensorflow.keras import layers

model = tf.keras.Sequential([layers.Dense(2)])
model.compile(tf.optimizers.legacy.SGD(), tf.nn.l2_loss)
```

## Fixed

```python
# train.py
import tensorflow as tf
import tf_keras
from tf_keras import layers

model = tf_keras.Sequential([layers.Dense(2)])
model.compile(tf_keras.optimizers.legacy.SGD(), tf.nn.l2_loss)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.fixes import tf_keras
from tfmigrate.fixes.fix import Fix
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule


@rule("TFM502", "keras3-import", keras=(), on_tf_keras=True)
def check(facts: Facts) -> Iterator[Finding]:
    uses = [it for it in facts.of(SymbolUse) if it.symbol.name.startswith("keras")]
    changes = tuple(tf_keras.move(facts.root, facts.root.on_keras2)) if uses else ()
    if changes:
        added = tables.keras_public().changes.added - {"legacy", "version"}
        native = next((it for it in uses if it.symbol.name.split(".")[1:2] in ([name] for name in added)), None)
        first = min(
            (it for it in uses if not it.symbol.path.startswith("tf_keras")),
            key=lambda it: it.node.start,
            default=uses[0],
        )
        if native and not native.context.is_guarded and not native.context.caught:
            yield finding(native, f"tf_keras has no {native.symbol.name}", advice="write it with TensorFlow's own ops")
        else:
            yield finding(
                first, "this is Keras 3, not tf_keras", fix=Fix("move the file to tf_keras", changes, tf_keras.CAVEAT)
            )
