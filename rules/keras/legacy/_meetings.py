"""Where an object of Keras 2 meets one of Keras 3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Fact, Facts
from tfmigrate.analysis.domain.naming import legacy_library_of, role_of
from tfmigrate.analysis.domain.values import Instance, Kind, Symbol, Tensor, Value, leaves
from tfmigrate.fixes import tf_keras
from tfmigrate.fixes.fix import Fix, Generality, Move
from tfmigrate.lint import queries

_TAKE_OBJECTS = ("__init__", "add", "compile", "fit", "evaluate", "predict")
_LOADERS = ("load_model", "model_from_json", "clone_model")


class Meeting(NamedTuple):
    fact: Fact
    old: Value
    new: Value
    is_silent: bool = False

    @property
    def library(self) -> str | None:
        """The import name of the library that the older one comes from; None for tf_keras itself."""
        source = self.old.library if type(self.old) is Instance else self.old
        return legacy_library_of(source.path) if type(source) is Symbol else None


def move(fact: Fact, title: str, caveat: str = tf_keras.CAVEAT) -> Fix:
    if fact.entry:
        return Fix(title, (), caveat, move=Move.IF_PROGRAM)
    return Fix(title, (), caveat, generality=Generality.WIDE, move=Move.IMPORTS)


def meetings(facts: Facts) -> Iterator[Meeting]:
    """Nearly all code has one Keras, so the few objects of Keras 2 are looked for first."""
    if facts.has_keras2:
        for call in facts.of(Call):
            yield from _in_call(call)
        for write in facts.of(AttributeWrite):
            if type(write.base) is Instance and write.base.role in queries.LAYERS and write.base.cls:
                parts = [it for it in leaves(write.value) if type(it) is Instance and it.role in queries.LAYERS]
                yield from _between(write, write.base, parts, is_silent=True)


def _in_call(call: Call) -> Iterator[Meeting]:
    given = [part for value in call.values for part in leaves(value)]
    if type(call.callee) is Instance and call.callee.role in queries.LAYERS:
        tensors = [it for it in given if type(it) is Tensor]
        yield from _between(call, call.callee, tensors, is_silent=not _is_old(call.callee))
    elif call.method in _TAKE_OBJECTS and type(call.receiver) is Instance:
        yield from _between(call, call.receiver, [it for it in given if type(it) is not Symbol])
    elif type(call.callee) is Symbol:
        if call.name.endswith(_LOADERS):
            yield from _between(call, call.callee, given)
        elif role_of(call.name) in (*queries.LAYERS, "optimizer") or legacy_library_of(call.name):
            yield from _between(call, call.callee, [it for it in given if type(it) is not Symbol])


def _between(fact: Fact, host: Value, guests: Sequence[Value], is_silent: bool = False) -> Iterator[Meeting]:
    is_old, sides = _is_old(host), {_is_old(it): it for it in reversed(guests)}
    if is_old is not None and not (type(fact) is Call and fact.is_indirect) and (guest := sides.get(not is_old)):
        is_quiet = is_silent or (type(guest) is Instance and guest.role == "loss")
        yield Meeting(fact, host, guest, is_quiet) if is_old else Meeting(fact, guest, host, is_quiet)


def _is_old(value: Value) -> bool | None:
    """None for what works with either Keras, as initializers do, or may be of either, as after a fallback import."""
    if type(value) is Tensor:
        return None if value.is_likely else {Kind.KERAS2: True, Kind.KERAS: False}.get(value.kind)
    symbol = value.library if type(value) is Instance else value
    if type(symbol) is not Symbol or not (symbol.is_keras2 or symbol.name.startswith("keras.")):
        return None
    if type(value) is Instance:
        is_neutral = value.role == "other" and ".schedules." not in symbol.name
        if is_neutral or (value.created.is_indirect if value.created else not value.cls):
            return None
    return symbol.is_keras2
