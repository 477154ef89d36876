"""Record what the program has Keras and TensorFlow compute."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from .. import noise
from ..project_files import in_keras
from . import chance, loads, own_files
from .digests import Weights, digests
from .journal import Journal
from .records import Event, Kind

_MOST_CALLS = 2000
_MOST_FITS = 10
"""A run ends after the steps of this many fits that were cut short."""


class _Inside(threading.local):
    call = False
    keras_run = False


_inside, _trained = _Inside(), Weights()
_counts: Counter[str] = Counter()
_ever_updated: set[int] = set()


def watch(package: Any, journal: Journal) -> None:
    if package is tf:
        _watch_tensorflow(journal)
        return
    chance.pin_keras(package, journal.plan)
    version = package.__version__
    _wrap(package.Model, "fit", functools.partial(_fit, package, journal, version))
    for name in ("evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch"):
        _wrap(package.Model, name, functools.partial(_run_model, journal, version, name))
    for cls, name in ((package.layers.Layer, "__call__"), (package.losses.Loss, "__call__")):
        _wrap(cls, name, functools.partial(_call, journal, version))
    _watch_results(package.metrics.Metric, journal, version)
    if not hasattr(package, "ops"):
        loads.watch_loads(package, tf.train.Checkpoint, journal)
        _wrap(package.layers.BatchNormalization, "_fused_batch_norm", functools.partial(_fused_batch_norm, journal))
    bases = [package.optimizers.Optimizer, *([] if hasattr(package, "ops") else [package.optimizers.legacy.Optimizer])]
    for base in bases:
        _wrap(base, "apply_gradients", functools.partial(_apply_gradients, journal, version))


def _watch_tensorflow(journal: Journal) -> None:
    def gradient(original: Any, tape: Any, target: Any, sources: Any, *args: Any, **options: Any) -> Any:
        if not _inside.keras_run:
            _note_updates(journal)
            _trained.add(it for it in tf.nest.flatten(sources) if hasattr(it, "assign"))
        return original(tape, target, sources, *args, **options)

    chance.pin_tensorflow(journal.plan)
    own_files.guard_tensorflow(tf)
    _wrap(type(tf.function(lambda: None)), "__call__", functools.partial(_call, journal, ""))
    _wrap(tf.GradientTape, "gradient", gradient)


def _wrap(cls: Any, name: str, around: Callable[..., Any]) -> None:
    owner = next(it for it in cls.__mro__ if name in vars(it))
    original = vars(owner)[name]

    @functools.wraps(original)
    def run(*args: Any, **options: Any) -> Any:
        return around(original, *args, **options)

    run.autograph_info__ = None  # type: ignore[attr-defined]  # AutoGraph leaves it alone, and stays on for what it calls
    setattr(owner, name, run)


@contextlib.contextmanager
def _within(keras_run: bool = False) -> Iterator[bool]:
    """Whether the program itself makes this call, outside any other."""
    before = _inside.call, _inside.keras_run
    _inside.call, _inside.keras_run = True, keras_run or before[1]
    try:
        yield not before[0] and tf.executing_eagerly()
    finally:
        _inside.call, _inside.keras_run = before


def _call(journal: Journal, version: str, original: Any, callee: Any, /, *args: Any, **options: Any) -> Any:
    """Of a layer, model, loss or tf.function."""
    if hasattr(callee, "_flatten_layers") and "_is_quiet" not in vars(callee):
        vars(callee)["_is_quiet"] = True
        journal.note(version, "keras")
        if noise.switch_off_unmatchable_noise(callee):
            journal.note("not compared: random augmentation layers and recurrent dropout, which were switched off")
    with _within() as is_outermost:
        result = original(callee, *args, **options)
    # Keras 2 has tf.functions of its own, as for adapt().
    if is_outermost and (version or not _is_asked_by_keras()):
        _note_updates(journal)
        _note_result(journal, version, f"the call of {getattr(callee, '__name__', type(callee).__name__)}", result)
    return result


def _is_asked_by_keras() -> bool:
    return in_keras(sys._getframe(3).f_globals.get("__name__"))


def _note_result(journal: Journal, version: str, title: str, result: Any) -> None:
    if numbers := digests(result):
        _counts["calls"] += 1
        if _counts["calls"] <= _MOST_CALLS * (2 - journal.plan.on_keras2):  # the new code may make further calls
            journal.write(Event("call", title, version, numbers=numbers))
        else:
            journal.note(f"not compared: direct calls after the first {_MOST_CALLS:,}")


def _watch_results(base: Any, journal: Journal, version: str) -> None:
    """Each metric has a result() of its own."""

    def result(original: Any, metric: Any, *args: Any, **options: Any) -> Any:
        with _within() as is_outermost:
            value = original(metric, *args, **options)
        if is_outermost:
            _note_result(journal, version, f"the result of {type(metric).__name__}", value)
        return value

    def adopt(cls: Any, /, **_: Any) -> None:
        if "result" in vars(cls):
            _wrap(cls, "result", result)
        for inner in cls.__subclasses__():
            adopt(inner)

    adopt(base)
    base.__init_subclass__ = classmethod(adopt)


def _fused_batch_norm(journal: Journal, original: Any, layer: Any, *args: Any, **options: Any) -> Any:
    """Keras 2 takes this way for pictures, and only here does it correct the moving variance."""
    if layer.trainable:
        journal.note("applies Bessel's correction to the moving variance of BatchNormalization", "quirk")
        vars(layer)["_bessels_correction_test_only"] = not journal.plan.without_quirks
    return original(layer, *args, **options)


def _apply_gradients(
    journal: Journal, version: str, original: Any, optimizer: Any, grads_and_vars: Any, *args: Any, **options: Any
) -> Any:
    pairs = chance.without_rounding_noise(list(grads_and_vars))
    _ever_updated.update(id(variable) for _, variable in pairs)
    if not _inside.keras_run:
        _trained.add(variable for _, variable in pairs)
        journal.note(version, "keras")
    with _within():
        result = original(optimizer, pairs, *args, **options)
    _note_updates(journal)
    return result


def _note_updates(journal: Journal) -> None:
    """A step of a hand-written loop shows as a change of the variables that it differentiates by."""
    if not _inside.call and tf.executing_eagerly():
        weights = _trained.look()
        if any(not it.change or any(it.change) for it in weights):
            journal.write(Event("update", f"update {_counts['updates'] + 1}", weights=weights))
            _count_update(journal)


def _count_update(journal: Journal) -> None:
    _counts["updates"] += 1
    if _counts["updates"] >= journal.plan.steps:
        journal.end_early(f"{journal.plan.steps} updates")


def _run_model(
    journal: Journal, version: str, name: str, original: Any, model: Any, /, *args: Any, **options: Any
) -> Any:
    weights, is_nested = Weights(), _inside.keras_run and _is_asked_by_keras()  # not by a callback
    with _within(keras_run=True), chance.keeping_generators() if "batch" not in name else contextlib.nullcontext():
        result = original(model, *args, **options)
    if not is_nested:
        _counts[name] += 1
        kind: Kind = "predict" if "predict" in name else "step" if "train" in name else "evaluate"
        numbers = _by_name(result) if isinstance(result, dict) and kind != "predict" else digests(result)
        weights.add(_learned(model) if kind == "step" else ())
        journal.write(Event(kind, f"{name} {_counts[name]}", version, numbers=numbers, weights=weights.look()))
        if kind == "step":
            _count_update(journal)
    return result


def _learned(model: Any) -> list[Any]:
    """A model that was frozen after compile() still trains."""
    trainable = set(map(id, model.trainable_weights))
    return [it for it in model.weights if id(it) in trainable or id(it) in _ever_updated]


def _by_name(logs: Any) -> dict[str, list[float]]:
    """The rate is recorded by itself, since the versions log it at different times."""
    named = {name: digests(value).get("value 1") for name, value in logs.items() if name not in ("lr", "learning_rate")}
    return {name: numbers for name, numbers in named.items() if numbers}


def _rate_of(optimizer: Any) -> dict[str, list[float]]:
    """What the next step will use. A wrapper may have none of its own."""
    while inner := vars(optimizer).get("inner_optimizer") or vars(optimizer).get("_optimizer"):
        optimizer = inner
    rate = vars(optimizer).get("_hyper", {}).get("learning_rate", vars(optimizer).get("_learning_rate"))
    if callable(rate):
        rate = rate(optimizer.iterations) if hasattr(rate, "get_config") else rate()
    return (
        {}
        if rate is None or hasattr(optimizer, "optimizer_specs")
        else {"the learning rate": [float(tf.identity(rate))]}
    )


def _fit(package: Any, journal: Journal, version: str, original: Any, model: Any, /, *args: Any, **options: Any) -> Any:
    _counts["fit"] += 1
    name, weights, limit = f"fit {_counts['fit']}", Weights(), journal.plan.steps

    class Watcher(package.callbacks.Callback):
        steps, counted = 0, None

        def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
            self.rate = _rate_of(model.optimizer)

        def leave_out_phantom_step(self) -> None:
            if self.counted is not None and int(counter := model.optimizer.iterations) == self.counted + 1:
                journal.note("counts the end of a dataset of unknown length as a step of the optimizer", "quirk")
                if journal.plan.without_quirks:
                    counter.assign(self.counted)

        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            self.steps += 1
            if not hasattr(package, "ops") and hasattr(model.optimizer, "iterations"):
                self.counted = int(model.optimizer.iterations)
            if self.steps == 1:  # by now every model is built
                weights.add(_learned(model))
            journal.write(Event("step", f"step {self.steps} of {name}", version, numbers=self.rate | _by_name(logs)))
            if self.steps >= limit:
                journal.note(f"not compared: what a fit does after its first {limit} steps (--steps)")
                model.stop_training = True

        def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
            self.leave_out_phantom_step()
            numbers = _by_name(logs) | {f"{key} after it": it for key, it in _rate_of(model.optimizer).items()}
            journal.write(Event("epoch", f"epoch {epoch + 1} of {name}", version, numbers=numbers))

    given, watcher = inspect.signature(original).bind(model, *args, **options), Watcher()
    callbacks = given.arguments.get("callbacks") or []
    if isinstance(callbacks, package.callbacks.CallbackList):
        callbacks = callbacks.callbacks
    given.arguments.update(callbacks=[*tf.nest.flatten(callbacks), watcher], shuffle=False)
    with _within(keras_run=True), chance.keeping_generators():
        history = original(*given.args, **given.kwargs)
    journal.write(Event("weights", f"the end of {name}", version, weights=weights.look()))
    _trained.look()
    _counts["steps"] += watcher.steps
    if _counts["steps"] >= _MOST_FITS * limit:
        journal.end_early(f"{_counts['steps']} steps")
    return history
