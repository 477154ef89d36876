"""`tf.function`, and the other functions that decide how code runs."""

from __future__ import annotations

from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import RUNS_EAGERLY, Frame
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Const,
    Instance,
    Items,
    Partial,
    Symbol,
    Traced,
    Tracing,
    Value,
    is_none,
    options,
)
from tfmigrate.analysis.interpreter.tracing import SPECS, from_specs
from tfmigrate.analysis.models.handlers import handles


@handles("tf.function")
def _function(frame: Frame, call: Call) -> Value:
    signature = call.value(1, "input_signature")
    trail = frame.trail(call.node, "it is traced by tf.function")
    tracing = Tracing(
        trail,
        autograph=truth(call.value(2, "autograph") or Const(True)) is not False,
        xla=truth(call.value(3, "jit_compile", "experimental_compile") or Const(False)) is True,
        call=call,
    )
    if type(signature) is Items and signature.items is not None:
        tracing.signature = tuple([from_specs(frame, spec, trail) for spec in signature.items])
    elif not is_none(signature):
        tracing.signature = ()
    function = call.value(0, "func")
    traced = Traced(tracing, None if is_none(function) else function)
    if call.syntax and traced.callee:
        for choice in options(traced.callee):
            code = choice.callee if type(choice) is Partial else choice
            if frame.run.root in (frame.module, getattr(code, "module", None)):
                frame.run.await_callers(call.node, Traced(tracing, choice))
    return traced


@handles("tf.autograph.experimental.do_not_convert")
def _do_not_convert(frame: Frame, call: Call) -> Value:
    trail = frame.trail(call.node, "AutoGraph is turned off there")
    return Traced(Tracing(trail, autograph=False, is_graph=False), call.value(0, "func"))


def eager_decorator(frame: Frame, call: Call) -> Value:
    """`@tf.py_function(Tout=...)`."""
    return Traced(Tracing(frame.trail(call.node, "it runs eagerly"), is_eager=True), call.value(0, "func"))


@handles("tf.recompute_grad")
def _transparent(frame: Frame, call: Call) -> Value:
    return call.first()


@handles("tf.config.run_functions_eagerly", "tf.config.experimental_run_functions_eagerly")
def _run_eagerly(frame: Frame, call: Call) -> Value:
    frame.run.write(frame.run.settings, RUNS_EAGERLY, Const(truth(call.first()) is True))
    return UNKNOWN


@handles("tf.executing_eagerly", "tf.inside_function")
def _executing_eagerly(frame: Frame, call: Call) -> Value:
    return Const(call.name == "tf.inside_function") if frame.context.is_graph else UNKNOWN


@handles(*SPECS)
def _spec(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return Instance(None, call.callee, "other", frame.run.store(), call)
