"""Give a class of the project the base that brings back how Keras 2 treated subclasses."""

from __future__ import annotations

from tfmigrate.analysis.domain.naming import ATTENTION_BASE, CONTRACT, SUPPORT
from tfmigrate.analysis.domain.values import Class, Symbol
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix

_CAVEAT = "the class and those that share its base are built and traced as in Keras 2"


def is_restored(cls: Class | None) -> bool:
    bases = [base for it in cls.lineage for base in it.bases] if cls else []
    return any(type(it) is Symbol and it.path in (SUPPORT + CONTRACT, SUPPORT + ATTENTION_BASE) for it in bases)


def restoring(cls: Class | None) -> Fix | None:
    """The base goes between the project's classes and Keras's."""
    for owner in reversed(cls.lineage) if cls else ():
        written = [it.value for it in owner.node.bases if not it.keyword]
        for node, base in zip(written, owner.bases, strict=True):
            if type(base) is Symbol and cls and base is cls.library and not owner.module.is_support:
                if base.name == "keras.layers.MultiHeadAttention":
                    change = edits.replace(owner.module, node, edits.support(ATTENTION_BASE))
                else:
                    start = next(it.start for it in owner.node.bases if it.value is node)
                    change = edits.insert(owner.module, start, f"{edits.support(CONTRACT)}, ")
                return Fix(f"give {owner.node.name} a base that works as in Keras 2", (change,), _CAVEAT, True)
    return None
