"""KerasTensors that are kept under a constant key or attribute name, and read where no flow can be followed.

When a KerasTensor goes into an object that the analysis has lost sight of, its key is published to the whole package.
Reading that key from any such object then gives a likely KerasTensor.
"""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Instance, Items, Kind, Table, Tensor, Value, keras_tensor_in, options
from tfmigrate.syntax import nodes

_DEEPEST_NESTING = 3


def keep(frame: Frame, node: nodes.Node, key: str | None, value: Value, depth: int = 0) -> None:
    """Note that the value goes out of sight, under a key such as `[node` or `.features` if it has one."""
    frame.run.coverage.lose_sight([value])
    for choice in options(value):
        if type(choice) in (Tensor, Items):
            if key and (tensor := keras_tensor_in(choice)) and not tensor.is_likely:
                note = f"a KerasTensor is kept under {'the key' if key[0] == '[' else 'the attribute'} {key[1:]!r}"
                frame.run.published_keys.setdefault(key, frame.trail(node, note, tensor.trail))
        elif depth < _DEEPEST_NESTING and (
            type(choice) is Table or type(choice) is Instance and choice.role == "other"
        ):
            for name, inner in list(choice.store.items()):
                prefix = "[" if type(choice) is Table else "."
                keep(frame, node, prefix + name if type(name) is str else None, inner, depth + 1)


def recall(frame: Frame, node: nodes.Node, key: str, otherwise: Value) -> Value:
    """What reading the key from an object that is out of sight gives."""
    if frame.context.is_graph or frame.context.in_keras:
        return otherwise
    frame.run.asked_keys.add(key)
    if trail := frame.run.known_keys.get(key):
        return Tensor(
            Kind.KERAS, trail=frame.trail(node, "it is read from there", trail), is_likely=True, may_be_nest=True
        )
    return otherwise
