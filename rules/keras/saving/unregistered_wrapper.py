"""A model with wrapped ops, or other support code, is loaded by code that never imports that.

`as_layer` puts an `OpLayer` into the model, and Keras finds that class only once `op_layers.py` has been imported. So
this appears after the fix for TFM101, where one script saves a model and another loads it. The same holds for the
ports of layers, activations and optimizers. The fix names the classes in `custom_objects`.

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

import itertools
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.analysis.domain.values import keras_tensor_in
from tfmigrate.fixes import bundle, edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix, Generality
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from . import _saving

_ANY_SAVE, _UNNAMED_SAVE = "any save", "unnamed save"
_WRAPPER, _PORT = "an OpLayer", "a class of the support code"
_ENTRIES = {_WRAPPER: f'"OpLayer": {edits.support("OpLayer")}', _PORT: f"**{edits.support('saved_classes')}()"}


@rule(
    "TFM126",
    "unregistered-wrapper",
    keras=(3,),
    guard=Guard.API,
    errors=["Could not locate class 'OpLayer'", "Unknown \\w+: '(op_layers|keras2)>", "Could not locate .*'keras2>"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    saves = list(_saving.of_models(facts))
    for needed in _needed_by_saves(facts) if saves else ():
        for save in saves:
            yield Companion(needed + _ANY_SAVE, ())
            yield Companion(needed + (save.path.key if save.path.is_named else _UNNAMED_SAVE), ())
    loads = list(_saving.model_loads(facts))
    run = loads[0].call.frame.run if loads else None
    if run is None or run.library.imports_wrapper(run.root.path):
        return
    for path, needed in itertools.product(loads, _ENTRIES):
        call = path.call
        for link in (path.key, _UNNAMED_SAVE) if path.is_named else (_ANY_SAVE,):
            yield finding(
                call,
                f"the project saves a model with {needed}, and nothing here imports that class",
                is_certain=link == path.key and needed == _WRAPPER,
                fix=_fix(call, needed),
                advice="import op_layers first",
                link=needed + link,
                rests_on_guess=needed == _WRAPPER,
                awaits_companion=True,
            )


def _needed_by_saves(facts: Facts) -> Iterator[str]:
    if any(call.is_wrapped and keras_tensor_in(*call.values) for call in facts.of(Call)):
        yield _WRAPPER
    indexes = {call.module.index for call in facts.of(Call)}
    paths = {path for it in indexes if any(map(is_support_module, it.words())) for path in it.paths()}
    pieces = {name for home, _, name in (it.rpartition(".") for it in paths) if is_support_module(home)}
    if any(bundle.is_saved(it) for it in pieces - {"as_layer", "sliceable"}):
        yield _PORT


def _fix(call: Call, needed: str) -> Fix | None:
    module, given, entry = call.module, call.argument(1, "custom_objects"), _ENTRIES[needed]
    if call.syntax is None or call.is_open or (given and not given.node):
        return None
    whole = entry[2:] if entry.startswith("**") else f"{{{entry}}}"
    changes: tuple[Edit, ...] = (edits.add_argument(module, call.syntax, f"custom_objects={whole}"),)
    if given and given.node and type(table := given.node.value) is nodes.DictDisplay:
        changes = (edits.insert(module, table.start + 1, entry + ", " * bool(table.keys)),)
    elif given and given.node:
        changes = edits.surround(module, given.node.value, f"{{{entry}, **(", " or {})}")
    generality = Generality.WIDE if needed == _WRAPPER else Generality.NARROW  # either import brings all classes
    return Fix("name it in custom_objects", changes, generality=generality, needs=ANY_VALUE)
