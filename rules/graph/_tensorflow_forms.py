"""Rewrite a NumPy or math call as the TensorFlow op that computes the same."""

from __future__ import annotations

from functools import cache

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.values import Items, Symbol, Tensor, Value, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes


@cache
def _forms() -> dict[str, list[str]]:
    return {name: form.split() for group, form in tables.numpy_forms().forms.items() for name in group.split()}


def has_form(name: str) -> bool:
    return name.startswith(("np.", "math.")) and name in _forms()


def rewrite(call: Call) -> Fix | None:
    syntax, module = call.syntax, call.module
    if call.name not in _forms() or not syntax or call.is_open or not all(it.node for it in call.arguments):
        return None
    op, *parameters = _forms()[call.name]
    changes = _adapt_arguments(call, parameters)
    if changes is None:
        return None
    dtype, before = tensors.dtype_of(call.first()), ""
    if call.name in tables.numpy_forms().widening and not tensors.is_float(dtype):
        is_wide = dtype in ("int32", "int64") and call.name in ("np.sum", "np.prod", "np.cumsum")
        if not is_wide:
            op, changes = f"experimental.numpy.{call.name.removeprefix('np.')}", []
    elif call.name in ("math.ceil", "math.floor"):
        before = f"{TF}.cast("
        changes.append(edits.replace_between(module, syntax.end - 1, syntax.end, f"), {TF}.int32)"))
    return Fix(f"use tf.{op}", (edits.replace(module, syntax.function, f"{before}{TF}.{op}"), *changes))


def _adapt_arguments(call: Call, parameters: list[str]) -> list[Edit] | None:
    """The edits that make the arguments fit the op, or None if they cannot."""
    assert call.syntax is not None
    positions = parameters.index("*") if "*" in parameters else len(parameters)
    changes: list[Edit] = []
    matched, alike = 0, list[tuple[nodes.Node, Value]]()
    for position, (parameter, _, need) in enumerate(it.partition("/") for it in parameters):
        names_, _, default = parameter.lstrip("!").partition(":")
        theirs, _, ours = names_.partition("=")
        argument = call.argument(position if position < positions else None, theirs)
        if argument and argument.node:
            matched += 1
            if is_none(argument.value) and (parameter.startswith("!") or theirs != "axis"):
                return None
            if (converted := _converted(call, argument, need)) is None:
                return None
            changes += converted
            alike += _operands(argument.node.value, argument.value) if need == "alike" else ()
            if argument.keyword and ours:
                changes.append(
                    edits.replace_between(call.module, argument.node.start, argument.node.start + len(theirs), ours)
                )
        elif default:
            changes.append(edits.add_argument(call.module, call.syntax, f"{theirs}={default}"))
        elif parameter.startswith("!") and not (
            theirs == "axis" and tensors.shape_of(call.first()).rank == 1 and call.name != "np.roll"
        ):
            return None
    return [*changes, *_promoted(call, alike)] if matched == len(call.arguments) else None


def _converted(call: Call, argument: Argument, need: str) -> tuple[Edit, ...] | None:
    assert argument.node is not None
    node, value = argument.node.value, argument.value
    dtype, rank = tensors.dtype_of(value), tensors.shape_of(value).rank
    if (need == "one" and (rank or is_none(value))) or (need == "matrix" and rank == 1):
        return None
    if need == "list" and rank == 0:
        return edits.surround(call.module, node, "[", "]")
    if need in ("float", "bool") and dtype and need not in dtype:
        return edits.surround(call.module, node, f"{TF}.cast(", f", {TF}.{'float32' if need == 'float' else need})")
    if type(value) is Symbol and value.name == "builtins.int":
        return (edits.replace(call.module, node, f"{TF}.int64"),)
    return ()


def _operands(node: nodes.Node, value: Value) -> list[tuple[nodes.Node, Value]]:
    if type(node) is nodes.Display and type(value) is Items and len(value.items or ()) == len(node.items):
        return [it for pair in zip(node.items, value.items or (), strict=True) for it in _operands(*pair)]
    return [(node, value)]


def _promoted(call: Call, operands: list[tuple[nodes.Node, Value]]) -> list[Edit]:
    """NumPy finds a dtype for all operands. TensorFlow takes the first one's, and converts only Python numbers."""
    dtypes = [tensors.dtype_of(value) for _, value in operands]
    held = [(node, value.dtype) for node, value in operands if type(value) is Tensor]
    known = sorted(
        {dtype for _, dtype in held if dtype}, key=lambda it: (tensors.is_float(it), it[-2:].isdigit(), it[-2:])
    )
    wanted = known[-1] if known else None
    if any(map(tensors.is_float, dtypes)) and wanted and not tensors.is_float(wanted):
        wanted = "float32"
    unknown = next((node for node, dtype in held if dtype is None), None)
    if unknown:
        spelled = f"{source(call.module, unknown)}.dtype" if edits.is_atom(unknown) and edits.is_pure(unknown) else ""
    else:
        wanted = wanted or ("float32" if {"int32", "float32"} <= set(dtypes) else None)
        spelled = f"{TF}.{wanted}" if wanted else ""
    return [
        edit
        for (node, value), dtype in zip(operands, dtypes, strict=True)
        if spelled and dtype and (unknown or dtype != wanted)
        if (not unknown if type(value) is Tensor else node is operands[0][0] and not (unknown and dtype == "float32"))
        for edit in edits.surround(call.module, node, f"{TF}.cast(", f", {spelled})")
    ]
