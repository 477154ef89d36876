"""Carry over how a model was compiled, and its optimizer's state."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from ..project_files import in_keras
from ..verify.verdict import CannotRun
from ..verify.weights import inner_variable
from .describing import plain
from .objects import Objects, taken_by
from .records import Named, Training
from .weights import Carrier

_AS_IN_KERAS3 = {
    "SGD": {"momentum": "momentums"},
    "Adam": {"m": "_momentums", "v": "_velocities", "vhat": "_velocity_hats"},
}
"""The legacy optimizers whose formula Keras 3 has kept, and its names for their slots."""
_NO_STATE = ("_variables", "_iterations", "_learning_rate", "_current_learning_rate", "_self_tracked_trackables")


def describe_training(model: Any, outputs: Any, carrier: Carrier) -> Training:
    optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    is_legacy = hasattr(optimizer, "get_slot_names")
    found = _slots(optimizer, model) if is_legacy else _attributes(optimizer, model)
    state = [
        (kind, weight if weight is None else carrier.numbers[id(inner_variable(weight))], carrier.put(it))
        for kind, weight, it in found
    ]
    losses, metrics = model.compiled_loss, model.compiled_metrics
    given = {
        "loss": (losses, losses._user_losses),
        "loss_weights": (losses, losses._user_loss_weights),
        "metrics": (metrics, metrics._user_metrics),
        "weighted_metrics": (metrics, metrics._user_weighted_metrics),
    }
    options = {name: _per_output(name, holder, value, outputs) for name, (holder, value) in given.items() if value}
    made = Named(type(optimizer).__module__, type(optimizer).__name__, plain(optimizer.get_config()))
    return Training(made, is_legacy, options, int(optimizer.iterations), state)


def _per_output(name: str, holder: Any, value: Any, outputs: Any) -> Any:
    """Keras 3 wants the structure of the outputs, where Keras 2 took several forms."""
    value = holder._conform_to_outputs(outputs, holder._maybe_broadcast_to_outputs(outputs, value))
    entries = (
        tf.__internal__.nest.flatten_up_to(outputs, value, check_types=False) if tf.nest.is_nested(outputs) else [value]
    )
    if name.endswith("metrics"):
        entries = [[it for it in tf.nest.flatten(entry) if it is not None] for entry in entries]
    elif name == "loss_weights":
        entries = [1.0 if it is None else float(tf.nest.flatten(it)[0]) for it in entries]
    else:
        entries = [tf.nest.flatten(it)[0] for it in entries]
    return plain(tf.nest.pack_sequence_as(outputs, entries) if tf.nest.is_nested(outputs) else entries[0])


def _slots(optimizer: Any, model: Any) -> Iterator[tuple[str, Any, Any]]:
    for weight in model.trainable_weights:
        slots = optimizer._slots.get(getattr(weight, "_shared_name" if weight._in_graph_mode else "_unique_id"), {})
        yield from ((name, weight, slot) for name, slot in slots.items())
        if slots and getattr(optimizer, "_m_cache", None) is not None:
            yield "product", weight, tf.fill(weight.shape, optimizer._m_cache)


def _attributes(optimizer: Any, model: Any) -> Iterator[tuple[str, Any, Any]]:
    """Both versions keep each kind of state in a list by weight, under the same name."""
    indices = getattr(optimizer, "_index_dict", None) or {}
    for name, value in vars(optimizer).items() if indices else ():
        if isinstance(value, tf.Variable) and name not in _NO_STATE:
            yield name, None, value
        is_by_weight = isinstance(value, list) and name not in _NO_STATE and len(value) == len(indices)
        for weight in model.trainable_weights if is_by_weight else ():
            slot = value[indices[optimizer._var_key(weight)]]
            if isinstance(slot, tf.Variable):
                yield name, weight, slot


def resume_training(model: Any, training: Training, objects: Objects, carrier: Carrier) -> None:
    made, config, names = training.optimizer, dict(training.optimizer.config or {}), None
    has_table = any(isinstance(it, tf.keras.layers.Embedding) for it in model._flatten_layers())
    if (
        in_keras(made.module)
        and training.is_legacy
        and (made.name not in _AS_IN_KERAS3 or config["decay"] or has_table)
    ):
        cls = getattr(objects.support("legacy_optimizers"), made.name)
    else:
        cls = objects.find(made)
        if in_keras(made.module):
            config, names = taken_by(cls, config), _AS_IN_KERAS3.get(made.name) if training.is_legacy else {}
    if isinstance(schedule := config.get("learning_rate"), dict):
        options = {key: value for key, value in schedule["config"].items() if (key, value) != ("name", None)}
        config["learning_rate"] = tf.keras.optimizers.schedules.deserialize({**schedule, "config": options})
    optimizer = cls(**config)
    model.compile(optimizer, **objects.revived(training.options))
    model.optimizer.build(model.trainable_variables)
    optimizer.iterations.assign(training.steps)
    weights = {carrier.numbers.get(id(inner_variable(it))): it for it in model.trainable_variables}
    for kind, owner, number in training.state:
        if owner is None:
            slot = getattr(optimizer, kind, None)
        elif training.is_legacy and names is None:
            slot = optimizer.get_slot(weights[owner], kind)
        else:
            slots = getattr(optimizer, (names or {}).get(kind, kind), None)
            if slots is None:
                raise CannotRun(f"Keras 3's {made.name} has no place for the state {kind}")
            slot = slots[optimizer._get_variable_index(weights[owner])] if slots else None
        if slot is not None:
            carrier.get(number, inner_variable(slot))
