"""Keras 3 is asked to load a SavedModel directory, a TensorFlow checkpoint, or another file that Keras 2 saved.

It reads no directory or checkpoint. It refuses most of Keras 2's `.h5` and `.keras` files, and some load and give other
numbers; these are reported if the file lies where the code names it. There is no automatic fix, since the files
themselves have to change. [Convert](convert.md) them, and load the results:

```sh
tfmigrate convert model.h5 --output-dir converted
tfmigrate convert checkpoints/last --output-dir converted --builder MODULE:FUNCTION   # weights alone
```

Where the project itself writes the file, the fix of TFM120 or TFM121 renames this path too.

## Example

```python
from tensorflow import keras

model = keras.models.load_model("vendor/classifier")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import options
from tfmigrate.lint import queries
from tfmigrate.lint.findings import OLD_FILE, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.source.saved_files import convert_line

from . import _paths, _saving

_READABLE = (".keras", ".weights.json", *_paths.H5)
_CONVERT = "run {}, and load the result"
_REFUSED = r"(Unrecognized keyword arguments|Argument `name` must|int\(\) argument must|Argument\(s\) not recognized)"
_OF_OLD_FILES = [
    r"Unknown layer: '?(TFOpLambda|SlicingOpLambda|TensorFlowOpLayer|AddLoss|AddMetric|LocallyConnected\dD)\b",
    r"parent module '?(tf_)?keras\.(src\.)?engine\b",
    rf"(?s)(legacy_h5_format\.py|deserializ).*{_REFUSED}",
    r"Unrecognized keyword arguments passed to \w+: \{('time_major': False|'groups': 1\}|'query_shape':)",
    r"Argument\(s\) not recognized: \{'lr': 0\.\d{12}",  # a float32 that went through a file
    "bad marshal data",
]


@rule(
    "TFM122",
    "load-tensorflow-format",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["File format not supported: filepath=", *_OF_OLD_FILES],
    hints=[r"expected \d+ variables, but received 0", "Layer count mismatch when loading weights"],
    explains_alone=True,
)
def check(facts: Facts) -> Iterator[Finding]:
    models, weights = list(_saving.model_loads(facts)), list(_saving.weight_loads(facts))
    restores = [
        path
        for call in facts.method_calls("restore", "read")
        if queries.library_of(call.receiver) == "tf.train.Checkpoint"
        for path in _paths.paths(call, 0, "save_path")
    ]
    is_loading = models or weights or restores
    saved = [save.path for save in (*_saving.of_models(facts), *_saving.of_weights(facts))] if is_loading else []
    for path in (*models, *weights, *restores):
        # One of several may be a word such as "imagenet", which never gets here.
        if not path.is_ending_known or "://" in path.text or len(options(path.argument.value)) > 1:
            continue
        if any(path.may_be(other) for other in saved):
            continue
        if path in restores or (path in models and path.ends_with(*_READABLE)):
            effect = "may restore nothing of" if path in restores else "may refuse or miscompute"
            found = finding(path.call, f"Keras 3 {effect} this file, which Keras 2 saved", may_work=True)
            yield replace(found, old_file=path.known_end, advice=_CONVERT.format(OLD_FILE))
        elif not path.ends_with(*_READABLE):
            what = "a SavedModel directory" if path in models else "a TensorFlow checkpoint"
            line = convert_line(path.text if path.text.isprintable() else "PATH", is_weights=path in weights)
            yield finding(path.call, f"Keras 3 cannot load {what}", advice=_CONVERT.format(line))
    for call in queries.model_methods(facts, "load_weights") if not saved else ():
        if call.module.index.calls("latest_checkpoint", within=call.node_of(0, "filepath")):
            advice = _CONVERT.format(convert_line("PREFIX", is_weights=True))
            yield finding(call, "Keras 3 cannot load a TensorFlow checkpoint", advice=advice)
