"""Build on Keras 3 what was written down on Keras 2."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from ....support.op_calls import _map_leaves
from ....support.op_config import _computation, _decode
from ..project_files import in_keras
from ..verify.errors import brief
from ..verify.verdict import CannotRun
from .calls import filled
from .objects import Objects, taken_by
from .proof import valid_name
from .records import Inner, Node, Part

_MERGES = "Add Average Concatenate Maximum Minimum Multiply Subtract Identity Normalization Rescaling"
_NEEDS_PORT: dict[str, Callable[[Part, dict[str, Any]], Any]] = {
    _MERGES: lambda part, _: part.is_masked,
    "LSTM GRU": lambda _, options: options["dropout"],
    "SimpleRNN MultiHeadAttention EinsumDense": lambda _, options: options.get("activity_regularizer"),
    "TimeDistributed": lambda part, options: part.is_masked or type(options["layer"]) is not tf.keras.layers.Dense,
    "GaussianNoise": lambda _, options: options["stddev"] > 1,
    "StringLookup IntegerLookup TextVectorization": lambda _, options: options["output_mode"] != "int",
    "RandomCrop RandomFlip RandomContrast Resizing Discretization": lambda *_: True,
}
"""Where Keras 3's layer computes something else, so that the support code's `Keras2...` is taken."""
_DROP_MASKS = ("LSTM", "GRU", "RNN", "Bidirectional", "TimeDistributed")


class Rebuilder:
    def __init__(self, parts: list[Part], objects: Objects, has_optimizer: bool) -> None:
        self._parts, self._objects = parts, objects
        self._needs_port = any(_needs_model_port(it, has_optimizer) for it in parts)
        self.layers: list[Any] = []
        for part in parts:
            with blaming(part):
                self.layers.append(getattr(self, f"_{part.kind}")(part))

    def _input(self, part: Part) -> Any:
        return _input_from(part.made.config or {})

    def _op(self, part: Part) -> Any:
        return self._objects.support("as_layer")(_computation(part.made.name))

    def _traced(self, part: Part) -> Any:
        return self._objects.support("TracedLayer")(**part.made.config or {}, name=valid_name(part.name))

    def _layer(self, part: Part) -> Any:
        if part.made.name in ("AddLoss", "AddMetric") and in_keras(part.made.module):
            return None
        cls, options = self._objects.find(part.made), self._objects.revived(part.made.config)
        options = {key: _map_leaves(self._inner, it) if key != "vocabulary" else it for key, it in options.items()}
        options.pop("batch_input_shape", None)
        options.update({"name": valid_name(part.name)} if "name" in options else {})
        options.pop("trainable", None)
        if isinstance(options.get("dtype"), dict):
            options["dtype"] = options["dtype"]["config"]["name"]
        if not in_keras(part.made.module):
            return _with_flag(cls.from_config({key: _map_leaves(_serialized, it) for key, it in options.items()}), part)
        if any(part.made.name in names.split() and needs(part, options) for names, needs in _NEEDS_PORT.items()):
            cls = self._objects.support(f"Keras2{part.made.name}")
        if part.made.name == "MultiHeadAttention" and any(it.is_masked for it in self._parts):
            cls = self._objects.support("ConvertedAttention")
        layer = cls(**(taken_by(cls, _adjusted(part, options)) if part.made.name in vars(tf.keras.layers) else options))
        return _with_flag(layer, part)

    def _inner(self, value: Any) -> Any:
        return self.layers[value.part] if isinstance(value, Inner) else value

    def _model_class(self, part: Part, name: str) -> Any:
        is_outermost = part is self._parts[-1]
        return (
            self._objects.support(f"Converted{name}") if is_outermost and self._needs_port else getattr(tf.keras, name)
        )

    def _sequential(self, part: Part) -> Any:
        model = self._model_class(part, "Sequential")(name=valid_name(part.name))
        for options in part.inputs:
            model.add(_input_from(options))
        for node in part.nodes:
            with blaming(self._parts[node.part]):
                model.add(self.layers[node.part])
        return _with_flag(model, part)

    def _functional(self, part: Part) -> Any:
        tensors: dict[int, Any] = {}
        tallies = []
        for node in part.nodes:
            called, given = self._parts[node.part], [tensors[it] for it in node.inputs]
            if self.layers[node.part] is None:
                tallies.append((called.made.config or {}, given[0]))
                continue
            with blaming(called):
                result = self.layers[node.part] if called.kind == "input" else self._call(node, called, given)
            tensors.update(zip(node.outputs, tf.nest.flatten(result)))  # noqa: B905  (Python 3.9 has no `strict`.)
        inputs, outputs = (_map_leaves(tensors.__getitem__, it) for it in (part.inputs, part.outputs))
        model = self._model_class(part, "Model")(inputs, outputs, name=valid_name(part.name))
        for config, tensor in tallies:
            if "metric_name" in config:
                self._objects.support("add_metric")(model, tensor, config["metric_name"])
            else:
                self._objects.support("add_loss")(model, tensor)
        return _with_flag(model, part)

    def _call(self, node: Node, part: Part, given: list[Any]) -> Any:
        layer = self.layers[node.part]
        args, options = filled(_decode(node.arguments), given)
        if part.kind == "op":
            result = layer(*args, **options)
            tf.nest.flatten(result)[0]._keras_history.operation.name = valid_name(part.name)
            return result
        options = {key: value for key, value in options.items() if value is not None}
        if part.kind == "traced":
            return layer(given, **{key: options[key] for key in {"training"} & options.keys()})
        if isinstance(layer, (tf.keras.layers.RNN, tf.keras.layers.Bidirectional)) and isinstance(args[0], list):
            args, options = args[0][:1], {**options, **({"initial_state": args[0][1:]} if args[0][1:] else {})}
        if part.made.name == "MultiHeadAttention" and len(args) > 3:
            args, options = args[:3], {**options, "attention_mask": args[3]}
        if part.is_masked and self._needs_port:
            self._objects.support("keeping_mask")(layer)
        if part.is_masked and "initial_state" in options:
            layer = self._objects.support("with_mask")(layer)
        return layer(*args, **options)


@contextlib.contextmanager
def blaming(part: Part) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, CannotRun) and str(error).startswith("the layer "):
            raise
        raise CannotRun(f"{part.label}: {error if isinstance(error, CannotRun) else brief(error)}") from error


def _needs_model_port(part: Part, has_optimizer: bool) -> bool:
    config = part.made.config or {}
    calls = (_decode(node.arguments)[1] for node in part.nodes if node.arguments)
    return (
        (part.is_masked and part.made.name.endswith(_DROP_MASKS) and config.get("return_sequences", True))
        or any(options.get("training") is not None for options in calls)
        or (not part.is_trainable and any(value for key, value in config.items() if key.endswith("regularizer")))
        or (has_optimizer and any(it.layer_class == "Embedding" and it.trainable for it in part.weights.values()))
    )


def _with_flag(layer: Any, part: Part) -> Any:
    """Setting `trainable` to True would thaw the frozen layers inside."""
    if not part.is_trainable:
        layer.trainable = False
    return layer


def _input_from(options: dict[str, Any]) -> Any:
    return tf.keras.Input(**{**options, "name": valid_name(options["name"])})


def _serialized(value: Any) -> Any:
    is_object = isinstance(value, tf.keras.layers.Layer) or callable(value)
    return tf.keras.utils.serialize_keras_object(value) if is_object else value


def _adjusted(part: Part, options: dict[str, Any]) -> dict[str, Any]:
    if (
        part.made.name.endswith("BatchNormalization")
        and isinstance(options["axis"], list)
        and len(options["axis"]) == 1
    ):
        options["axis"] = options["axis"][0]
    if "vocabulary" in options or part.made.name in ("Hashing", "Discretization", "CategoryEncoding"):
        options.pop("dtype", None)
    return {key: it for key, it in options.items() if not key.endswith("_initializer") or _is_worth_keeping(it)}


def _is_worth_keeping(initializer: Any) -> bool:
    """The weights are loaded, so a pretrained matrix need not be stored twice, nor an old class be found."""
    try:
        value = getattr(tf.keras.initializers.get(initializer), "value", 0)
    except (TypeError, ValueError):
        return False
    return isinstance(value, (int, float))
