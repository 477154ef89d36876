"""Where the project's losses and metrics compute with the targets as Keras passed them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Fact, Facts, Operation
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Function, Tensor, Value
from tfmigrate.fixes.fix import Extent
from tfmigrate.knowledge import tables
from tfmigrate.knowledge.ops import modelled_as

_REARRANGING = tuple("reshape squeeze expand_dims flatten transpose boolean_mask gather tile identity".split())


class Use(NamedTuple):
    fact: Fact
    targets: Tensor
    node: Extent | None
    """Where the targets are written."""
    other: Tensor
    """What they are combined with."""


def has_kept(value: Value | None, mark: object, ops: Callable[[str], bool]) -> bool:
    """Whether the value is the targets, after only such ops."""
    while type(value) is Tensor and mark in value.marks and keras_state.PREDICTIONS not in value.marks:
        if value.producer is None:
            return True
        if not ops(modelled_as(value.producer.name)):
            return False
        value = value.producer.first()
    return False


def has_kept_dtype(value: Value | None, mark: object) -> bool:
    is_open = type(value) is Tensor and value.dtype is None
    return is_open and has_kept(
        value, mark, lambda name: name.endswith(_REARRANGING) or name in tables.ops().elementwise
    )


def has_kept_shape(value: Value | None, mark: object) -> bool:
    return has_kept(value, mark, lambda name: name == "tf.cast" or name in tables.ops().elementwise)


def uses(facts: Facts, mark: object) -> Iterator[Use]:
    """Operators and ops that combine the targets, element by element, with a tensor from the predictions."""
    known = tables.ops()
    pairs: list[tuple[Fact, list[tuple[Value, Extent | None]]]] = [
        (it, [(it.left.value, it.left), (it.right.value, it.right)]) for it in facts.of(Operation)
    ]
    for call in facts.calls_under("tf.", "keras.backend.", "keras.losses.", "keras.metrics."):
        name = modelled_as(call.name)
        if name in known.broadcasting or name in known.comparisons or "entropy" in name or name.startswith("keras.l"):
            pairs.append((call, [(it.value, it.node.value if it.node else None) for it in call.arguments[:2]]))
    for fact, operands in pairs:
        for (targets, node), (other, _) in zip(operands, operands[::-1], strict=True):
            if type(targets) is Tensor and mark in targets.marks and type(other) is Tensor:
                if keras_state.PREDICTIONS in other.marks:
                    yield Use(fact, targets, node, other)


def runs_within(fact: Fact, function: Function) -> bool:
    frame: Frame | None = fact.frame
    while frame and not (frame.function and frame.function.node is function.node):
        frame = frame.caller
    return frame is not None
