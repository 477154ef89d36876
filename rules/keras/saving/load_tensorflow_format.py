"""Keras is asked to load a SavedModel directory or a TensorFlow checkpoint.

Keras 3 reads only `.keras`, `.h5` and `.weights.h5` files. There is no automatic fix, since the files themselves have
to change: load them once with the `tf_keras` package and save them as `.h5`. For inference alone,
`keras.layers.TFSMLayer(path, call_endpoint="serving_default")` runs a SavedModel.

Where the project itself writes the file, the fix of TFM120 or TFM121 renames this path too.

## Example

```python
from tensorflow import keras

model = keras.models.load_model("vendor/classifier")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import options
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from . import _paths, _saving

_READABLE = (".keras", ".weights.json", *_paths.H5)
_CONVERT = "load it once with the tf_keras package and save it as .h5"


@rule(
    "TFM122",
    "load-tensorflow-format",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["File format not supported: filepath="],
)
def check(facts: Facts) -> Iterator[Finding]:
    models, weights = list(_saving.model_loads(facts)), list(_saving.weight_loads(facts))
    saved = [save.path for save in (*_saving.of_models(facts), *_saving.of_weights(facts))] if models or weights else []
    for path in (*models, *weights):
        if not path.is_ending_known or path.ends_with(*_READABLE) or "://" in path.text:
            continue
        # One of several may be a word such as "imagenet", which never gets here.
        if len(options(path.argument.value)) > 1 or any(path.may_be(other) for other in saved):
            continue
        if path in models:
            message = "Keras 3 cannot load a SavedModel directory"
            advice = f"{_CONVERT}, or use keras.layers.TFSMLayer for inference"
        else:
            message, advice = "Keras 3 cannot load a TensorFlow checkpoint", _CONVERT
        yield finding(path.call, message, advice=advice)
    for call in queries.model_methods(facts, "load_weights") if not saved else ():
        if call.module.index.calls("latest_checkpoint", within=call.node_of(0, "filepath")):
            yield finding(call, "Keras 3 cannot load a TensorFlow checkpoint", advice=_CONVERT)
