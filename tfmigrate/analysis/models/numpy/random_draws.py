"""Random numbers from Python and NumPy."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.shapes import SCALAR, Shape
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Kind, Tensor, Value
from tfmigrate.knowledge.numpy_functions import draw_form

_NO_DRAW = ("seed", "getstate", "setstate", "get_state", "set_state", "spawn")


def draw(frame: Frame, call: Call) -> Value:
    """A call of `random.*`, `np.random.*` or a NumPy generator's method."""
    form = draw_form(call.method or call.name)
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
