"""Carry weights from one version's layer to the other's, each through a file of its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ..verify.origins import is_built_in
from ..verify.records import Values, Weight
from ..verify.verdict import CannotRun
from ..verify.weights import LiveWeight, find_weights, pair_weights
from .memory import assign, store


class Carrier:
    """A layer's weights are those that no layer before it has taken."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._count = folder, 0
        self.numbers: dict[int, int] = {}
        """For each variable's id, the number of its file."""
        self.layers: dict[int, Any] = {}
        """For each number, the layer that holds the weight."""

    def put(self, variable: Any) -> int:
        self._count += 1
        store(variable, self._folder / f"{self._count}.npy")
        return self._count

    def get(self, number: int, variable: Any) -> None:
        assign(variable, np.load(self._folder / f"{number}.npy", mmap_mode="r"))

    def take(self, layer: Any) -> dict[int, Weight]:
        taken = {}
        for weight in (it for it in self._own(layer) if it.record.tracked):
            number = self.numbers[id(weight.variable)] = self.put(weight.variable)
            taken[number], self.layers[number] = weight.record, weight.layer
        return taken

    def give(self, layer: Any, weights: dict[int, Weight], fills: bool = True) -> None:
        numbers, old, new = list(weights), list(weights.values()), self._own(layer)
        pairs = pair_weights(old, [it.record for it in new])
        lost = [it for index, it in enumerate(old) if index not in pairs and _matters(it)]
        added = [it.record for index, it in enumerate(new) if index not in pairs.values() and _matters(it.record)]
        if lost or added:
            raise CannotRun(f"only Keras {2 if lost else 3} has the weight {(lost or added)[0].label}")
        for index, partner in pairs.items():
            weight = new[partner]
            if not weight.record.tracked:
                raise CannotRun(f"Keras 3 would not save the tf.Variable {weight.record.label}; run `tfmigrate fix`")
            self.numbers[id(weight.variable)], self.layers[numbers[index]] = numbers[index], weight.layer
            if fills:
                self.get(numbers[index], weight.variable)
        for inner in layer._flatten_layers() if fills else ():
            if isinstance(inner, tf.keras.layers.Normalization) and inner.built:
                inner.finalize_state()

    def _own(self, layer: Any) -> list[LiveWeight]:
        """An attribute tells sublayers apart more surely than a name that Keras made up."""
        found, paths = (
            [it for it in find_weights(layer, _shape_of) if id(it.variable) not in self.numbers],
            dict(_paths(layer, "")),
        )
        for it in found:
            name = it.record.chosen_name if is_built_in(layer) and isinstance(layer, tf.keras.Model) else None
            it.record = dataclasses.replace(it.record, chosen_name=name or paths.get(id(it.layer)))
        return found


def _shape_of(variable: Any) -> Values:
    return Values(tuple(variable.shape), variable.dtype.name, None)


def _matters(weight: Weight) -> bool:
    """Each version has bookkeeping of its own in its preprocessing and recurrent layers."""
    is_bookkeeping = (
        weight.layer_class.endswith(("Lookup", "Discretization", "LSTM", "GRU", "RNN")) or weight.is_counter
    )
    return weight.trainable or not is_bookkeeping


def _paths(layer: Any, path: str, depth: int = 6) -> Iterator[tuple[int, str]]:
    if depth and not (is_built_in(layer) and isinstance(layer, tf.keras.Model)):
        for key, value in vars(layer).items():
            is_public = not key.startswith("_")
            items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
            for name, inner in [(key, value), *((f"{key}[{at}]", it) for at, it in items if is_public)]:
                if isinstance(inner, tf.keras.layers.Layer):
                    yield id(inner), f"{path}.{name}"
                    yield from _paths(inner, f"{path}.{name}", depth - 1)
