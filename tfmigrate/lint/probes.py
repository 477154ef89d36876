"""Whether code tests for an attribute or a parameter before it uses it."""

from __future__ import annotations

from tfmigrate.analysis.domain.facts import AttributeRead, Call, Fact
from tfmigrate.analysis.domain.values import DType, Instance, StaticShape
from tfmigrate.syntax import nodes

_HAVE_IT = ("TensorShape", "DType", "Model", "Sequential")
_LACK_IT = ("tuple", "str")


def is_probed(fact: Fact) -> bool:
    index = fact.module.index
    node = fact.syntax.function if type(fact) is Call and fact.syntax else fact.node
    if type(node) is not nodes.Attribute or type(fact) not in (Call, AttributeRead):
        return False
    base = fact.base if type(fact) is AttributeRead else None
    # A model is not told from a model by asking whether it is one.
    has_other_type = type(base) in (StaticShape, DType) or (type(base) is Instance and base.role == "layer")
    for test, holds in index.conditions(node):
        if holds and type(fact) is Call and "inspect" in index.words(test):
            if not fact.keywords.keys().isdisjoint(index.strings(test).values()):
                return True
        if type(test) is nodes.Call and len(test.arguments) == 2:
            subject, asked = test.arguments
            if nodes.outline(subject.value) == nodes.outline(node.base):
                name, types = index.name_of(test.function), index.words(asked)
                if name == "hasattr" and holds and node.name in index.strings(asked).values():
                    return True
                if name == "isinstance" and has_other_type and not types.isdisjoint(_HAVE_IT if holds else _LACK_IT):
                    return True
    return False
