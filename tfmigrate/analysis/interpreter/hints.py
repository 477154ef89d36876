"""What a parameter's annotation says, where no caller says more."""

from __future__ import annotations

import re

from msgspec.structs import replace

from tfmigrate.analysis.domain.naming import role_of
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Class,
    Dataset,
    Function,
    Instance,
    Kind,
    Symbol,
    Tensor,
    Trail,
    Value,
)
from tfmigrate.analysis.interpreter import classes, expressions
from tfmigrate.syntax import nodes

_NAMES_KERAS = frozenset({"keras", "tf_keras", "tensorflow_addons", "layers"})
_TELLING = re.compile(r"KerasTensor|Dataset|Model|Sequential|Layer|Optimizer|Metric|Tensor$|^Variable$")


def declared(frame: Frame, function: Function, parameter: nodes.Parameter) -> Value | None:
    annotation = parameter.annotation
    assert annotation is not None
    index = function.module.index
    quoted = " ".join(index.strings(annotation).values())
    words = {*index.words(annotation), *re.findall(r"\w+", quoted)}
    if not any(map(_TELLING.search, words)):
        return None
    if "KerasTensor" in words and not frame.context.is_graph:
        trail = Trail(function.module, parameter, f"the parameter {parameter.name} is annotated as a KerasTensor")
        is_exact = bool(
            re.fullmatch(r"[\w.]+", quoted if type(annotation) is nodes.Literal else nodes.dotted(annotation))
        )
        return Tensor(Kind.KERAS, trail=trail, is_likely=not is_exact, may_be_nest=not is_exact)
    return _value_of(frame, function, annotation)


def _value_of(frame: Frame, function: Function, annotation: nodes.Expression) -> Value | None:
    if type(annotation) is nodes.Subscript:
        generic = function.module.index.name_of(annotation.base)
        is_listed = generic in ("Sequence", "List", "list")
        inner = _value_of(frame, function, annotation.indices[0]) if is_listed or generic == "Optional" else None
        return frame.run.items("list", None, inner) if inner and is_listed else inner
    if type(annotation) not in (nodes.Name, nodes.Attribute):
        return None
    # Guarded, because an annotation need never be evaluated.
    where = replace(frame, module=function.module, scope=function.closure, context=frame.context.guarded())
    named = expressions.evaluate(where, annotation)
    if type(named) is Class and named.role != "other":
        return classes.new_instance(frame, named)
    if type(named) is not Symbol:
        return None
    if named.name == "tf.data.Dataset":
        return Dataset(UNKNOWN)
    if named.name == "tf.Variable":
        return Tensor(Kind.VARIABLE, is_likely=True)
    if named.name == "tf.Tensor" and frame.context.is_graph:
        # Such annotations are loose: numbers and nests are passed too.
        return Tensor(Kind.SYMBOLIC, is_likely=True, may_be_nest=True)
    role = role_of(named.name)
    return Instance(None, named, role, frame.run.store()) if role != "other" else None


def note_symbols(frame: Frame, function: nodes.Function) -> None:
    """Annotations are evaluated when a function is defined, so a symbol that has moved breaks there too."""
    written = [parameter.annotation for parameter in function.parameters if parameter.annotation]
    if function.returns:
        written.append(function.returns)
    if written and not frame.module.index.imports("__future__.annotations"):
        for annotation in written:
            if _NAMES_KERAS & frame.module.index.words(annotation):
                expressions.evaluate(frame, annotation)
