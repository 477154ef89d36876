"""A model or its weights are saved under a path that comes from arguments or settings.

Keras 2 took any path, and made its folders. Keras 3 takes only one that ends in `.keras` or `.h5` for a model, and in
`.weights.h5` for weights. The fix adds the ending at run time where it is missing, and makes the places that load or
test for the file look under the new name too, in every file. It is unsafe, since the file's name may change.

## Example

```python
from tensorflow import keras


def keep(model: keras.Model, settings):
    model.save(settings["output"])
    return keras.models.load_model(settings["output"])
```

## Fixed

```python
from tensorflow import keras

from op_layers import model_file, saved_file


def keep(model: keras.Model, settings):
    model.save(model_file(settings["output"]))
    return keras.models.load_model(saved_file(settings["output"]))
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix, Generality
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from . import _paths, _saving

_CAVEAT = "a path with another ending gets that of Keras 3, in another format; what was saved earlier is not converted"
_MODEL, _WEIGHTS = "model_file", "weights_file"


def _is_refused_in(error: str) -> bool:
    """TFM120 and TFM121 have the same errors, for a path that the line itself spells."""
    found = re.search(
        r"(?:must end in `\.\w+[\w.]*`|Invalid filepath extension for saving).*Received: filepath=(\S+)", error
    )
    return bool(found and not re.search(rf"{re.escape(found[1].rstrip('.')[-4:])}[\"']", error))


@rule(
    "TFM128",
    "unknown-save-path",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    restores_keras2=True,
    errors=[_is_refused_in],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    is_served = any(_saving.serving_loads(facts))
    for piece, saves in ((_MODEL, _saving.of_models(facts)), (_WEIGHTS, _saving.of_weights(facts))):
        for save in saves:
            path, node = save.path, save.path.argument.node
            if path.is_ending_known and not path.ends_with(".keras", ".weights.h5" if piece == _WEIGHTS else ".h5"):
                yield Companion(f"renamed {piece}", ())  # by TFM120 or TFM121
            if path.is_ending_known or (piece == _MODEL and save.format_name == "tf"):
                continue
            changes = (*edits.wrap(path.call.module, node.value, piece), *save.without_format()) if node else ()
            is_fixable = changes and not (piece == _MODEL and (is_served or path.call.argument(None, "signatures")))
            ending = ".keras or .h5" if piece == _MODEL else ".weights.h5"
            yield finding(
                path.call,
                f"Keras 3 fails here unless the path ends in {ending}",
                is_certain=False,
                fix=Fix("add the ending where it is missing", changes, _CAVEAT, True, Generality.WIDE)
                if is_fixable
                else None,
                advice=f"end the path in {ending}"
                + ", or call model.export(path) for a SavedModel" * (piece == _MODEL),
                link=piece if is_fixable else None,
            )
    for piece, loads in ((_MODEL, _saving.model_loads(facts)), (_WEIGHTS, _saving.weight_loads(facts))):
        for path in loads:
            changes = () if path.ends_with(".keras", *_paths.H5) else _reading(facts, path)
            yield from (Companion(link, changes) for link in {piece, _MODEL} if changes)
            if changes and not path.is_ending_known:
                fix = Fix("look under the new name too", changes, _CAVEAT, True, needs=ANY_VALUE)
                message = "the project saves under a name that has to change, and this may be that name"
                yield finding(
                    path.call, message, is_certain=False, fix=fix, link=f"renamed {piece}", awaits_companion=True
                )


def _reading(facts: Facts, path: _paths.Path) -> tuple[Edit, ...]:
    """Make a load find the file, and the tests that guard it too."""
    call, node = path.call, path.argument.node
    module = call.module
    if node is None:
        return ()
    changes = list(edits.as_function(module, call.callee_node, edits.support("load_weights")) if call.method else ())
    changes = changes or list(edits.wrap(module, node.value, "saved_file"))
    for other in _paths.file_tests(facts, call.frame, node.value):
        changes += edits.wrap(module, other, "saved_file")
    for latest in facts.calls_to("tf.train.latest_checkpoint"):
        if latest.frame is call.frame and latest.syntax:
            changes.append(edits.replace(module, latest.syntax.function, edits.support("latest_checkpoint")))
    return tuple(dict.fromkeys(changes))
