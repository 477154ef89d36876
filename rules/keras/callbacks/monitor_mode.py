"""A callback leaves it to Keras whether its monitor should rise or fall, and Keras 3 decides differently.

Keras 2 went by the name: it maximized names that end in `acc`, `accuracy` or `auc`, and minimized all others. Keras 3
asks the metric. It raises an error for a metric of the project's own, and for one output of several. For a built-in
score such as `precision`, it silently maximizes what Keras 2 minimized.

The fix writes the mode that Keras 2 chose. If that is `"min"` for a score, the program never did what it was meant to.

## Example

```python
from tensorflow import keras


def train(model: keras.Model, data, worst_error):
    model.compile("sgd", "mse", metrics=[keras.metrics.MeanMetricWrapper(worst_error, name="worst")])
    model.fit(data, callbacks=[keras.callbacks.EarlyStopping("worst")])
```

## Fixed

```python
from tensorflow import keras


def train(model: keras.Model, data, worst_error):
    model.compile("sgd", "mse", metrics=[keras.metrics.MeanMetricWrapper(worst_error, name="worst")])
    model.fit(data, callbacks=[keras.callbacks.EarlyStopping("worst", mode="min")])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Function, Instance, constant
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import Compilation, compilations
from ...shared.silent import difference
from . import _monitors

_SHORT_NAMES = {"max": ("acc", "accuracy"), "min": ("mae", "mse", "mape", "msle", "bce", "kld")}


@rule(
    "TFM146",
    "monitor-mode",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    restores_keras2=True,
    errors=["but Keras isn't able to automatically determine whether that metric should be maximized"],
)
def check(facts: Facts) -> Iterator[Finding]:
    compiled_for = {run: compiled for compiled in compilations(facts) for run in compiled.runs}
    for run in queries.model_methods(facts, "fit", "fit_generator"):
        modes = _modes(compiled) if (compiled := compiled_for.get(run)) else None
        for monitor in _monitors.of_run(run):
            mode, key, call = monitor.mode, monitor.key, monitor.call
            if (mode and constant(mode.value) != "auto") or (call.is_open and not mode) or _is_idle(monitor):
                continue
            if key is None:
                if modes and any(new != _keras2_mode(monitor.kind, name) for name, new in modes.items()):
                    yield _finding(monitor, "Keras 3 may not choose the mode that Keras 2 chose for this monitor", "")
                continue
            name, old = key.removeprefix("val_"), _keras2_mode(monitor.kind, key)
            is_absent = modes is not None and ("" in modes or _names_all(compiled))
            new = "min" if name == "loss" else (modes or {}).get(name, None if is_absent else _mode_of(name))
            if new is None:
                yield _finding(
                    monitor, f'Keras 3 cannot tell whether "{key}" should rise or fall', old, modes is not None
                )
            elif new != old:
                message = f'Keras 3 takes mode="{new}" for "{key}", where Keras 2 took "{old}"'
                yield difference(
                    call, message, f'write mode="{old}"', _with_mode(monitor, old), f'"{new}" is likely what was meant'
                )


def _is_idle(monitor: _monitors.Monitor) -> bool:
    call = monitor.call
    is_saver = monitor.kind == "ModelCheckpoint"
    is_as_before = monitor.kind != "EarlyStopping" and call.frame.run.library.keras_release < (3, 11)
    return is_as_before or (is_saver and truth(call.value(3, "save_best_only") or FALSE) is False)


def _keras2_mode(kind: str, key: str) -> str:
    is_score = key.endswith(("acc", "accuracy", "auc")) if kind == "EarlyStopping" else "acc" in key
    is_score |= kind == "ModelCheckpoint" and (key.endswith("auc") or key.startswith("fmeasure"))
    return "max" if is_score else "min"


def _mode_of(name: str) -> str | None:
    """Keras 3's, for a built-in metric by the name of its class or of its instances."""
    known = tables.keras_training()
    for mode, classes in (("max", known.scores), ("min", known.errors)):
        if name in classes or name.lower() in (*_SHORT_NAMES[mode], *map(_monitors.snake_case, classes)):
            return mode
    return None


def _names_all(compiled: Compilation | None) -> bool:
    """Whether the model has no metrics but those that `compile` is seen to get."""
    if compiled is None or compiled.call.is_open or compiled.model.cls or len(compiled.call.positional) > 2:
        return False
    return all(map(keras_models.is_metric, compiled.metrics))


def _modes(compiled: Compilation) -> dict[str, str | None]:
    """Keras 3's mode for each metric's name. Where the names have an output's in front, it knows none."""
    if keras_models.count_of_outputs(compiled.model) > 1:
        return {"": None}
    found: dict[str, str | None] = {}
    for it in compiled.metrics:
        kind = keras_models.kind_of(it) or str(constant(it, "")) or getattr(it, "name", "").rpartition(".")[2]
        made = it.created if type(it) is Instance else None
        name = constant(made.value(None, "name")) if made else it.node.name if type(it) is Function else None
        if name or kind:
            found[name or _monitors.snake_case(kind)] = _mode_of(kind)
    return found


def _with_mode(monitor: _monitors.Monitor, mode: str) -> tuple[Edit, ...]:
    call, key = monitor.call, monitor.given.node
    if not call.syntax or (monitor.mode and not monitor.mode.node) or not (mode or (key and edits.is_pure(key))):
        return ()
    text = (
        f'"{mode}"'
        if mode or not key
        else f'{edits.support("keras2_mode")}("{monitor.kind}", {source(call.module, key.value)})'
    )
    if monitor.mode and monitor.mode.node:
        return (edits.replace(call.module, monitor.mode.node.value, text),)
    return (edits.add_argument(call.module, call.syntax, f"mode={text}"),)


def _finding(monitor: _monitors.Monitor, message: str, mode: str, is_certain: bool = False) -> Finding:
    changes, title = _with_mode(monitor, mode), "write the mode that Keras 2 chose"
    caveat = 'Keras 2 minimized this; a score needs "max"' if mode == "min" else None
    # A line that is given several keys gets the fix that suits any.
    fix = Fix(title, changes, caveat, generality=Generality.NARROW if mode else Generality.WIDE)
    return finding(
        monitor.call, message, is_certain=is_certain, rests_on_guess=False, fix=fix if changes else None, advice=title
    )
