"""Weights are saved to a path that does not end in `.weights.h5`.

Keras 3 requires that ending of `save_weights`, and of a `ModelCheckpoint` with `save_weights_only=True`. It writes no
TensorFlow checkpoints.

The fix changes the ending, and that of the paths which load, test or delete the file, in every file of the project.
It is unsafe: weights saved earlier keep their old names and formats. Loading an old `.h5` file still works, and is left
alone unless the project also writes a file of that name. Where it is loaded with `by_name`, which the new format does
not support, the fix saves the whole model under the old name.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.save_weights("best.h5")
model.load_weights("best.h5")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.save_weights("best.weights.h5")
model.load_weights("best.weights.h5")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from . import _paths, _saving
from ._paths import H5, Path
from ._saving import Save

_ENDING = ".weights.h5"
_CAVEAT = "the weights are saved under a new name, in another format; what was saved earlier is not converted"


@rule(
    "TFM121",
    "weights-file-ending",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, TypeError],
    errors=[
        r"must end in `\.weights\.h5`",
        r"save_weights\(\) got an unexpected keyword argument 'save_format'",
        "`by_name` only supports loading legacy",
    ],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    saves = [save for save in _saving.of_weights(facts) if _is_misnamed(save) or save.format]
    by_name = [it for it in _saving.weight_loads(facts) if truth(it.call.value(2, "by_name") or FALSE)]
    for save in [it for it in saves if it.path.ends_with(*H5) and any(map(it.path.may_be, by_name))]:
        saves.remove(save)
        yield _as_whole_model(save)
    for save in saves:
        call, fix = save.path.call, _fix(facts, save)
        if fix:
            fix, companions = _paths.split(call, fix)
            yield from companions
        yield finding(
            call,
            f"Keras 3 saves weights only to a {_ENDING} file" + ", and takes no save_format" * bool(save.format),
            fix=fix,
            advice=f"save to a path that ends in {_ENDING}, and load from it",
            link=save.path.key if _is_misnamed(save) else None,
        )
        if fix and not save.path.ends_with(*H5):
            yield from (_newest_file(it, save.path.key) for it in facts.calls_to("tf.train.latest_checkpoint"))
    for path in (*_saving.weight_loads(facts), *_paths.file_mentions(facts)):
        if path.ends_with(".index") and path.argument.node and not path.call.method:
            found = edits.wrap(path.call.module, path.argument.node.value, "saved_file")
            yield Companion(path.key.removesuffix(".index"), found)
        elif path.is_ending_known and not path.ends_with(_ENDING, ".weights.json"):
            yield from _saving.following(facts, path, saves, _old_ending(path), _ENDING)


def _as_whole_model(save: Save) -> Finding:
    call, member = save.path.call, save.path.call.callee_node
    changes: tuple[Edit, ...] = ()
    if save.is_checkpoint and (flag := call.argument(4, "save_weights_only")) and flag.node:
        changes = (edits.replace(call.module, flag.node.value, "False"),)
    elif type(member) is nodes.Attribute and call.method == "save_weights":
        changes = (edits.replace(call.module, queries.name_in(member), "save"), *save.without_format())
    fix = Fix("save the whole model, whose .h5 file can be", changes, "the file holds the architecture too", True)
    message = f"Keras 3 saves weights only to a {_ENDING} file, which cannot be loaded by name"
    return finding(call, message, fix=fix if changes else None, advice="save the whole model to this .h5 file")


def _newest_file(call: Call, link: str) -> Companion:
    has_checkpoints = any(".train.Checkpoint" in path for path in call.module.index.paths())
    if call.callee_node is None or len(call.arguments) != 1 or has_checkpoints:
        return Companion(link, None, "tf.train.latest_checkpoint finds only TensorFlow checkpoints")
    return Companion(link, (edits.replace(call.module, call.callee_node, edits.support("latest_checkpoint")),))


def _is_misnamed(save: Save) -> bool:
    return save.path.is_ending_known and not save.path.ends_with(_ENDING, ".weights.json")


def _old_ending(path: Path) -> str:
    return next((ending for ending in (*H5, ".keras") if path.ends_with(ending)), "")


def _fix(facts: Facts, save: Save) -> Fix | None:
    path = save.path
    if not path.is_ending_known or (save.format and not save.format.node):
        return None
    if not _is_misnamed(save):
        return Fix("remove save_format", tuple(save.without_format()))
    changes = _paths.with_ending(facts, path, _old_ending(path), _ENDING)
    if changes is None and path.argument.node:
        changes = edits.wrap(path.call.module, path.argument.node.value, "weights_file")
    if changes is None:
        return None
    was_checkpoint = not _old_ending(path) and not save.is_checkpoint
    directory = _paths.making_directory(facts, path) if was_checkpoint else ()
    return Fix(
        f"save to a {_ENDING} file, and load that", (*changes, *save.without_format(), *directory), _CAVEAT, True
    )
