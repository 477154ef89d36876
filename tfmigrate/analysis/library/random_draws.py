"""Random numbers from Python and NumPy."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tfmigrate.analysis.facts import Call
from tfmigrate.analysis.library import tensors
from tfmigrate.analysis.shapes import SCALAR, Shape
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import UNKNOWN, Kind, Tensor, Value


class Form(NamedTuple):
    kind: Literal["uniform", "normal", "integers", "closed", "choice"]
    """`closed` integers include the upper bound."""
    parameters: tuple[str, ...]


_PYTHON_FORMS = {
    "random": Form("uniform", ()),
    "uniform": Form("uniform", ("a", "b")),
    "gauss": Form("normal", ("mu", "sigma")),
    "normalvariate": Form("normal", ("mu", "sigma")),
    "randint": Form("closed", ("a", "b")),
    "randrange": Form("integers", ("start", "stop")),
    "choice": Form("choice", ("seq",)),
}
_NUMPY_FORMS = {
    "rand": Form("uniform", ("*",)),
    "randn": Form("normal", ("*",)),
    "random": Form("uniform", ("size",)),
    "random_sample": Form("uniform", ("size",)),
    "standard_normal": Form("normal", ("size",)),
    "uniform": Form("uniform", ("low", "high", "size")),
    "normal": Form("normal", ("loc", "scale", "size")),
    "randint": Form("integers", ("low", "high", "size")),
    "integers": Form("integers", ("low", "high", "size")),
    "choice": Form("choice", ("a", "size")),
}
_NO_DRAW = ("seed", "getstate", "setstate", "get_state", "set_state", "spawn")


def form_of(call: Call) -> Form | None:
    forms = _PYTHON_FORMS if call.name.startswith("random.") else _NUMPY_FORMS
    return forms.get(call.method or call.name.rpartition(".")[2])


def draw(frame: Frame, call: Call) -> Value:
    """A call of `random.*`, `np.random.*` or a NumPy generator's method."""
    form = form_of(call)
    size = call.value(form.parameters.index("size") if form and "size" in form.parameters else None, "size")
    shape = tensors.shape_from(size) if size else SCALAR if form else None
    if form and form.parameters == ("*",):
        shape = Shape(tuple(map(tensors.dim_from, call.positional)))
    if _is_frozen(frame, call):
        frame.run.facts.draws.append(call)
        if form:
            # As the tensor that it should be, so that its uses show; only likely, so that no other rule minds them.
            dtype = (
                tensors.dtype_of(call.first())
                if form.kind == "choice"
                else "float32"
                if form.kind in ("uniform", "normal")
                else "int32"
            )
            return Tensor(Kind.SYMBOLIC, dtype, shape, is_likely=True, stands_for=call)
    if shape is None or shape is SCALAR or shape.rank == 0:
        return UNKNOWN  # one draw is a Python number
    return Tensor(Kind.NUMPY, tensors.dtype_from(call.value(None, "dtype")), shape.made_static())


def _is_frozen(frame: Frame, call: Call) -> bool:
    """Whether the draw would differ from call to call if the function ran eagerly."""
    if not frame.context.is_graph or (call.method or call.name.rpartition(".")[2]) in _NO_DRAW:
        return False
    caller: Frame | None = frame
    while caller and caller.function and caller.entered_in_graph:
        if caller.function.node.name in ("__init__", "build"):
            return False
        caller = caller.caller
    generator = getattr(call.receiver, "created", None)
    if generator:
        return not (generator.context.is_graph and generator.arguments)
    return not any(seed.frame is frame for seed in frame.run.facts.calls_to("random.seed", "np.random.seed"))
