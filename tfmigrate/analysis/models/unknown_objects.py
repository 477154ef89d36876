"""Methods whose names say enough to follow them on an object of unknown type."""

from __future__ import annotations

from tfmigrate.analysis.domain import kept_tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import DYNAMIC, UNKNOWN, Unknown, Value, constant, marks_of
from tfmigrate.analysis.models.keras import keras_calls, keras_objects
from tfmigrate.analysis.models.tensorflow import datasets, library_objects


def call_method(frame: Frame, call: Call) -> Value:
    name, receiver = call.method, call.receiver
    key = constant(call.first())
    if name in ("get", "pop") and type(key) is str:
        return kept_tensors.recall(frame, call.node, f"[{key}", UNKNOWN)
    if name in ("setdefault", "update", "append", "extend", "add"):
        for value in call.values:
            kept_tensors.keep(frame, call.node, f"[{key}" if type(key) is str else None, value)
        return UNKNOWN
    if name in ("items", "values") and (marks := marks_of(receiver)):
        return frame.run.items(
            "iterator", None, frame.run.items("tuple", [UNKNOWN, Unknown(marks)]) if name == "items" else Unknown(marks)
        )
    if result := library_objects.of_strategy(frame, call):
        return result
    if name == "get_layer":
        return keras_objects.some_layer(frame, None)
    if name == "compile" and call.argument(None, "loss", "metrics", "optimizer"):
        return keras_calls.compile_model(frame, call, None)
    if name in ("get", "pop"):
        return DYNAMIC
    return datasets.call_method_of_unknown(frame, call)
