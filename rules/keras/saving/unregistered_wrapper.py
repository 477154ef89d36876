"""A model with wrapped ops is loaded by code that never imports the wrapper layer.

`as_layer` puts an `OpLayer` into the model, and Keras finds that class only once `op_layers.py` has been imported. So
this appears after the fix for TFM101, where one script saves a model and another loads it. The fix names the class
in `custom_objects`.

## Example

```python
# train.py
import tensorflow as tf
from op_layers import as_layer

x = tf.keras.Input((2,))
tf.keras.Model(x, as_layer(tf.square)(x)).save("model.keras")

# serve.py
import tensorflow as tf

model = tf.keras.models.load_model("model.keras")
```

## Fixed

```python
# serve.py
import tensorflow as tf

from op_layers import OpLayer

model = tf.keras.models.load_model("model.keras", custom_objects={"OpLayer": OpLayer})
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import keras_tensor_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from . import _saving

_ANY_SAVE, _UNNAMED_SAVE = "any save", "unnamed save"


@rule(
    "TFM126",
    "unregistered-wrapper",
    keras=(3,),
    guard=Guard.API,
    errors=["Could not locate class 'OpLayer'", "Unknown layer: 'op_layers>OpLayer'"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    if any(call.is_wrapped and keras_tensor_in(*call.values) for call in facts.of(Call)):
        for save in _saving.of_models(facts):
            yield Companion(_ANY_SAVE, ())
            yield Companion(save.path.key if save.path.is_named else _UNNAMED_SAVE, ())
    loads = list(_saving.model_loads(facts))
    run = loads[0].call.frame.run if loads else None
    if run is None or run.library.imports_wrapper(run.root.path):
        return
    for path in loads:
        call = path.call
        for link in (path.key, _UNNAMED_SAVE) if path.is_named else (_ANY_SAVE,):
            yield finding(
                call,
                "the project saves a model with an OpLayer, and nothing here imports that class",
                is_certain=link == path.key,
                fix=_fix(call),
                advice="import op_layers first",
                link=link,
                rests_on_guess=True,
                awaits_companion=True,
            )


def _fix(call: Call) -> Fix | None:
    module, given, entry = call.module, call.argument(1, "custom_objects"), f'"OpLayer": {edits.support("OpLayer")}'
    if call.syntax is None or call.is_open or (given and not given.node):
        return None
    changes: tuple[Edit, ...] = (edits.add_argument(module, call.syntax, f"custom_objects={{{entry}}}"),)
    if given and given.node and type(table := given.node.value) is nodes.DictDisplay:
        changes = (edits.insert(module, table.start + 1, entry + ", " * bool(table.keys)),)
    elif given and given.node:
        changes = edits.surround(module, given.node.value, f"{{{entry}, **(", " or {})}")
    return Fix("name it in custom_objects", changes, needs=ANY_VALUE)
