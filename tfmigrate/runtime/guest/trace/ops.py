"""Let TensorFlow ops take KerasTensors: a call that fails on one is recorded, and repeated inside a layer."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from .recorder import Recorder


def let_ops_through(recorder: Recorder) -> None:
    if "tensorflow" not in sys.modules:  # Keras on another backend.
        return
    from ....support import op_layers

    for op in set(_public_functions()):
        if op_layers.as_layer(op) is not op:
            _guard(op, recorder)


def _public_functions() -> Iterator[Any]:
    import tensorflow as tf

    modules = [module for name, module in list(sys.modules.items()) if name.startswith("tensorflow._api.")]
    for module in [tf, tf.keras.backend, tf.keras.activations, *modules]:
        yield from filter(inspect.isfunction, list(vars(module).values()))
    yield from (getattr(tf.RaggedTensor, name) for name in vars(tf.RaggedTensor) if name.startswith("from_"))


def _guard(op: Any, recorder: Recorder) -> None:
    from ....support import op_calls, op_layers

    def holds_keras_tensor(value: Any) -> bool:
        leaves: list[Any] = []
        op_calls._map_leaves(leaves.append, value)
        return any(isinstance(leaf, op_layers.KerasTensor) for leaf in leaves)

    def guarded(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception:
            caller = _outside_caller(sys._getframe(2))
            if caller is None or not holds_keras_tensor((args, kwargs)):
                raise
        args = args[1:] if inspect.ismethod(op) else args
        arguments: list[tuple[int | str, Any]] = [*enumerate(args), *kwargs.items()]
        symbolic = [key for key, value in arguments if isinstance(value, op_layers.KerasTensor)]
        recorder.record(caller, op, op_calls._public_name(op), symbolic)
        return op_layers.as_layer(op)(*args, **kwargs)

    _divert(getattr(op, "__func__", op), guarded)


def _outside_caller(frame: FrameType | None) -> FrameType | None:
    """None where TensorFlow or Keras called the op for its own ends: the failure is then for the outer call to meet."""
    while frame and frame.f_globals.get("__name__", "").startswith("tensorflow.python.util.nest"):
        frame = frame.f_back
    package = frame.f_globals.get("__name__", "").partition(".")[0] if frame else None
    return None if package in ("tensorflow", "keras", __name__.partition(".")[0]) else frame


def _divert(function: Any, handler: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> None:
    """Send calls of `function` to `handler(original, args, kwargs)`.

    The function's code is replaced, not the function. That reaches every alias of it, and it stays the object that
    pickle, saved models and TensorFlow's dispatch tables know. TensorFlow's own dispatch would miss the ops that fail
    with an AttributeError, and all of `tf.keras.backend`.
    """
    code = function.__code__
    original = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
    original.__kwdefaults__ = function.__kwdefaults__
    function.__signature__ = inspect.signature(function)
    function.__kwdefaults__ = {"_traced": functools.partial(handler, original)}
    function.__code__ = _trampoline(len(code.co_freevars))


@functools.cache
def _trampoline(cells: int) -> CodeType:
    """Python accepts new code for a function only if it has as many free variables as the old."""
    names = ", ".join(f"cell{index}" for index in range(cells))
    source = f"lambda {names}: lambda *args, _traced, **kwargs: _traced(args, kwargs) if _traced else [{names}]"
    code: CodeType = eval(compile(source, "<tfmigrate trace>", "eval"))(*range(cells)).__code__
    return code
