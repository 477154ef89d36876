"""A model is saved as a SavedModel directory.

`save`, `save_model` and `ModelCheckpoint` wrote one for `save_format="tf"`, and for any path without a known ending.
Keras 3 saves only to `.keras` and `.h5` files, and writes a SavedModel with `export`. Before Keras 3.8,
`ModelCheckpoint` takes no `.h5` file either.

Where the directory is for serving or TensorFlow Lite, the fix calls `export`. Otherwise it adds `.keras` to the path,
and to the paths that load it, in every file. Both are unsafe. Files saved earlier keep their old names, and custom
layers must be registered to load from `.keras`. An exported model names its outputs `output_0` and so on, and is called
through `.serve` or its signatures.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.save("regressor")
restored = keras.models.load_model("regressor")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.save("regressor.keras")
restored = keras.models.load_model("regressor.keras")
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import has_comment, source
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared.graph_code import enclosing_function
from . import _paths, _saving
from ._paths import H5, Path
from ._saving import Save

_FOR_SERVING = re.compile(r"serving|export|/\d+/?$")
_RENAMED = "the model is saved under a new name, in another format; what was saved earlier is not converted"
_EXPORTED = "the outputs are named output_0 and so on, and the loaded object is called through .serve"
_ADVICE = "save to a path that ends in .keras, or call model.export(path) for a SavedModel"


@rule(
    "TFM120",
    "saved-model-path",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[
        "Invalid filepath extension for saving",
        "The `save_format` argument is deprecated in Keras 3",
        "The filepath provided must end in `.keras`",
    ],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    saves = [save for save in _saving.of_models(facts) if _fails(save)]
    loads = [*_saving.model_loads(facts), *_saving.weight_loads(facts)]
    served = list(_saving.serving_loads(facts))
    for save in saves:
        path, call = save.path, save.path.call
        is_loaded, is_served = (any(path.may_be(other) for other in group) for group in (loads, served))
        is_served = is_served or _paths.is_looked_into(facts, path)
        is_directory = not save.is_checkpoint and save.format_name not in ("h5", "keras")
        is_meant_to_serve = (
            not path.is_ending_known or _FOR_SERVING.search(path.text) or call.argument(None, "signatures")
        )
        if is_directory and (is_served or (is_meant_to_serve and not is_loaded)):
            fix, link = None if is_loaded else _exported(save), f"export {path.key}"
        else:
            fix, link = _renamed(facts, save), path.key
            if fix:
                fix, companions = _paths.split(call, fix)
                yield from companions
        if fix and is_served:
            fix = Fix(fix.title, fix.edits, fix.caveat, fix.is_unsafe, generality=Generality.WIDER)
        message = "Keras 3 saves a model only to a .keras or .h5 file"
        message = "before Keras 3.8, a checkpoint must be a .keras file" if _takes_no_h5(save) else message
        yield finding(call, message, fix=fix, advice=_ADVICE, link=link)

    for path in (*loads, *_paths.file_mentions(facts)):
        is_served = any(path.may_be(other) for other in served)
        source = next((it for it in saves if it.path.may_be(path)), None)
        is_kept = path.ends_with(".keras") or (path.ends_with(".h5") and not (source and source.path.ends_with(".h5")))
        if not is_kept and (path.is_ending_known or saves) and (path in loads or not is_served):
            if path in loads or source:
                yield from _saving.following(facts, path, saves, *_endings(path, source))
            if path in loads and not source and path.is_ending_known:
                yield Companion(f"export {path.key}", None, "Keras loads this directory elsewhere")
    for path in served:
        yield Companion(path.key, None, "the directory is also read as a SavedModel")
        if path.call.name == "tf.saved_model.load" and (changes := _through_endpoint(path.call)):
            yield Companion(f"export {path.key}", changes)


def _through_endpoint(load: Call) -> tuple[Edit, ...]:
    """What `export` writes cannot be called itself."""
    module, statement = load.module, load.statement
    loaded = [load.node]
    if type(statement) is nodes.Assign and statement.value is load.node:
        scope, name = enclosing_function(load), nodes.outline(statement.targets[0])
        calls = [it for it in module.index.of(nodes.Call, scope) if it.start > statement.end]
        loaded = [it.function for it in calls if nodes.outline(it.function) == name]
    return tuple(sorted(edits.insert(module, it.end, ".serve") for it in loaded if module.index.call_of(it)))


def _fails(save: Save) -> bool:
    if save.path.ends_with(".keras", ".h5"):
        return save.path.ends_with(".h5") and _takes_no_h5(save)
    if save.path.ends_with(".hdf5"):
        return save.is_checkpoint or save.format is not None
    return save.path.is_ending_known or save.format_name == "tf"


def _takes_no_h5(save: Save) -> bool:
    return save.is_checkpoint and save.path.call.frame.run.library.keras_release < (3, 8)


def _endings(path: Path, save: Save | None) -> tuple[str, str]:
    if save and _takes_no_h5(save):
        return next(filter(path.ends_with, H5), ""), ".keras"
    if path.ends_with(*H5):
        return ".hdf5", ".h5"
    return "", ".h5" if save and save.format_name == "h5" else ".keras"


def _renamed(facts: Facts, save: Save) -> Fix | None:
    path, call = save.path, save.path.call
    old, new = _endings(path, save)
    changes = _paths.with_ending(facts, path, old, new)
    if changes is None or call.argument(None, "signatures", "options") or (save.format and not save.format.node):
        return None
    dropped = ("save_format", "save_traces", *(("include_optimizer",) if new == ".keras" else ()))
    removed = [it.node for it in call.arguments if it.keyword in dropped and it.node]
    if call.syntax:
        changes = (*changes, *edits.remove_arguments(call.module, call.syntax, removed))
    if new == ".keras" and not save.is_checkpoint:
        changes = (*changes, *_paths.making_directory(facts, path))
    return Fix(f"save to a {new} file, and load that", changes, _RENAMED, is_unsafe=True)


def _exported(save: Save) -> Fix | None:
    call, node = save.path.call, save.path.argument.node
    module, syntax = call.module, call.syntax
    if syntax is None or node is None or call.is_open or call.argument(None, "signatures", "options"):
        return None
    if call.method:
        owner = syntax.function.base if type(syntax.function) is nodes.Attribute else None
    else:
        owner = model.node.value if (model := call.argument(0, "model")) and model.node else None
    if (
        owner is None
        or not edits.is_atom(owner)
        or module.index.calls("super", within=owner)
        or has_comment(call.module, call.node)
    ):
        return None
    text = f"{source(call.module, owner)}.export({source(call.module, node.value)})"
    return Fix("call export()", (edits.replace(module, syntax, text),), _EXPORTED, is_unsafe=True)
