"""Find the first thing that two runs did differently."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tfmigrate.runtime.guest.run.records import Event, Weight

_NOISE_FACTOR = 10
_LARGEST_EXCUSED = 0.01
"""A result that is off by more is no longer the same, even if rounding explains it."""
_ROUNDING = 1e-6


@dataclass
class Difference:
    old: Event | None
    new: Event | None
    text: str
    is_chance: bool = False
    """The old code differs from itself as much."""


@dataclass
class Comparison:
    """`again` is the old code's run from first weights that are off by a rounding error, if it was needed."""

    old: Sequence[Event]
    new: Sequence[Event]
    rtol: float
    atol: float
    again: Sequence[Event] | None = None
    notes: dict[str, None] = field(default_factory=dict)

    @property
    def agreed(self) -> int:
        return next(
            (at for at, it in enumerate(self.old) if self.difference and it is self.difference.old), len(self.old)
        )

    @cached_property
    def difference(self) -> Difference | None:
        """All but direct calls must match one for one. The new code may make further calls, as to build a model."""
        ordered = iter([it for it in self.new if it.kind != "call"])
        calls = [it for it in self.new if it.kind == "call"]
        for index, old in enumerate(self.old):
            again = old if self.again is None else self.again[index] if index < len(self.again) else None
            if again is None or (again.kind, again.title) != (old.kind, old.title):
                return Difference(old, None, f"the old code does not always get to {old.title}", True)
            if old.kind == "call":
                found = next((at for at, new in enumerate(calls) if not self._differs(old, new, again)), None)
                if found is None:
                    return self._differs(old, next((it for it in calls if it.title == old.title), None), again)
                del calls[: found + 1]
            elif difference := self._differs(old, next(ordered, None), again):
                return difference
        extra = next(ordered, None)
        return Difference(None, extra, f"only the new code gets to {extra.title}") if extra else None

    def _differs(self, old: Event, new: Event | None, again: Event) -> Difference | None:
        if new is None or (old.kind != "call" and new.title != old.title):
            instead = f", but to {new.title}" if new else ""
            return Difference(old, new, f"the new code does not get to {old.title}{instead}")
        if old.kind != "epoch" and old.kind != "step" and len(old.numbers) != len(new.numbers):
            return Difference(old, new, f"{old.title} gives another number of results")
        for name, new_name in self._names(old, new):
            before, after = old.numbers[name], new.numbers[new_name]
            if len(before) != len(after) or self._excess(before, after) > 1:
                twin, distance = again.numbers.get(name, before), _distance(before, after)
                is_noise = len(before) == len(after) and distance <= _NOISE_FACTOR * _distance(before, twin)
                if not is_noise or distance > _LARGEST_EXCUSED * math.hypot(*before):
                    is_chance = is_noise or self._excess(before, twin) > _NOISE_FACTOR
                    return Difference(old, new, f"{name} in {old.title}: {_worst(before, after)}", is_chance)
                self.notes[
                    "some results differ by up to 1%, no more than a rounding error in the first weights causes"
                ] = None
        text = self._in_weights(old, new, again)
        return Difference(old, new, text) if text else None

    def _names(self, old: Event, new: Event) -> Iterator[tuple[str, str]]:
        """Keras 3 names some logs differently. Those are paired by their values, or else in order."""
        yield from ((name, name) for name in old.numbers if name in new.numbers)
        lost, gained = (
            [it for it in one.numbers if it not in other.numbers] for one, other in ((old, new), (new, old))
        )
        for name in lost:
            alike = [it for it in gained if self._excess(old.numbers[name], new.numbers[it]) <= 1]
            if partner := next(iter(alike or gained), None):
                gained.remove(partner)
                self.notes[f"the log {name} is called {partner} on Keras 3"] = None
                yield name, partner
            else:
                self.notes[f"not compared: {name}, which the new code does not log"] = None

    def _excess(self, before: Sequence[float], after: Sequence[float]) -> float:
        """The largest difference, in units of what is allowed."""
        if len(before) != len(after):
            return math.inf
        finite = [it for it in before if math.isfinite(it)]
        scale = math.hypot(*finite) / math.sqrt(len(finite) or 1)
        gaps = (
            _gap(a, b) / ((self.atol + self.rtol * (abs(a) + scale)) or 1e-300)
            for a, b in zip(before, after, strict=True)
            if _gap(a, b)
        )
        return max((math.inf if math.isnan(it) else it for it in gaps), default=0.0)

    def _in_weights(self, old: Event, new: Event, again: Event) -> str | None:
        """The versions list weights in different orders, so each is paired with the nearest of its shape."""
        left = list(new.weights)
        for index, weight in enumerate(old.weights):
            candidates = [it for it in left if it.shape == weight.shape]
            if not candidates:
                return f"at {old.title}, the new code does not train {weight.name} of shape {tuple(weight.shape)}"
            partner = min(candidates, key=lambda it: _distance(weight.values, it.values))
            left.remove(partner)
            if not self._agrees(weight, partner):
                twin = again.weights[index] if len(again.weights) == len(old.weights) else weight
                noise = max(_distance(weight.values, twin.values), _distance(weight.change, twin.change))
                if (
                    max(_distance(weight.values, partner.values), _distance(weight.change, partner.change))
                    > _NOISE_FACTOR * noise
                ):
                    return f"the weight {weight.name} at {old.title}: {_worst(weight.values, partner.values)}"
                self.notes["some weights differ, no more than a rounding error in the first weights causes"] = None
        return f"at {old.title}, only the new code trains {left[0].name}" if left else None

    def _agrees(self, old: Weight, new: Weight) -> bool:
        """A step is small beside the weight, so it is compared by itself too."""
        allowed = math.sqrt(self.rtol) * math.hypot(*old.change) + _ROUNDING * math.hypot(*old.values) + self.atol
        return self._excess(old.values, new.values) <= 1 and _distance(old.change, new.change) <= allowed


def _gap(before: float, after: float) -> float:
    if before == after or (math.isnan(before) and math.isnan(after)):
        return 0.0
    return abs(before - after) if math.isfinite(before - after) else math.inf


def _distance(before: Sequence[float], after: Sequence[float]) -> float:
    return math.hypot(*map(_gap, before, after))


def _worst(before: Sequence[float], after: Sequence[float]) -> str:
    if len(before) != len(after):
        return "its size has changed"
    old, new = max(zip(before, after, strict=True), key=lambda pair: _gap(*pair))
    return f"{old:.6g} became {new:.6g}"
