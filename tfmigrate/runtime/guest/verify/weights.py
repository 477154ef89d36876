"""Find a model's weights, choose values under which differences show, and pair old weights with new ones."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .numbers import sample_of
from .origins import is_built_in, origin_of
from .records import Array, Values, Weight


@dataclass
class LiveWeight:
    variable: Any
    layer: Any
    record: Weight


def find_weights(model: Any, measure: Callable[[Any], Values] = sample_of) -> list[LiveWeight]:
    """In the order in which their layers were created, which both versions of Keras share."""
    trainable = {id(inner_variable(weight)) for weight in model.trainable_weights}
    found: dict[int, LiveWeight] = {}
    for layer in sorted(model._flatten_layers(), key=lambda layer: origin_of(layer).serial):
        if isinstance(layer, tf.keras.metrics.Metric):
            continue
        inner = layer._flatten_layers(include_self=False, recursive=False)
        not_own = {id(inner_variable(weight)) for sublayer in inner for weight in sublayer.weights}
        tracked = {id(weight) for weight in layer.weights}
        held = [*layer.weights, *([] if is_built_in(layer) else _variables_in(vars(layer), set()))]
        held = [weight for weight in held if isinstance(inner_variable(weight), tf.Variable)]
        for weight in sorted(held, key=lambda weight: origin_of(inner_variable(weight)).serial):
            variable, origin = inner_variable(weight), origin_of(layer)
            if id(variable) in not_own or id(variable) in found:
                continue
            record = Weight(
                layer=layer.name,
                layer_class=type(layer).__name__,
                chosen_name=layer.name if origin.named else None,
                role=weight.name.rpartition("/")[2].partition(":")[0],
                trainable=id(variable) in trainable,
                tracked=id(weight) in tracked,
                by_user=origin.by_user,
                place=origin.place if is_built_in(layer) else origin_of(variable).place,
                initial=measure(variable),
            )
            found[id(variable)] = LiveWeight(variable, layer, record)
    return list(found.values())


def inner_variable(weight: Any) -> Any:
    """The tf.Variable inside a weight of Keras 3, or inside a mixed-precision weight of Keras 2."""
    return vars(weight).get("_value", vars(weight).get("_variable", weight))


def _variables_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """Attributes that Keras 2 counted as weights, and Keras 3 does not."""
    if id(value) in seen or isinstance(value, (tf.keras.layers.Layer, tf.keras.metrics.Metric)):
        return
    seen.add(id(value))
    if isinstance(value, tf.Variable):
        yield value
    elif isinstance(value, tf.Module):
        yield from value.variables
    elif isinstance(value, (list, tuple, dict)):
        for item in list(value.values() if isinstance(value, dict) else value):
            yield from _variables_in(item, seen)


def is_learned(weight: LiveWeight) -> bool:
    """Other weights are constants of the model, such as index tables, whose values must stay."""
    normalizes_batches = isinstance(weight.layer, tf.keras.layers.BatchNormalization)
    return bool(weight.variable.dtype.is_floating and (weight.variable.trainable or normalizes_batches))


def revealing_value(weight: LiveWeight, initial: Array, random: Any, positive: bool) -> Array:
    """Initial values hide too much: a zero bias, a scale of one or a closed gate passes for no weight at all."""
    shape = initial.shape
    if weight.record.role in ("gamma", "moving_variance") and is_built_in(weight.layer):
        return random.uniform(0.8, 1.2, shape)
    is_matrix = sum(size > 1 for size in shape) > 1 or (len(shape) > 1 and "kernel" in weight.record.role)
    if is_matrix:
        values = random.normal(size=shape) / math.sqrt(_fan_in(weight, shape))
    elif not is_built_in(weight.layer) and np.abs(initial).max(initial=0) > 0.05:
        return initial * random.uniform(0.8, 1.2, shape)  # A temperature or a variance has a range of its own.
    else:
        values = random.uniform(0.1, 0.3, shape) * random.choice([-1, 1], shape)
    return np.abs(values) if positive and not (is_matrix and is_built_in(weight.layer)) else values


def _fan_in(weight: LiveWeight, shape: tuple[int, ...]) -> int:
    if isinstance(weight.layer, tf.keras.layers.Embedding):
        return 1
    return max(1, math.prod(shape[: -2 if "depthwise" in weight.record.role else -1]))


# From the surest likeness to the weakest. Generated layer names are none: they differ between the versions.
_LIKENESSES: list[Callable[[Weight], Hashable]] = [
    lambda weight: (weight.chosen_name, weight.layer_class, weight.role),
    lambda weight: (weight.layer_class, weight.role),
    lambda weight: weight.layer_class,
]


def pair_weights(old: list[Weight], new: list[Weight]) -> dict[int, int]:
    """The index of the new weight for each old one that has a counterpart: alike, of one shape, in creation order."""
    pairs: dict[int, int] = {}

    def pair(likeness: Callable[[Weight], Hashable], only_if_as_many: bool) -> None:
        old_groups = _group(old, set(pairs), likeness)
        new_groups = _group(new, set(pairs.values()), likeness)
        for key, indices in old_groups.items():
            if len(indices) == len(new_groups[key]) or not only_if_as_many:
                pairs.update(zip(indices, new_groups[key]))  # noqa: B905  (Python 3.9 has no `strict`.)

    for likeness in _LIKENESSES:
        pair(likeness, only_if_as_many=True)
    pair(lambda weight: None, only_if_as_many=True)
    pair(_LIKENESSES[0], only_if_as_many=False)
    pair(lambda weight: None, only_if_as_many=False)
    return dict(sorted(pairs.items()))


def _group(weights: list[Weight], taken: set[int], likeness: Callable[[Weight], Hashable]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, weight in enumerate(weights):
        if index not in taken:
            groups[likeness(weight), weight.initial.shape].append(index)
    return groups
