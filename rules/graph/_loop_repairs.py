"""Give a loop variable back the shape that it had, where the step does not really change it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from tfmigrate.analysis.domain import nests
from tfmigrate.analysis.domain.facts import GraphLoop, LoopVariable, Step
from tfmigrate.analysis.domain.shape_changes import before_broadcasts
from tfmigrate.analysis.domain.values import ANY_KEY, NONE, Items, Tensor, Value, option, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import starts_line
from tfmigrate.syntax import nodes

Repair = Literal["reshape", "ensure", "relax"]


class Change(Struct, frozen=True):
    loop: GraphLoop
    variable: LoopVariable
    axes: list[int]
    repairs: tuple[Repair, ...]
    """Those that are right, the best first."""
    message: str
    is_certain: bool
    advice: str


def leaf_text(root: str, nest: Value, path: nests.Path) -> str:
    """How code reaches a leaf of the nest that it calls `root`."""
    for key in path:
        fields = found.fields if (found := option(nest, Items)) else ()
        root += f".{fields[key]}" if fields and type(key) is int else f"[{'...' if key is ANY_KEY else key_text(key)}]"
        nest = dict(nests.parts(found or nest)).get(key, nest)
    return root


def key_text(key: object) -> str:
    return json.dumps(key, ensure_ascii=False) if type(key) is str else repr(key)


def steps_on(loop: GraphLoop, variable: LoopVariable) -> list[tuple[Step, Tensor]]:
    """The assignments in the text of a `for` or `while` that give the variable a value, each with that value."""
    state, found = variable.state, []
    for step in (it for it in loop.steps if it.frame is loop.frame):
        for depth in range(len(variable.path) + 1):
            if nodes.place_name(step.node) == leaf_text(state.name, state.before, variable.path[:depth]):
                value = nests.at(loop.frame.run, step.value, variable.path[depth:])
                found += [(step, value)] if type(value) is Tensor else []
    return found


def cause_of(change: Change) -> Step | None:
    """The first statement, in any function, that has a tensor with the new size."""
    before = change.variable.before.shape
    after = before_broadcasts(before, change.variable.after.shape)
    sizes = [after.dim_like(before, axis) for axis in change.axes]
    holding = [(step, tensor.shape) for step in change.loop.steps for tensor in tensors_in(step.value)]
    same_shape = (step for step, shape in holding if shape == after)
    same_size = (step for step, shape in holding if any(dim is size for dim in shape.dims for size in sizes))
    return next(same_size, None) or next(same_shape, None)


def _restoring(repair: Repair, written: str) -> tuple[str, str]:
    """The op that restores a shape, and how it takes the shape of `written`."""
    if repair == "reshape":
        return f"{TF}.reshape", f"{TF}.shape({written})"
    return f"{TF}.ensure_shape", f"{written}.shape"


def restore(change: Change, repair: Repair) -> list[Edit] | None:
    loop, variable = change.loop, change.variable
    node, module, name = loop.node, loop.module, variable.state.name
    if type(node) is not nodes.Loop or variable.path:
        return _restore_where_made(change, repair)
    function, shape = _restoring(repair, name)
    statements = list(dict.fromkeys(step.statement for step, _ in steps_on(loop, variable)))
    only = statements[0] if len(statements) == 1 else None
    if type(only) is nodes.Assign and [nodes.place_name(it) for it in only.targets] == [name]:
        return list(edits.surround(module, only.value, f"{function}(", f", {shape})"))
    last = node.body[-1]
    if not starts_line(module, last.start) or any(
        type(it) is nodes.Simple and it.keyword in ("break", "continue") for it in nodes.walk(node)
    ):
        return None
    kept = _name_for_shape(loop, name)
    return [
        edits.insert_before(module, node, f"{kept} = {shape}"),
        edits.insert_after(module, last, f"{name} = {function}({name}, {kept})"),
    ]


def _name_for_shape(place: GraphLoop | Step, written: str) -> str:
    words = re.findall(r"[^\W\d]\w*", written)
    return edits.fresh_name(place.module, f"{words[-1]}_shape")


def _restore_where_made(change: Change, repair: Repair) -> list[Edit] | None:
    """Around the expression that gives the new value, in a function that can name the old one."""
    loop, after = change.loop, change.variable.after
    values = loop.frame.run.values_at
    for step in (it for it in loop.steps if after in tensors_in(it.value)):
        function, way = step.frame.function, next(_ways_to_old_value(change, step), None)
        made = min(
            (it for it in nodes.walk(step.statement) if after in values.get(it, ())),
            key=lambda it: it.end,
            default=None,
        )
        if not way or not function or made is None or made is step.node:
            continue
        (root, written), saved = way, []
        op, shape = _restoring(repair, written)
        earlier = (it for it in loop.steps if it.frame is step.frame and it.statement.end <= made.start)
        if any(step.module.index.uses(root, it.node) for it in earlier):  # by now it may name another value
            kept = _name_for_shape(step, written)
            is_in_loop_text = step.frame is loop.frame and type(loop.node) is nodes.Loop
            first = loop.node if is_in_loop_text else _first_statement(function.node)
            saved, shape = [edits.insert_before(step.module, first, f"{kept} = {shape}")], kept
        return [*saved, *edits.surround(step.module, made, f"{op}(", f", {shape})")]
    return None


def _ways_to_old_value(change: Change, step: Step) -> Iterator[tuple[str, str]]:
    """A name that the step's function has when the round begins, and the text that reads the variable from it."""
    state = change.variable.state
    roots = {state.name: state.before} if step.frame is change.loop.frame else step.frame.arguments
    for root, nest in (roots or {}).items():
        for path, leaf in [*nests.walk(nest), *nests.walk(state.before if nest is state.entered else NONE)]:
            if leaf is change.variable.before and ANY_KEY not in path:
                yield root, leaf_text(root, nest, path)


def _first_statement(function: nodes.Function) -> nodes.Node:
    """Past a docstring."""
    return next(
        it
        for it in function.body
        if type(getattr(it, "value", None)) not in (nodes.Literal, nodes.Text) or type(it) is not nodes.Evaluate
    )
