"""A model as Keras 2 understood it, in plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..verify.records import Values, Weight


@dataclass
class Named:
    """A class or function; with a config, an object of that class."""

    module: str
    name: str
    config: dict[str, Any] | None = None


@dataclass
class Inner:
    """Stands for a layer in another's config."""

    part: int


@dataclass
class Node:
    """One call of a layer. Tensors are numbered within their model."""

    part: int
    inputs: list[int]
    arguments: Any
    """Positional and named, encoded as in an op layer's config."""
    outputs: list[int]


@dataclass
class Part:
    """A layer or model. `kind` says how it is made: "input", "layer", "op", "traced", "sequential" or "functional"."""

    kind: str
    name: str
    made: Named
    is_trainable: bool
    is_masked: bool
    nodes: list[Node] = field(default_factory=list)
    inputs: Any = None
    outputs: Any = None
    weights: dict[int, Weight] = field(default_factory=dict)
    """By the number of the file with the values."""

    @property
    def label(self) -> str:
        return f"the layer {self.name} ({self.made.name})"


@dataclass
class Training:
    optimizer: Named
    is_legacy: bool
    options: dict[str, Any]
    """The other arguments of compile()."""
    steps: int
    state: list[tuple[str, int | None, int]]
    """Each variable's kind, the weight that it belongs to, and the number of its file."""


@dataclass
class Behaviour:
    """What a model does with one batch. A step that cannot be taken holds the reason in place of its result."""

    outputs: list[Values]
    layers: dict[str, list[Values]]
    sizes: tuple[int, int]
    """Of the trainable weights and of the optimizer's step count."""
    training: list[Values] | str
    steps: list[float] | str
    """For a few steps of training, the loss and the length of the update."""


@dataclass
class Description:
    parts: list[Part]
    """Each comes after those in it."""
    training: Training | None
    inputs: Any
    targets: Any
    behaviour: Behaviour
    shaken: Behaviour
    """With inputs that are off by a rounding error."""
    rtol: float


RECORDS = (Behaviour, Description, Inner, Named, Node, Part, Training)
