"""Match calls with the rows of keras_differences.toml, and make the edits that a row asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from tfmigrate.analysis.domain.facts import Argument, Call, Fact, Facts
from tfmigrate.analysis.domain.naming import is_port
from tfmigrate.analysis.domain.values import (
    Const,
    Dataset,
    Function,
    Instance,
    Items,
    Partial,
    Python,
    Tensor,
    Value,
    constant,
    options,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.knowledge.tables import Difference
from tfmigrate.lint import queries
from tfmigrate.syntax import nodes

from . import conditions, keras_models, signatures

_NAMES = {"tf": edits.TF, "keras": edits.KERAS, "np": edits.imported("numpy")}


def spelled(template: str) -> str:
    """A table's text with the file's own names for the libraries."""
    template = re.sub(r"\{support (\w+)\}", lambda found: edits.support(found[1]), template)
    return re.sub(r"\{(tf|keras|np)\}", lambda found: _NAMES[found[1]], template)


def matches(facts: Facts, table: str) -> Iterator[tuple[Difference, Call, Fact, tuple[Edit, ...]]]:
    """Each row that holds for a call, with what shows its condition, and the edits."""
    for name, call in signatures.all_calls(facts):
        for row in _rows(table, name):
            kind = keras_models.kind_of(call.receiver if call.method else call.callee)
            if not re.fullmatch(row.on, kind) or row.since > call.frame.run.library.keras_release:
                continue
            if all(_may_match(call, *it) for it in row.when.items()) and not _is_repaired(facts, call, row):
                if shown := getattr(conditions, row.where)(facts, call) if row.where else call:
                    yield row, call, shown, _changes(call, name, row)


@cache
def _rows(table: str, name: str) -> list[Difference]:
    return [it for it in getattr(tables.keras_differences(), table) if re.fullmatch(it.of, name)]


def _argument(call: Call, place: str) -> Argument | None:
    position, _, keyword = place.rpartition(" ")
    return call.argument(int(position) if position else None, keyword)


def _may_match(call: Call, place: str, pattern: str) -> bool:
    given = _argument(call, place)
    texts = map(_described, options(given.value)) if given else ["?" * (call.is_open and pattern == "")]
    return any(re.fullmatch(pattern, it) for it in texts)


def _described(value: Value) -> str:
    if type(value) is Const or constant(value) is not None:
        return repr(constant(value))
    if type(value) is Tensor:
        return f"{value.kind.value} {value.dtype}"
    if type(value) in (Function, Partial):
        return "function"
    if type(value) is Dataset:
        return "iterator" if value.is_iterator else "dataset"
    if type(value) is Items:
        return "generator" if value.kind == "iterator" and type(value.node) is not nodes.Call else value.kind
    return value.type if type(value) is Python else queries.library_of(value) or "?"


def _is_repaired(facts: Facts, call: Call, row: Difference) -> bool:
    made = call.receiver if call.method else call.result
    if row.wrap:
        return made in queries.given_to(facts, row.wrap)
    if row.via:
        return call.callee_node is not None and row.via in call.module.index.words(call.callee_node)
    return bool(row.port) and type(made) is Instance and made.library is not None and is_port(made.library)


def _changes(call: Call, name: str, row: Difference) -> tuple[Edit, ...]:
    module, syntax = call.module, call.syntax
    if syntax is None or call.is_indirect:
        return ()
    if row.via:
        member = syntax.function
        return edits.wrap(module, member.base if call.method and type(member) is nodes.Attribute else member, row.via)
    if row.wrap:
        return () if call.method else edits.wrap(module, syntax, row.wrap)
    if row.port:
        return _ported(call, syntax, name.rpartition(".")[2], row.port)
    given = {place: _argument(call, place) for place in (*row.write, *row.drop, *row.rename, *row.convert)}
    written = {place: it.node for place, it in given.items() if it and it.node}
    if any(it and not it.node for it in given.values()):
        return ()
    changes = edits.remove_arguments(module, syntax, [written[it] for it in row.drop])
    changes += [edits.replace(module, queries.keyword_in(written[it]), new) for it, new in row.rename.items()]
    for place, text in row.write.items():
        if place in written:
            changes.append(edits.replace(module, written[place].value, text))
        else:
            changes.append(edits.add_argument(module, syntax, f"{place}={text}"))
    for place, template in row.convert.items():
        value = written[place].value
        before, after = spelled(template).split("{}")
        if re.fullmatch(r"\w+=", before):
            changes.append(edits.insert(module, written[place].start, before))  # outside the value's parentheses
            continue
        is_bare = before or edits.is_atom(value)
        changes += edits.surround(module, value, *((before, after) if is_bare else ("(", f"){after}")))
    return tuple(changes)


def _ported(call: Call, syntax: nodes.Call, name: str, port: str) -> tuple[Edit, ...]:
    module, piece = call.module, edits.support(port.format(name=name, Name=name.capitalize()))
    if call.method:
        return () if call.method == "__init__" else edits.as_function(module, syntax.function, piece)
    if module.index.name_of(syntax.function) != name:
        return ()  # the line may call something else another time
    if "{Name}" in port and name.islower():
        inputs, *others = syntax.arguments
        if inputs.star or (inputs.keyword or "inputs") != "inputs":
            return ()
        layer = f"{piece}({', '.join(source(module, it) for it in others)})"
        return edits.replace(module, syntax.function, layer), *edits.remove_arguments(module, syntax, others)
    return (edits.replace(module, syntax.function, piece),)
