"""Code looks an entry of the logs up under a key that Keras 3 no longer uses.

| What is logged | Keras 2 | Keras 3 |
|---|---|---|
| A metric given by its class name, such as `"AUC"` | `auc` | `AUC` |
| An output of a subclassed model | `output_1_loss` | `mse_loss` |
| An output in a dict | its layer's name | its key |

A callback that monitors the old key silently never acts. The fix makes the model log the old keys.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse", metrics=["AUC"])
stop = keras.callbacks.EarlyStopping("val_auc", mode="max")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse", metrics=[keras.metrics.AUC(name="auc")])
stop = keras.callbacks.EarlyStopping("val_auc", mode="max")
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Const, Items, Table, constant
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.compilations import Compilation, compilations
from ...shared.graph_code import enclosing_function
from ...shared.silent import difference
from . import _monitors

_OUTPUT = re.compile(r"(val_)?output_\d+(_\w+)?")
_CAVEAT = "the logs have the keys of Keras 2 again, so code that reads those of Keras 3 fails"


@rule(
    "TFM144",
    "log-key",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    errors=[
        r"KeyError: '(val_)?(\w+_)?(auc|precision|recall|root_mean_squared_error)'",
        r"KeyError: '(val_)?output_\d",
        r"(conditioned on|best model only with) (metric )?`?(val_)?(auc|precision|recall|output_\d\w*)`? ",
    ],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    # The key may be read in any file. Each tells which ones it names.
    texts = set(facts.root.index.texts())
    yield from (Companion(link, ()) for link in set(map(_link_of, texts)) if link)
    for compiled in compilations(facts):
        is_open = any(it.key is None for run in compiled.runs for it in _monitors.of_run(run))
        for at, link, message, changes in _renamed(facts, compiled, texts):
            found = difference(compiled.call, message, "log it under the old key", changes, _CAVEAT, at=at)
            yield found if is_open or not link else replace(found, link=link, awaits_companion=True)


@cache
def _old_names() -> dict[str, str]:
    known = tables.keras_training()
    counts = ("FalseNegatives", "FalsePositives", "TrueNegatives", "TruePositives")
    return {name: _monitors.snake_case(name) for name in (*known.scores, *known.errors, *counts) if name != "Accuracy"}


@cache
def _ending_in_old_name() -> re.Pattern[str]:
    return re.compile(rf"(?:\w+?_)??({'|'.join(_old_names().values())})")


def _link_of(text: str) -> str:
    found = _ending_in_old_name().fullmatch(text) if len(text) < 80 else None
    return found[1] if found else "output" * bool(_OUTPUT.fullmatch(text))


def _renamed(
    facts: Facts, compiled: Compilation, texts: set[str]
) -> Iterator[tuple[nodes.Node | None, str, str, tuple[Edit, ...]]]:
    call, model = compiled.call, compiled.model
    for it in compiled.metrics:
        if type(it) is Const and (old := _old_names().get(str(it.value))):
            named = f'{edits.KERAS}.metrics.{it.value}(name="{old}")'
            # One that is written elsewhere may serve several models, which cannot share an object.
            is_here = it.module is call.module and it.node and queries.covers(enclosing_function(call), it.node)
            changes = (edits.replace(call.module, it.node, named),) if is_here and it.node else ()
            yield (
                it.node if is_here else None,
                old,
                f'Keras 3 logs this metric as "{it.value}", not as "{old}"',
                changes,
            )
    result, count = keras_models.result_of(model), keras_models.count_of_outputs(model)
    if keras_state.OUTPUTS not in model.store:
        if type(result) is Items and count > 1 and "output_names" not in model.store:
            names = ", ".join(f'"output_{number + 1}"' for number in range(count))
            line = f"{compiled.model_text}.output_names = [{names}]"
            changes = (edits.insert_before(call.module, call.statement, line),) if compiled.model_text else ()
            yield (
                None,
                "output",
                'Keras 3 does not call the outputs of a subclassed model "output_1" and so on',
                changes,
            )
    elif type(result) is Table and count > 1 and model not in queries.given_to(facts, "name_logs_after_layers"):
        for key, output in result.store.items():
            layer = next(keras_models.backwards(model, output), None)
            name = constant(layer.created.value(None, "name")) if layer and layer.created else None
            if name and name != key and any(text.removeprefix("val_").startswith(f"{name}_") for text in texts):
                message = f'Keras 3 logs an output under its key "{key}", not under its layer\'s name "{name}"'
                yield None, "", message, compiled.followed_by("name_logs_after_layers")
                break
