"""Measure what a model does with one batch, and compare two such measurements."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .. import noise
from ..verify.errors import attempt
from ..verify.inputs import as_tensors
from ..verify.numbers import Tolerance, distance, sample_of, to_array
from ..verify.records import Values
from .records import Behaviour, Description

_STEPS = 3
_LARGEST_TRAINED = 50_000_000
"""In trainable values. Gradients and the optimizer's intermediate results take several times their memory."""
_NOISE_FACTOR = 10
_SHAKE = 1e-6
_STEADY = Tolerance(1e-3, 1e-5)


def valid_name(name: str) -> str:
    return name.replace("/", "_")


@contextlib.contextmanager
def spying(note: Callable[[Any, Any, Any], None]) -> Iterator[None]:
    """Tell `note` of each call of a layer, with its first argument and its result."""
    call = tf.keras.layers.Layer.__call__

    def call_and_note(layer: Any, /, *args: Any, **options: Any) -> Any:
        result = call(layer, *args, **options)
        note(layer, args[0] if args else None, result)
        return result

    call_and_note.autograph_info__ = None  # type: ignore[attr-defined]
    tf.keras.layers.Layer.__call__ = call_and_note
    try:
        yield
    finally:
        tf.keras.layers.Layer.__call__ = call


def labels_by_name(model: Any, outer: str = "") -> dict[int, str]:
    """For the layers of a functional or sequential model, and of those in it."""
    labels = {}
    for layer in model.layers if isinstance(model, tf.keras.Sequential) or hasattr(model, "_nodes_by_depth") else ():
        labels[id(layer)] = outer + valid_name(layer.name)
        if isinstance(layer, tf.keras.Model):
            labels = {**labels_by_name(layer, f"{labels[id(layer)]} > "), **labels}
    return labels


def measure(model: Any, inputs: Any, targets: Any, labels: dict[int, str], trains: bool) -> Behaviour:
    """With `trains`, this changes the model."""
    layers: dict[str, list[Values]] = {}

    def note(layer: Any, _: Any, result: Any) -> None:
        if id(layer) in labels and tf.executing_eagerly():
            for tensor in filter(tf.is_tensor, tf.nest.flatten(result)):
                kept = _unmasked(tensor)  # which is compared only with a result that has a mask too
                layers.setdefault(labels[id(layer)] + ", with a mask," * (kept is not tensor), []).append(
                    sample_of(kept)
                )

    def run(training: bool) -> list[Values]:
        for layer in model._flatten_layers():
            if getattr(layer, "stateful", False) and isinstance(layer, tf.keras.layers.RNN):
                layer.reset_states()
        return list(map(sample_of, tf.nest.flatten(model(as_tensors(inputs), training=training))))

    noise.switch_off_unmatchable_noise(model)
    with spying(note):
        outputs = run(training=False)
    size, optimizer = sum(math.prod(it.shape) for it in model.trainable_weights), getattr(model, "optimizer", None)
    count = int(optimizer.iterations) if targets is not None and optimizer else 0
    training = attempt(lambda: run(training=True)) if trains else ""
    steps: list[float] | str = "the model is too large" * (targets is not None)
    if trains and targets is not None and size <= _LARGEST_TRAINED:
        steps = attempt(lambda: [it for _ in range(_STEPS) for it in _step(model, inputs, targets)])
    return Behaviour(outputs, layers, (size, count), training, steps)


def _unmasked(tensor: Any) -> Any:
    """What lies under a mask is nobody's result."""
    mask = getattr(tensor, "_keras_mask", None)
    if mask is None or not tensor.dtype.is_floating or mask.shape != tensor.shape[: len(mask.shape)]:
        return tensor
    return tf.where(tf.reshape(mask, [*mask.shape, *[1] * (len(tensor.shape) - len(mask.shape))]), tensor, 0)


def measure_old(
    model: Any, inputs: Any, targets: Any, labels: dict[int, str], trains: bool
) -> tuple[Behaviour, Behaviour]:
    """Also with inputs that are off by a rounding error. A training mode that amplifies that is not compared."""
    shaken_inputs = tf.nest.map_structure(_shaken, inputs)
    shaken = measure(model, shaken_inputs, None, labels, trains=False)
    stored = [(it, to_array(it).copy()) for it in model.non_trainable_weights if trains and _is_statistic(it)]
    twin = measure(model, shaken_inputs, None, {}, trains).training
    for variable, value in stored:
        variable.assign(value)
    behaviour = measure(model, inputs, targets, labels, trains)
    if not isinstance(behaviour.training, str) and not isinstance(twin, str):
        if _differs(behaviour.training, twin, behaviour.training, _STEADY):
            behaviour.training = behaviour.steps = "with so small a batch it amplifies rounding errors"
    if not isinstance(behaviour.steps, str) and not np.isfinite(behaviour.steps).all():
        behaviour.steps = "the loss is not finite"
    return behaviour, shaken


def _is_statistic(weight: Any) -> bool:
    """Small enough to be one that training mode updates."""
    return isinstance(weight, tf.Variable) and math.prod(it or 1 for it in weight.shape) < 100_000


def _shaken(array: Any) -> Any:
    """Whole numbers may be tokens, and zeros padding."""
    if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
        return array
    factors = 1 + _SHAKE * np.random.RandomState(0).choice([-1, 1], array.shape)
    return np.where(array % 1, array * factors, array).astype(array.dtype)


def _step(model: Any, inputs: Any, targets: Any) -> tuple[float, float]:
    before = [np.array(to_array(it)) for it in model.trainable_weights]
    model.reset_metrics()
    loss = model.train_on_batch(
        as_tensors(inputs),
        None if isinstance(targets, tuple) and not targets else as_tensors(targets),
        return_dict=True,
    )["loss"]
    moves = (np.linalg.norm(to_array(it) - before[index]) for index, it in enumerate(model.trainable_weights))
    return float(loss), math.hypot(*moves)


def difference(old: Description, new: Behaviour, atol: float) -> str | None:
    mine, shaken, tolerance = old.behaviour, old.shaken, Tolerance(old.rtol, atol)
    outputs = _differs(mine.outputs, new.outputs, shaken.outputs, tolerance)
    for name, values in mine.layers.items():
        if len(values) == len(new.layers.get(name, ())):
            if text := _differs(
                values, new.layers[name], shaken.layers[name], tolerance if outputs else tolerance.loosened
            ):
                return f"the layer {name} gives other numbers: {text}"
    if outputs:
        return f"the outputs differ: {outputs}"
    if mine.sizes[0] != new.sizes[0]:
        return f"{mine.sizes[0]:,} values were trainable, and now {new.sizes[0]:,} are"
    text = _training_difference(mine, new, tolerance.loosened)
    return text and f"{text}. It infers as before, so --inference-only would convert it"


def _training_difference(old: Behaviour, new: Behaviour, tolerance: Tolerance) -> str | None:
    if not isinstance(old.training, str):
        if isinstance(new.training, str):
            return f"it fails in training mode ({new.training})"
        if text := _differs(old.training, new.training, old.training, tolerance):
            return f"the outputs in training mode differ: {text}"
    if old.sizes[1] != new.sizes[1]:
        return f"the optimizer had taken {old.sizes[1]:,} steps, and now {new.sizes[1]:,}"
    if isinstance(old.steps, str) or isinstance(new.steps, str):
        return None if isinstance(old.steps, str) else f"it cannot be trained further ({new.steps})"
    for index, before in enumerate(old.steps):
        if not math.isclose(
            before, new.steps[index], rel_tol=tolerance.rtol * (5 if index % 2 else 1), abs_tol=tolerance.atol
        ):
            what = "the length of the update" if index % 2 else "the loss"
            return f"{what} in further step {index // 2 + 1} was {before:.6g}, and is now {new.steps[index]:.6g}"
    return None


def _differs(old: list[Values], new: list[Values], shaken: list[Values], tolerance: Tolerance) -> str | None:
    """Deep models amplify rounding, so a difference counts only if it is well above what shaking the inputs causes."""
    if len(old) != len(new):
        return f"{len(old)} results became {len(new)}"
    for index, before in enumerate(old):
        text = tolerance.difference(before, new[index])
        is_slight = tolerance.loosened.agree(before, new[index])
        if text and not (is_slight and distance(before, new[index]) <= _NOISE_FACTOR * distance(before, shaken[index])):
            return text
    return None
