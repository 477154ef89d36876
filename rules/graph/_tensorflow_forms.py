"""Rewrite a NumPy or math call as the TensorFlow op that computes the same."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.values import Symbol, Tensor, Value, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes

from ..shared.graph_code import literal_parts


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
            alike += literal_parts(argument.node.value, argument.value) if need == "alike" else ()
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


def _converted(call: Call, argument: Argument, need: str) -> Sequence[Edit] | None:
    assert argument.node is not None
    node, value = argument.node.value, argument.value
    dtype, rank = tensors.dtype_of(value), tensors.shape_of(value).rank
    if (need == "one" and (rank or is_none(value))) or (need == "matrix" and rank == 1):
        return None
    if need == "list" and rank == 0:
        return edits.surround(call.module, node, "[", "]")
    if need in ("float", "bool") and dtype and need not in dtype:
        return _cast(call, node, f"{TF}.{'float32' if need == 'float' else need}")
    if type(value) is Symbol and value.name == "builtins.int":
        return (edits.replace(call.module, node, f"{TF}.int64"),)
    return ()


def _promoted(call: Call, operands: list[tuple[nodes.Node, Value]]) -> list[Edit]:
    """NumPy finds a dtype for all operands. TensorFlow takes the first one's, and converts only Python numbers."""
    if not operands:
        return []
    first, first_value = operands[0]
    unknown = next((node for node, value in operands if type(value) is Tensor and value.dtype is None), None)
    if unknown:
        is_named = edits.is_atom(unknown) and edits.is_pure(unknown)
        misleads = type(first_value) is not Tensor and tensors.dtype_of(first_value) not in (None, "float32")
        return _cast(call, first, f"{source(call.module, unknown)}.dtype") if is_named and misleads else []
    wanted = _common_dtype([value for _, value in operands])
    return [
        edit
        for node, value in operands
        if wanted and tensors.dtype_of(value) not in (None, wanted) and (type(value) is Tensor or node is first)
        for edit in _cast(call, node, f"{TF}.{wanted}")
    ]


def _common_dtype(values: list[Value]) -> str | None:
    """That of the widest tensor, unless only a Python number is a float."""
    dtypes = set(map(tensors.dtype_of, values))
    held = {value.dtype for value in values if type(value) is Tensor and value.dtype}
    if not held:
        return "float32" if {"int32", "float32"} <= dtypes else None
    widest = max(held, key=lambda it: (tensors.is_float(it), it[-2:].isdigit(), it[-2:]))
    return "float32" if any(map(tensors.is_float, dtypes)) and not tensors.is_float(widest) else widest


def _cast(call: Call, node: nodes.Node, dtype: str) -> list[Edit]:
    return list(edits.surround(call.module, node, f"{TF}.cast(", f", {dtype})"))
