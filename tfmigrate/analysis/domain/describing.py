"""Values and ways of running, in words."""

from __future__ import annotations

from tfmigrate.analysis.domain import values
from tfmigrate.analysis.domain.naming import display_name
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.state import Context, Mode
from tfmigrate.analysis.domain.tensors import SOME_FLOAT
from tfmigrate.analysis.domain.values import ANY_KEY, Value

_LONGEST_CONSTANT = 40


def describe_context(context: Context) -> str:
    if context.is_graph:
        words = "likely " * (not context.is_certain) + "graph" + " without AutoGraph" * (not context.autograph)
        return words + ", XLA" * context.xla + ", guarded" * context.is_guarded
    return ("eager" if context.mode is Mode.EAGER else "no known caller") + ", guarded" * context.is_guarded


def describe(value: Value, depth: int = 3) -> str:
    def inner(part: Value) -> str:
        return describe(part, depth - 1) if depth else "..."

    match value:
        case values.Tensor():
            layout = f"{value.layout} " * (value.layout != "dense")
            dtype = "float" if value.dtype == SOME_FLOAT else value.dtype
            shape = _shape(value.known_shape) if value.known_shape else None
            return " ".join(filter(None, ("likely " * value.is_likely + layout + value.kind.value, dtype, shape)))
        case values.Const():
            text = repr(value.value)
            return text if len(text) <= _LONGEST_CONSTANT else type(value.value).__name__
        case values.Either():
            return " | ".join(sorted({describe(option, depth) for option in value.options}))
        case values.Items(items=None):
            return f"{value.kind} of {inner(value.contents.element)}"
        case values.Items():
            return f"{value.kind} [{', '.join(map(inner, value.items or ()))}]"
        case values.Table():
            entries = (f"{'?' if key is ANY_KEY else repr(key)}: {inner(it)}" for key, it in value.store.items())
            return f"dict {{{', '.join(entries)}}}"
        case values.Dataset():
            return f"{'likely ' * value.is_likely}dataset of {inner(value.element)}"
        case values.StaticShape():
            return f"{'tuple' if value.is_tuple else 'TensorShape'} {_shape(value.shape)}"
        case values.DType():
            return f"{'dtype string' if value.is_string else 'DType'} {value.name or '?'}"
        case values.Instance():
            name = value.cls.node.name if value.cls else value.library.name if value.library else "?"
            return f"{'object' if value.role == 'other' else value.role} {name}"
        case values.Python():
            return value.type
        case values.Symbol():
            return display_name(value)
        case values.Function():
            return f"function {value.node.name}" if value.node.name else "lambda"
        case values.Class():
            return f"class {value.node.name}"
        case values.Traced() | values.Partial():
            kind = "tf.function" if type(value) is values.Traced else "partial"
            return f"{kind} of {inner(value.callee)}" if value.callee else kind
        case values.Method():
            return f"method {value.name} of {inner(value.receiver)}"
    return "unknown"


def _shape(shape: Shape) -> str:
    last = shape.tail.last if shape.tail else None
    parts = [*map(_dim, shape.dims), *["..."] * bool(shape.tail), *([_dim(last)] if last else [])]
    return f"({', '.join(parts)}{',' * (shape.rank == 1)})"


def _dim(dim: Dim) -> str:
    """`None` where TensorFlow does not know the size while it traces, and `?` where only the analysis does not."""
    return "None" if dim.static is False else "?" if dim.value is None else str(dim.value)
