"""Lists, tuples and dicts: their methods, and the functions that make and walk them."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from tfmigrate.analysis.domain import nests, strings, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.lattice import element_of, join, join_all
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    CONTENTS,
    NONE,
    UNKNOWN,
    Const,
    Contents,
    Dataset,
    Items,
    Python,
    Record,
    StaticShape,
    Table,
    Tensor,
    Unknown,
    Value,
    leaves,
)
from tfmigrate.analysis.interpreter import calls, iteration, subscripts
from tfmigrate.analysis.models.handlers import handles


def _contents(frame: Frame, call: Call, position: int = 0) -> Contents:
    value = call.value(position)
    if value is None:
        return Contents(())
    return iteration.contents_of(
        frame, value, call.node_of(position), "unpack" if call.name in _COPIES else "comprehension"
    )


_COPIES = ("builtins.list", "builtins.tuple")


def _iterator(frame: Frame, contents: Contents) -> Items:
    return frame.run.items("iterator", contents.items, contents.element)


def call_sequence_method(frame: Frame, call: Call, sequence: Items) -> Value:
    name, run, items = call.method, frame.run, sequence.items
    if name in ("append", "add"):
        iteration.extend(frame, sequence, Contents((call.first(),)))
    elif name in ("extend", "update"):
        iteration.extend(frame, sequence, _contents(frame, call))
    elif sequence.record and items and name in ("_replace", "_asdict"):
        fields = {} if call.is_open else dict(zip(sequence.fields, items, strict=True))
        return run.table(fields) if name == "_asdict" else run.named_tuple(sequence.record, fields | call.keywords)
    elif name == "copy":
        return run.items(sequence.kind, items, sequence.contents.element)
    elif name == "pop" and items and not call.arguments:
        run.write(sequence.store, CONTENTS, Contents(items[:-1]))
        return items[-1]
    elif name == "reverse" and items:
        run.write(sequence.store, CONTENTS, Contents(items[::-1]))
    elif name not in ("index", "count"):
        if name == "insert":
            iteration.extend(frame, sequence, Contents((call.value(1) or UNKNOWN,)))
        iteration.forget_order(frame, sequence)
        return sequence.contents.element if name in ("pop", "popleft") else UNKNOWN
    return UNKNOWN


def call_dict_method(frame: Frame, call: Call, table: Table) -> Value:
    name, run = call.method, frame.run
    if name in ("get", "pop", "setdefault"):
        key, default = call.first(), call.value(1) or NONE
        is_present = type(key) is Const and key.value in table.store
        found = subscripts.get(frame, call.node, table, key)
        if name == "setdefault" and not is_present:
            subscripts.put(frame, table, key, default)
        elif name == "pop" and is_present:
            subscripts.put(frame, table, key, UNKNOWN)
        return found if is_present else join(run, found, default)
    if name == "update":
        for key, value in _entries(frame, call):
            subscripts.put(frame, table, key, value)
    elif name == "copy":
        return run.table(dict(table.store))
    elif name in ("keys", "values", "items"):
        keys = [UNKNOWN if key is ANY_KEY else Const(key) for key in table.store]
        values = list(table.store.values())
        pairs = [run.items("tuple", pair) for pair in zip(keys, values, strict=True)]
        found_all: Any = {"keys": keys, "values": values, "items": pairs}[name]
        return (
            run.items("iterator", None, join_all(run, found_all))
            if ANY_KEY in table.store or not keys
            else run.items("iterator", found_all)
        )
    return UNKNOWN


def _entries(frame: Frame, call: Call) -> list[tuple[Value, Value]]:
    """The keys and values that `dict(...)` or `update(...)` is given."""
    source = call.value(0)
    found: list[tuple[Value, Value]] = []
    if type(source) is Table:
        found = [(UNKNOWN if key is ANY_KEY else Const(key), value) for key, value in source.store.items()]
    elif source is not None:
        contents = iteration.contents_of(frame, source)
        for pair in contents.items or (contents.element,):
            is_pair = type(pair) is Items and pair.items is not None and len(pair.items) == 2
            key, value = pair.items if is_pair else (UNKNOWN, UNKNOWN)  # type: ignore[attr-defined]
            found.append((key if contents.items else UNKNOWN, value))
    named: list[tuple[Value, Value]] = [(Const(key), value) for key, value in call.keywords.items()]
    return found + named + [(UNKNOWN, UNKNOWN)] * call.is_open


@handles("builtins.dict", "collections.OrderedDict")
def _dict(frame: Frame, call: Call) -> Value:
    table = frame.run.table({})
    for key, value in _entries(frame, call):
        subscripts.put(frame, table, key, value)
    return table


@handles("collections.namedtuple", "typing.NamedTuple")
def _record(frame: Frame, call: Call) -> Value:
    given = call.value(1, "field_names", "fields")
    if text := strings.text_of(given):
        return Record(tuple(text.replace(",", " ").split()))
    listed = given.items or () if type(given) is Items else ()
    names = [strings.text_of(it.items[0] if type(it) is Items and it.items else it) for it in listed]
    return Record(tuple(filter(None, names))) if names and all(names) else UNKNOWN


@handles("collections.defaultdict")
def _defaultdict(frame: Frame, call: Call) -> Value:
    return frame.run.table({ANY_KEY: calls.call_back(frame, call.node, call.value(0), [])})


@handles(*_COPIES)
def _sequence(frame: Frame, call: Call) -> Value:
    kind: Any = call.name.removeprefix("builtins.")
    if type(shape := call.first()) is StaticShape:
        return tensors.sizes_of(frame, shape.shape, kind)
    contents = _contents(frame, call)
    return frame.run.items(kind, contents.items, contents.element)


@handles(
    "builtins.sorted", "builtins.set", "builtins.frozenset", "collections.deque", "itertools.cycle", "itertools.islice"
)
def _reordered(frame: Frame, call: Call) -> Value:
    return frame.run.items("list", None, element_of(frame.run, _contents(frame, call)))


@handles("builtins.filter")
def _filter(frame: Frame, call: Call) -> Value:
    return frame.run.items("iterator", None, element_of(frame.run, _contents(frame, call, 1)))


@handles("builtins.reversed")
def _reversed(frame: Frame, call: Call) -> Value:
    contents = _contents(frame, call)
    return _iterator(frame, Contents(contents.items and contents.items[::-1], contents.element))


@handles("builtins.iter")
def _iter(frame: Frame, call: Call) -> Value:
    value = call.first()
    return replace(value, is_iterator=True) if type(value) is Dataset else _iterator(frame, _contents(frame, call))


@handles("builtins.next")
def _next(frame: Frame, call: Call) -> Value:
    return element_of(frame.run, _contents(frame, call))


@handles("builtins.enumerate")
def _enumerate(frame: Frame, call: Call) -> Value:
    run, value = frame.run, call.first()
    if type(value) is Dataset and frame.context.autograph:
        return replace(value, element=run.items("tuple", [UNKNOWN, value.element]))
    contents = _contents(frame, call)
    if contents.items is not None and len(call.arguments) == 1:
        return run.items(
            "iterator", [run.items("tuple", [Const(index), item]) for index, item in enumerate(contents.items)]
        )
    return run.items("iterator", None, run.items("tuple", [Python("int"), element_of(run, contents)]))


def _zipped(frame: Frame, call: Call, start: int) -> tuple[list[list[Value]], bool]:
    """The rows of the arguments from `start` on, and whether those are exactly the rows."""
    columns = [_contents(frame, call, position) for position in range(start, len(call.positional))]
    exact = [column.items for column in columns if column.items is not None]
    if (
        columns
        and len(exact) == len(columns)
        and not call.is_open
        and min(map(len, exact)) <= iteration.LONGEST_UNROLLED
    ):
        return [list(row) for row in zip(*exact, strict=False)], True
    return [[element_of(frame.run, column) for column in columns]], False


@handles("builtins.zip", "itertools.zip_longest")
def _zip(frame: Frame, call: Call) -> Value:
    rows, is_exact = _zipped(frame, call, 0)
    tuples = [
        frame.run.items("tuple", None if call.is_open else row, join_all(frame.run, row) if call.is_open else UNKNOWN)
        for row in rows
    ]
    return frame.run.items("iterator", tuples) if is_exact else frame.run.items("iterator", None, tuples[0])


@handles("builtins.map")
def _map(frame: Frame, call: Call) -> Value:
    rows, is_exact = _zipped(frame, call, 1)
    results = [calls.call_back(frame, call.node_of(0), call.first(), row) for row in rows]
    return frame.run.items("iterator", results) if is_exact else frame.run.items("iterator", None, results[0])


@handles("tf.nest.flatten", "keras.tree.flatten")
def _flatten_nest(frame: Frame, call: Call) -> Value:
    paths = nests.flat_paths(call.first())
    return (
        frame.run.items("list", [nests.at(frame.run, call.first(), it) for it in paths])
        if paths
        else _flatten(frame, call)
    )


@handles("tf.nest.pack_sequence_as", "keras.tree.pack_sequence_as")
def _pack(frame: Frame, call: Call) -> Value:
    structure, flat = call.first(), iteration.contents_of(frame, call.value(1, "flat_sequence") or UNKNOWN)
    paths = nests.flat_paths(structure)
    placed = dict(zip(paths, flat.items, strict=True)) if flat.items and len(flat.items) == len(paths) else {}
    any_leaf = _vague(element_of(frame.run, flat))
    return nests.map_paths(frame.run, structure, lambda path, _: placed.get(path, any_leaf))


def _vague(value: Value) -> Value:
    """What stands for a leaf, or for a nest of such leaves."""
    if type(value) is Tensor:
        return Tensor(value.kind, trail=value.trail, is_likely=value.is_likely, may_be_nest=True, marks=value.marks)
    return UNKNOWN


@handles("itertools.chain", "itertools.chain.from_iterable")
def _flatten(frame: Frame, call: Call) -> Value:
    return frame.run.items(
        "list", None, join_all(frame.run, [leaf for value in call.positional for leaf in leaves(value)])
    )


@handles("tf.nest.map_structure", "keras.tree.map_structure")
def _map_structure(frame: Frame, call: Call) -> Value:
    def mapped(path: nests.Path, leaf: Value) -> Value:
        others = [nests.at(frame.run, value, path) for value in call.positional[2:]]
        result = calls.call_back(frame, call.node_of(0), call.first(), [leaf, *others])
        may_be_nest = type(leaf) is Unknown or (type(leaf) is Tensor and leaf.may_be_nest)
        return replace(result, may_be_nest=True) if may_be_nest and type(result) is Tensor else result

    return nests.map_paths(frame.run, call.value(1) or UNKNOWN, mapped)
