"""What is measured on a model. The old side's measurements travel to the new side as a `Baseline`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .verdict import Place

Array = Any


@dataclass
class Values:
    """A tensor, or a sample of a large one."""

    shape: tuple[int, ...]
    dtype: str
    array: Array


@dataclass
class Weight:
    layer: str
    layer_class: str
    chosen_name: str | None
    """The layer's name, unless Keras generated it."""
    role: str
    """Such as "kernel"."""
    trainable: bool
    tracked: bool
    by_user: bool
    """Its layer was created by the user's code, not by Keras as a part of another."""
    place: Place
    initial: Values

    @property
    def is_counter(self) -> bool:
        """Only Keras 2 counts the samples that `adapt` has seen."""
        return (self.layer_class, self.role) == ("Normalization", "count")

    @property
    def label(self) -> str:
        return f"{self.layer}/{self.role} {self.initial.shape}"


@dataclass
class Call:
    """One call of a layer or an op. Tensors are indices into `Run.tensors`."""

    label: str
    place: Place
    called_at: Place
    code: Place
    """Where its call() is defined."""
    own_code: bool
    """It computes with code of the user's, not only with its children."""
    weights: list[int]
    inputs: list[int]
    outputs: list[int] = field(default_factory=list)
    children: list[Call] = field(default_factory=list)


@dataclass
class Run:
    """One forward pass."""

    outputs: dict[str, Values]
    losses: Values
    call: Call
    tensors: list[Values]


@dataclass
class Gradients:
    weights: list[Array | None]
    inputs: list[Array | None]


@dataclass
class Baseline:
    """A step that the old model cannot take holds the reason in place of its result."""

    files: dict[str, str]
    inputs: Any
    input_specs: list[str]
    weights: list[Weight]
    values: list[Array]
    rtol: float
    inference: Run
    gradients: Gradients | str
    training: Run | str
    training_noise: dict[str, float]
    """How far each output moves in training mode when the weights move by a little more than rounding."""
    gradient_noise: float
    """The largest share by which a gradient then moves."""
    predict_problem: str | None
    reload_problem: str | None
    doubt: str | None
    """Why agreement on these outputs would prove nothing."""
    notes: list[str]
