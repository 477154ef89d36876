"""Merge what is known on different paths, and forget detail where it may not hold."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cache, reduce
from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.shapes import Shape, merge_shapes
from tfmigrate.analysis.domain.state import Run
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Class,
    Const,
    Contents,
    Dataset,
    DType,
    Either,
    Function,
    Instance,
    Items,
    Kind,
    Method,
    ModuleRef,
    Partial,
    Python,
    StaticShape,
    Symbol,
    Table,
    Tensor,
    Unknown,
    Value,
    constant,
    options,
    worked_out,
)

MOST_OPTIONS = 16
_MOST_CONSTANTS = 4
_MOST_MARKS = 64
_DEEPEST_NESTING = 4
_DEEPEST_SIGNATURE = 3
_PYTHON_TYPES: dict[type, Any] = {int: "int", float: "float", bool: "bool", str: "str"}


def join(run: Run, left: Value, right: Value, depth: int = 0) -> Value:
    """A value that may be either one."""
    if left is right:
        return left
    if type(left) is type(right) is not Either:
        one = _merge(run, left, right, depth)
        return Either((left, right)) if one is None else one
    merged = list(options(left))
    for addition in options(right):
        for index, present in enumerate(merged):
            if type(present) is type(addition) and (one := _merge(run, present, addition, depth)) is not None:
                merged[index] = one
                break
        else:
            merged.append(addition)
    if len(merged) == 1:
        return merged[0]
    if len([it for it in merged if type(it) is Const or (type(it) is Python and it.parts)]) > _MOST_CONSTANTS:
        return reduce(lambda a, b: join(run, a, b, depth), [_unspecific(value) for value in merged])
    if len(merged) > MOST_OPTIONS:
        merged = [*[value for value in merged if type(value) in (Tensor, Items, Table)][: MOST_OPTIONS - 1], UNKNOWN]
    return Either(tuple(merged)) if len(merged) > 1 else merged[0]


def join_all(run: Run, values: Iterable[Value]) -> Value:
    result = None
    for value in values:
        result = value if result is None else join(run, result, value)
    return UNKNOWN if result is None else result


def element_of(run: Run, contents: Contents) -> Value:
    return contents.element if contents.items is None else join_all(run, contents.items)


def _unspecific(value: Value) -> Value:
    if type(value) is Python:
        return Python(value.type)
    if type(value) is Const and value.value is not None:
        name = _PYTHON_TYPES.get(type(value.value))
        return Python(name) if name else UNKNOWN
    return value


def _merge(run: Run, left: Any, right: Any, depth: int) -> Value | None:
    """One value that covers two of the same type, or None if they are better kept apart."""
    kind = type(left)
    if left is right:
        same = True
    elif kind is Tensor:
        return _merge_tensors(left, right)
    elif kind is Unknown:
        return Unknown(
            _both(left.marks, right.marks), left.is_dynamic or right.is_dynamic, _both_later(run, left, right)
        )
    elif kind is Const:
        same = type(left.value) is type(right.value) and left.value == right.value
    elif kind is Python:
        if left.type == right.type == "str" and (left.parts or right.parts):
            return left if left.node is right.node and _have_same_text(left, right) else None
        return Python(left.type) if left.type == right.type else None
    elif kind in (Items, Table, Contents):
        return _merge_containers(run, left, right, depth + 1)
    elif kind is StaticShape:
        shape = merge_shapes(left.shape, right.shape)
        return (
            replace(left, shape=shape, is_likely=left.is_likely and right.is_likely)
            if left.is_tuple == right.is_tuple
            else None
        )
    elif kind is Symbol:
        same = left.path == right.path
    elif kind is DType:
        same = (left.name, left.is_string) == (right.name, right.is_string)
        left = right if left.is_likely else left
    elif kind is ModuleRef:
        same = left.location == right.location
    elif kind is Function:
        same = left.node is right.node and signature(left) == signature(right)
    elif kind is Instance:
        same = bool(left.created and right.created and left.created.node is right.created.node)
        same = same and left.cls is right.cls and signature(left) == signature(right)
    elif kind is Dataset:
        same = signature(left) == signature(right) and left.step is right.step
    else:
        same = kind is Method and left.name == right.name and left.receiver is right.receiver
    return left if same else None


def _both(left: frozenset[Hashable], right: frozenset[Hashable]) -> frozenset[Hashable]:
    return left if len(left) >= _MOST_MARKS else right if len(right) >= _MOST_MARKS else left | right


def _both_later(run: Run, left: Unknown, right: Unknown) -> Callable[[], Value] | None:
    if left.later and right.later and left.later is not right.later:
        return cache(lambda: join(run, worked_out(left), worked_out(right)))
    return left.later or right.later


def _have_same_text(left: Python, right: Python) -> bool:
    return [constant(part) for part in left.parts] == [constant(part) for part in right.parts]


def _merge_tensors(left: Tensor, right: Tensor) -> Tensor | None:
    if left.kind is not right.kind or left.layout != right.layout:
        return None
    if left.is_likely and not right.is_likely:
        left, right = right, left
    shaped = left.kind is Kind.SYMBOLIC or (left.known_shape and right.known_shape)
    return Tensor(
        left.kind,
        left.dtype if left.dtype == right.dtype else None,
        merge_shapes(left.shape, right.shape) if shaped else None,
        left.trail or right.trail,
        left.is_likely,
        left.may_be_nest or right.may_be_nest,
        _both(left.marks, right.marks),
        left.content if left.content == right.content else None,
        left.is_readable if left.is_readable == right.is_readable else None,
        left.layout,
        left.batched_by if left.batched_by is right.batched_by else None,
        left.stands_for or right.stands_for,
    )


def _merge_containers(run: Run, left: Any, right: Any, depth: int) -> Value | None:
    if type(left) is Contents:
        return _merge_contents(run, left, right, depth)
    if depth > _DEEPEST_NESTING:
        return UNKNOWN
    if type(left) is Table:
        entries = {**left.store, **right.store}
        for key in left.store.keys() & right.store.keys():
            entries[key] = join(run, left.store[key], right.store[key], depth)
        return run.table(entries)
    if left.kind != right.kind or left.fields != right.fields:
        return None
    contents = _merge_contents(run, left.contents, right.contents, depth)
    return run.like(left, contents.items, contents.element)


def _merge_contents(run: Run, left: Contents, right: Contents, depth: int) -> Contents:
    if left.items is not None and right.items is not None and len(left.items) == len(right.items):
        return Contents(tuple([join(run, a, b, depth) for a, b in zip(left.items, right.items, strict=True)]))
    parts = [part for side in (left, right) for part in ((side.element,) if side.items is None else side.items)]
    return Contents(None, reduce(lambda a, b: join(run, a, b, depth), dict.fromkeys(parts)))


def map_leaves(run: Run, value: Value, change: Callable[[Value], Value], depth: int = 0) -> Value:
    """A copy of a nest of lists, tuples and dicts, with `change` applied to what it holds."""
    if type(value) not in (Either, Items, Table):
        return change(value)
    if depth > _DEEPEST_NESTING:
        return UNKNOWN

    def inner(part: Value) -> Value:
        return map_leaves(run, part, change, depth + 1)

    if type(value) is Items:
        if value.items is None:
            return run.items(value.kind, None, inner(value.contents.element))
        return run.like(value, [inner(item) for item in value.items])
    if type(value) is Table:
        return run.table({key: inner(entry) for key, entry in value.store.items()})
    return join_all(run, map(inner, options(value)))


def widen(run: Run, value: Value) -> Value:
    """What still holds of a function's result when it is called with other numbers and shapes."""

    def forget(leaf: Value) -> Value:
        if type(leaf) is Tensor:
            shape = leaf.known_shape if leaf.layout == "sparse" else None
            return replace(leaf, known_shape=shape, dtype=None, content=None, is_readable=None, negates=None)
        if type(leaf) is StaticShape:
            return replace(leaf, shape=Shape.unknown())
        if type(leaf) is DType:
            return replace(leaf, name=None)
        if type(leaf) is Const and leaf.value is None:
            return UNKNOWN
        return _unspecific(leaf)

    if type(value) is Items and value.kind == "list":
        value = run.items("list", None, element_of(run, value.contents))
    return map_leaves(run, value, forget)


def signature(value: Any, depth: int = 0) -> Hashable:
    """A coarse description. Calls whose arguments have the same one show the same faults."""
    kind = type(value)
    if kind is Tensor:
        return _tensor_signature(value)
    if kind is Const:
        is_flag = value.value is None or type(value.value) is bool
        return value.value if is_flag else (_PYTHON_TYPES.get(type(value.value)), strings.path_parts(value))
    if kind is Python:
        return value.type, strings.path_parts(value)
    if kind is Symbol:
        return str(value.name)
    if kind is StaticShape:
        return "shape", value.is_tuple, value.is_likely
    if kind is DType:
        return "dtype", value.is_string, value.is_likely
    if kind in (Function, Class, Instance):
        identity = (value.cls.node if value.cls else value.role) if kind is Instance else value.node
        return identity, frozenset([signature(part, _DEEPEST_SIGNATURE) for part in _parts(value)] if not depth else ())
    if depth < _DEEPEST_SIGNATURE:
        if kind is Partial:
            return signature(value.callee, depth + 1)
        if kind is Dataset:
            return "dataset", signature(value.element, depth + 1)
        if kind in (Either, Items, Table, Contents):
            return frozenset([signature(part, depth + 1) for part in _parts(value)])
    return "?"


def _tensor_signature(tensor: Tensor) -> Hashable:
    shape = tensor.known_shape
    return (
        (tensor.kind, tensor.layout, tensor.dtype, tensor.is_likely, tensor.may_be_nest, tensor.is_readable),
        (tensor.batched_by is None, tensor.stands_for is None),
        shape and (shape.rank, shape.is_rankless, shape.static),
        tensor.marks and frozenset([getattr(mark, "name", type(mark)) for mark in tensor.marks]),
    )


def _parts(value: Any) -> Iterable[Value]:
    if type(value) is Either:
        return value.options
    if type(value) is Table:
        return value.store.values()
    if type(value) is Function:
        return value.closure.store.values() if value.closure.parent else ()
    if type(value) in (Instance, Class):
        return value.created.values if type(value) is Instance and value.created else ()
    contents: Contents = value.contents if type(value) is Items else value
    return (contents.element,) if contents.items is None else contents.items
