"""Objects of `tf_keras` and of Keras 3 meet in one model.

Importing `tf_keras` does not change `tf.keras` or `tf.optimizers`, and `TF_USE_LEGACY_KERAS` does not change a plain
`import keras`. A model refuses the other package's optimizers, schedules, metrics, callbacks and layers. Some mixes are
silent: a Keras 3 layer on a `tf_keras` input or in a `tf_keras` subclass is not trained, a loss weighs its samples
differently, and the mixed precision policy is ignored. Initializers, regularizers and activations work with either.

The fix moves the rest of the program to `tf_keras`. It is unsafe, since you may mean to go the other way.

## Example

```python
import tensorflow as tf
import tf_keras as keras

model = keras.Sequential([keras.layers.Dense(2, activation=tf.nn.relu)])
model.compile(tf.optimizers.Adam(), "mse")
```

## Fixed

```python
import tensorflow as tf
import tf_keras as keras

model = keras.Sequential([keras.layers.Dense(2, activation=tf.nn.relu)])
model.compile(keras.optimizers.Adam(), "mse")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Instance, Symbol, Value
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule

from . import _meetings

_TITLE = "move the rest of the program to tf_keras"


@rule(
    "TFM503",
    "mixed-keras",
    keras=(3,),
    on_tf_keras=True,
    errors=[
        r"Could not interpret optimizer identifier: <(tf_)?keras\.src\.",
        "object has no attribute '_implements_train_batch_hooks'",
        r"Only instances of `keras.Layer` can be added.*<tf_keras\.",
        r"The added layer must be an instance of class Layer.*keras\.src\.",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for meeting in _meetings.meetings(facts):
        if not meeting.library:
            made = [it.created for it in (meeting.old, meeting.new) if type(it) is Instance and it.created]
            yield finding(
                meeting.fact,
                f"{_kind(meeting.new)} of Keras 3 meets {_kind(meeting.old)} of tf_keras",
                evidence=[it.frame.trail(it.node, "it is made here") for it in made if it is not meeting.fact],
                is_silent=meeting.is_silent,
                fix=_meetings.move(meeting.fact, _TITLE),
                advice="take both from the same package",
            )
    if facts.has_keras2:
        layers = {it.callee.is_keras2 for it in facts.calls_under("keras.layers.") if type(it.callee) is Symbol}
        for call in facts.calls_to("keras.mixed_precision.set_global_policy"):
            if type(call.callee) is Symbol and not call.callee.is_keras2 and layers == {True}:
                message = "this sets the policy of Keras 3, which the layers of tf_keras ignore"
                yield finding(
                    call, message, is_silent=True, fix=_meetings.move(call, _TITLE), advice="set that of tf_keras"
                )


def _kind(value: Value) -> str:
    role = (
        value.role.replace("other", "schedule")
        if type(value) is Instance
        else "call"
        if type(value) is Symbol
        else "tensor"
    )
    return f"{'an' if role == 'optimizer' else 'a'} {role}"
