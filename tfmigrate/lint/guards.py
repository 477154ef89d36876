"""Which facts a rule does not get, because the code there looks after itself."""

from __future__ import annotations

from enum import Enum

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite, Call, ClassDefinition, Fact, SymbolUse
from tfmigrate.analysis.domain.values import Instance, Method, Symbol, Value


class Guard(Enum):
    """What keeps a rule's fault out."""

    NONE = "none"
    API = "API"
    """A fallback for another version's API, such as `except ImportError`, or the use of Keras 2 itself."""

    def covers(self, fact: Fact) -> bool:
        if self is Guard.NONE:
            return False
        subject = _subject(fact)
        if type(subject) is Symbol:
            # What other libraries do there, such as removing a file, still bears on a fix.
            is_keras = type(fact) is not Call or subject.name.startswith("keras.")
            return subject.is_keras2 or (is_keras and fact.context.is_guarded)
        return fact.context.is_guarded or (type(subject) is Instance and keras_state.is_keras2(subject))


def _subject(fact: Fact) -> Value | None:
    if type(fact) is Call:
        return fact.receiver if type(fact.callee) is Method else fact.callee
    if isinstance(fact, AttributeRead | AttributeWrite):
        return fact.base
    if type(fact) is ClassDefinition:
        return fact.cls.library
    return fact.symbol if type(fact) is SymbolUse else None
