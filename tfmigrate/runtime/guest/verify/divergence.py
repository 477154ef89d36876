"""Find the first call at which two runs part.

The two models are not alike in structure: ops became layers, and some merged or vanished. So calls are matched by what
they compute. A tensor is *reproduced* if the other run holds the same values anywhere.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable

from .numbers import Tolerance
from .project import Project
from .records import Call, Run, Values
from .verdict import Place


@dataclasses.dataclass
class _Culprit:
    place: Place
    description: str

    def noted(self, role: str) -> Place:
        return dataclasses.replace(self.place, note=f"{role}: {self.description}")


def first_divergence(
    old: Run, new: Run, tolerance: Tolerance, project: Project, dtypes_count: bool = False
) -> list[Place]:
    """Both sides get a say: code that the new model skips, such as `x == 0`, shows only in the old one."""

    def agree(before: Values, after: Values) -> bool:
        return (before.dtype == after.dtype or not dtypes_count) and tolerance.agree(before, after)

    after = _descend(new.call, _reproduced_in(old, new, lambda own, other: agree(other, own)), [])
    before = _descend(old.call, _reproduced_in(new, old, agree), [])
    lost = _line_of_lost_op(before, new.call, project)
    if lost and (lost.path, lost.line) != (after.place.path, after.place.line):
        return [lost, after.noted("the first layer to show it"), before.noted("first to diverge")]
    return [after.noted("first to diverge"), before.noted("first to diverge")]


def _line_of_lost_op(old: _Culprit, new: Call, project: Project) -> Place | None:
    """The new code's version of the line where the old model diverges, if the new model holds nothing from it."""
    is_op = old.description.startswith("tf.")  # How Keras 2 named the layers that it made of ops.
    place = project.counterpart(old.place) if is_op else None
    if place is None or _builds_at(new, place.path, place.line):
        return None
    return dataclasses.replace(place, note=f"no longer adds {old.description} to the model")


def _builds_at(call: Call, path: str | None, line: int | None) -> bool:
    return any(
        (child.place.path, child.place.line) == (path, line) or _builds_at(child, path, line) for child in call.children
    )


def _reproduced_in(other: Run, own: Run, agree: Callable[[Values, Values], bool]) -> Callable[[int], bool]:
    by_shape = defaultdict(list)
    for values in other.tensors:
        by_shape[values.shape].append(values)

    @functools.cache
    def reproduced(index: int) -> bool:
        values = own.tensors[index]
        return any(agree(values, candidate) for candidate in by_shape[values.shape])

    return reproduced


def _descend(call: Call, reproduced: Callable[[int], bool], around: list[str]) -> _Culprit:
    child = _first_harmful_child(call, reproduced)
    if child and (not call.own_code or all(map(reproduced, child.inputs))):
        return _descend(child, reproduced, [*around, call.label])
    description = call.label + (f" in {' > '.join(around[1:])}" if around[1:] else "")
    if call.code.path:
        description += f", in its call() at {call.code.path}:{call.code.line}"
        if child and child.called_at.path:
            description += f", before {child.label} is called at {child.called_at.path}:{child.called_at.line}"
    return _Culprit(call.place, description)


def _first_harmful_child(call: Call, reproduced: Callable[[int], bool]) -> Call | None:
    """A step that only one side takes does no harm if all that is computed from it is reproduced again."""
    harmful, feeds_harm, feeds_anything = None, set(call.outputs), set()
    for child in reversed(call.children):
        lost = [index for index in child.outputs if not reproduced(index)]
        # Where a tensor goes is known only while it passes from layer to layer.
        if any(index in feeds_harm or (call.own_code and index not in feeds_anything) for index in lost):
            harmful = child
            feeds_harm.update(child.inputs)
        feeds_anything.update(child.inputs)
    return harmful
