"""Address the leaves of nested lists, tuples and dicts, as `tf.nest` does."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from tfmigrate.analysis.domain.lattice import element_of, join_all
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.state import Run
from tfmigrate.analysis.domain.values import ANY_KEY, NESTING, UNKNOWN, Either, Items, Table, Tensor, Value, is_none

Path = tuple[Hashable, ...]
"""Positions and keys. ANY_KEY stands for all those that are not known one by one."""

_DEEPEST = 6


def parts(nest: Value) -> list[tuple[Hashable, Value]]:
    if type(nest) is Items:
        return [(ANY_KEY, nest.contents.element)] if nest.items is None else list(enumerate(nest.items))
    return list(nest.store.items()) if type(nest) is Table else []


def walk(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Each leaf with its path. A value that may be several things gives the leaves of all."""
    if type(value) not in NESTING:
        yield path, value
    elif type(value) is Either:
        for option in value.options:
            yield from walk(option, path)
    elif len(path) < _DEEPEST:
        for key, part in parts(value):
            yield from walk(part, (*path, key))


def map_paths(run: Run, value: Value, change: Callable[[Path, Value], Value], path: Path = ()) -> Value:
    if type(value) not in NESTING:
        return change(path, value)
    if type(value) is Either:
        return join_all(run, [map_paths(run, option, change, path) for option in value.options])
    if len(path) >= _DEEPEST:
        return UNKNOWN
    changed = {key: map_paths(run, part, change, (*path, key)) for key, part in parts(value)}
    if type(value) is Items:
        return run.like(value, None, changed[ANY_KEY]) if value.items is None else run.like(value, [*changed.values()])
    return run.table(changed)


def at(run: Run, value: Value, path: Path) -> Value:
    if not path:
        return value
    if type(value) is Either:
        return join_all(run, [at(run, option, path) for option in value.options if not is_none(option)])
    key, held = path[0], dict(parts(value))
    if type(value) is Tensor:
        inner: Value = member(value, key) if value.may_be_nest else UNKNOWN
    elif key is ANY_KEY:
        inner = element_of(run, value.contents) if type(value) is Items else join_all(run, held.values())
    else:
        inner = held.get(key) or held.get(ANY_KEY, UNKNOWN)
        if key not in held and type(value) is Table and type(inner) is Tensor and inner.may_be_nest:
            inner = member(inner, key)
    return at(run, inner, path[1:])


def member(nest: Tensor, key: Hashable) -> Tensor:
    """A part of a nest whose structure is not known. The same key gives the same shape, whatever that is."""
    tail = nest.shape.tail
    shape = Shape.unknown(origin=(tail.origin, key)) if tail and type(key) is str else None
    return Tensor(nest.kind, None, shape, nest.trail, nest.is_likely, True, nest.marks)


def flat_paths(value: Value) -> list[Path]:
    """The paths in the order of `tf.nest.flatten`; none if the structure is not fully known."""
    found = list(walk(value))
    paths = [path for path, leaf in found if type(leaf) is Tensor and not leaf.may_be_nest and ANY_KEY not in path]
    if len(set(paths)) < len(found):
        return []
    return sorted(paths, key=lambda path: [(key, "") if type(key) is int else (0, str(key)) for key in path])
