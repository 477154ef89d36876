"""The edits that make a loop variable's shape acceptable: restoring it, or declaring an invariant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import GraphLoop, LoopVariable
from tfmigrate.analysis.domain.values import Items, Table, Tensor, Value
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import indentation, line_end, source, starts_line
from tfmigrate.syntax import nodes

Repair = Literal["reshape", "ensure", "relax"]


class Change(Struct, frozen=True):
    loop: GraphLoop
    variable: LoopVariable
    axes: list[int]
    repair: Repair | None
    message: str
    is_certain: bool
    advice: str


def _restoring(change: Change, written: str) -> tuple[str, str]:
    """The op that restores a shape, and how it takes the shape of `written`."""
    return (
        (f"{TF}.reshape", f"{TF}.shape({written})")
        if change.repair == "reshape"
        else (f"{TF}.ensure_shape", f"{written}.shape")
    )


def restore(loop: GraphLoop, change: Change) -> list[Edit] | None:
    if loop.call:
        return _restore_in_body(change)
    node, module, name = loop.node, loop.module, change.variable.name
    assert type(node) is nodes.Loop
    function, shape = _restoring(change, name)
    statements = list(dict.fromkeys(statement for statement, _ in change.variable.assignments))
    only = statements[0]
    if len(statements) == 1 and type(only) is nodes.Assign and [type(it) for it in only.targets] == [nodes.Name]:
        return list(edits.surround(module, only.value, f"{function}(", f", {shape})"))
    last = node.body[-1]
    if not starts_line(module, last.start) or any(
        type(it) is nodes.Simple and it.keyword in ("break", "continue") for it in nodes.walk(node)
    ):
        return None
    kept = edits.fresh_name(module, f"{name}_shape")
    return [
        edits.insert_before(module, node, f"{kept} = {shape}"),
        edits.insert_after(module, last, f"{name} = {function}({name}, {kept})"),
    ]


def _restore_in_body(change: Change) -> list[Edit] | None:
    """In the body of a `tf.while_loop`, around the op that makes the new value."""
    value, index = change.variable.assignments[0][1], change.variable.index
    made = value.producer if type(value) is Tensor else None
    body = made.frame.function if made and made.frame.caller is change.loop.frame else None
    if made is None or body is None or index is None:
        return None
    parameters = body.node.parameters[body.owner is not None :]
    if index >= len(parameters) or parameters[index].kind != "positional":
        return None
    name = parameters[index].name
    earlier = [
        it
        for it in nodes.walk(body.node)
        if isinstance(it, nodes.Assign | nodes.AugmentedAssign) and it.end <= made.node.start
    ]
    targets = [target for it in earlier for target in (it.targets if isinstance(it, nodes.Assign) else (it.target,))]
    function, shape = _restoring(change, name)
    saved = []
    if any(type(it) is nodes.Name and it.id == name for target in targets for it in nodes.walk(target)):
        kept = edits.fresh_name(made.module, f"{name}_shape")
        saved, shape = [edits.insert_before(made.module, body.node.body[0], f"{kept} = {shape}")], kept
    return [*saved, *edits.surround(made.module, made.node, f"{function}(", f", {shape})")]


def _relaxed(written: str, change: Change) -> str:
    """The shape of `written` without the sizes that change. It holds for any caller's sizes."""
    shape, axes = change.variable.before.shape, change.axes
    if change.variable.after.is_rankless:
        return f"{TF}.TensorShape(None)"
    if shape.rank is not None:
        sizes = ["None" if axis in axes else f"{written}.shape[{axis}]" for axis in range(shape.rank)]
    else:
        count = max(axes) + 1
        sizes = ["None" if axis in axes else f"{written}.shape[{axis}]" for axis in range(count)]
        sizes += [f"*{written}.shape[{count or ''}:{-1 if -1 in axes else ''}]", *["None"] * (-1 in axes)]
    return f"{TF}.TensorShape([{', '.join(sizes)}])"


def relax(loop: GraphLoop, changes: Sequence[Change]) -> list[Edit] | None:
    """One edit for all the loop's variables."""
    if not changes:
        return None
    if loop.call:
        return _relax_arguments(loop, {change.variable.index: change for change in changes})
    node, module, options = loop.node, loop.module, loop.options
    assert type(node) is nodes.Loop
    pairs = ", ".join(f"({it.variable.name}, {_relaxed(it.variable.name, it)})" for it in changes)
    if options is None:
        directive = f"{TF}.autograph.experimental.set_loop_options(shape_invariants=[{pairs}])"
        first = node.body[0]
        if starts_line(module, first.start):  # above any comment on the first statement
            indent = indentation(module, first.start)
            return [edits.insert(module, line_end(module, node.header_end) + 1, f"{indent}{directive}\n")]
        return [edits.insert_before(module, first, directive)]
    given = options.argument(3, "shape_invariants")
    if options.syntax and given is None:
        return [edits.add_argument(module, options.syntax, f"shape_invariants=[{pairs}]")]
    listed = given.node.value if given and given.node else None
    if type(listed) is nodes.Display and listed.kind == "list":
        return [edits.insert(module, listed.start + 1, pairs + ", " * bool(listed.items))]
    return None


def _relax_arguments(loop: GraphLoop, changed: dict[int | None, Change]) -> list[Edit] | None:
    call = loop.call
    assert call is not None
    given, existing = call.argument(2, "loop_vars"), call.argument(3, "shape_invariants")
    if not call.syntax or existing or not given or not given.node or type(given.value) is not Items:
        return None
    listed, values = given.node.value, given.value.items or ()
    if type(listed) is nodes.Display and len(listed.items) == len(values):
        named = [
            source(call.module, item) if edits.is_atom(item) and edits.is_pure(item) else None for item in listed.items
        ]
    else:
        named = [f"{listed.id}[{index}]" if type(listed) is nodes.Name else None for index in range(len(values))]
    shapes = [
        _invariant(written, value, changed.get(index))
        for index, (written, value) in enumerate(zip(named, values, strict=True))
    ]
    if None in shapes:
        return None
    joined = ", ".join(filter(None, shapes))
    text = f"[{joined}]" if given.value.kind == "list" else f"({joined}{',' * (len(shapes) == 1)})"
    return [edits.add_argument(call.module, call.syntax, f"shape_invariants={text}")]


def _invariant(written: str | None, value: Value, change: Change | None) -> str | None:
    shape, axes = tensors.shape_of(value), change.axes if change else []
    if type(value) in (Items, Table):
        return None
    if written and type(value) is Tensor and shape.rank != 0:
        return _relaxed(written, change) if change else f"{written}.shape"
    if shape.rank is None or (change and change.variable.after.is_rankless):
        return f"{TF}.TensorShape(None)"
    # The expression cannot be repeated, and the sizes that its literals give are the same for every caller.
    made = value.producer if type(value) is Tensor else None
    is_literal = made is not None and not any(
        type(it) is nodes.Name for argument in made.arguments[:1] if argument.node for it in nodes.walk(argument.node)
    )
    sizes = [None if axis in axes or not is_literal else dim.value for axis, dim in enumerate(shape.dims)]
    return f"{TF}.TensorShape({sizes})"
