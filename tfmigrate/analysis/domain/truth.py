"""What a value says as a condition: True, False, or None where it cannot tell."""

from __future__ import annotations

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.values import (
    Class,
    Const,
    Either,
    Function,
    Instance,
    Items,
    Partial,
    Python,
    Symbol,
    Tensor,
    Traced,
    Value,
    is_none,
)


def truth(value: Value) -> bool | None:
    if type(value) is Const:
        return bool(value.value)
    if type(value) is Either:
        return agreed({truth(option) for option in value.options})
    if type(value) is Python and value.type == "str":
        return True if any(type(part) is Const and part.value != "" for part in value.parts) else None
    if type(value) is Items:
        # An empty list may be filled by code that the analysis has not run.
        return True if value.items else False if value.items == () and value.kind == "tuple" else None
    if type(value) is Instance:
        return True if value.role != "other" else None
    return True if type(value) in (Function, Class, Partial, Traced) or _is_library_name(value) else None


def _is_library_name(value: Value) -> bool:
    """TensorFlow itself, or what Keras exports: a module, class or function."""
    name = value.name if type(value) is Symbol else ""
    return name == "tf" or (name.partition(".")[0] == "keras" and "computed_name" not in name)


def agreed(answers: set[bool | None]) -> bool | None:
    return answers.pop() if len(answers) == 1 else None


def is_surely_none(value: Value) -> bool | None:
    if type(value) is Either:
        return agreed({is_surely_none(option) for option in value.options})
    if type(value) is Const:
        return is_none(value)
    if type(value) is Tensor:
        return None if value.is_likely else False
    is_something = type(value) in (Items, Instance, Function, Class, Partial, Traced) or _is_library_name(value)
    return False if is_something or strings.is_text(value) else None
