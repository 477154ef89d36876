"""Write down the layers of a model that Keras 2 has loaded, and how they are connected."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from ....support.op_calls import _map_leaves
from ....support.op_config import _encode
from ..verify.origins import is_built_in
from ..verify.verdict import CannotRun
from .calls import filled, template_of
from .formats import op_named
from .proof import spying
from .records import Inner, Named, Node, Part
from .weights import Carrier

_TRACED = ("Lambda", "TensorFlowOpLayer", "TFOpLambda", "SlicingOpLambda")
_MEMBERS = ("InstanceMethod", "InstanceProperty", "ClassMethod")


class Describer:
    def __init__(self, model: Any, carrier: Carrier) -> None:
        self._carrier, self._indices = carrier, dict[int, int]()
        self._specs: dict[int, Any] = {}
        self._masked: set[int] = set()
        self.parts: list[Part] = []
        if getattr(model, "_is_graph_network", False):
            with spying(self._note_call):
                tf.function(lambda it: model(it), autograph=False).get_concrete_function(_specs_of(model.input))
        self._part(model, is_copied=False)

    def _note_call(self, layer: Any, inputs: Any, _: Any) -> None:
        if any(getattr(it, "_keras_mask", None) is not None for it in tf.nest.flatten(inputs)):
            self._masked.add(id(layer))
        if not layer.weights and all(map(tf.is_tensor, tf.nest.flatten(inputs))):
            specs = _specs_of(inputs)
            earlier = self._specs.get(id(layer), specs)
            self._specs[id(layer)] = tf.nest.map_structure(
                lambda one, other: one.most_specific_common_supertype([other]) or one, specs, earlier
            )

    def _part(self, layer: Any, is_copied: bool) -> int:
        """`is_copied` says that its owner will make it anew from a config, and so takes its weights."""
        if id(layer) not in self._indices:
            cls = type(layer)
            made = Named(cls.__module__, cls.__name__)
            part = Part("layer", layer.name, made, layer.trainable, id(layer) in self._masked)
            try:
                self._fill(part, layer, is_copied)
            except NotImplementedError as error:
                raise CannotRun(f"{part.label} has no get_config(); {_BY_BUILDER}") from error
            part.weights = {} if is_copied else self._carrier.take(layer)
            self._indices[id(layer)] = len(self.parts)
            self.parts.append(part)
        return self._indices[id(layer)]

    def _fill(self, part: Part, layer: Any, is_copied: bool) -> None:
        name = part.made.name if is_built_in(layer) else ""
        is_revived = any("Revived" in it.__name__ for it in type(layer).__mro__)
        if is_revived and (layer.weights or id(layer) not in self._specs):
            raise CannotRun(f"{part.label} is not one of Keras's; name the module that defines it with --import")
        if name == "InputLayer":
            part.kind, part.made.config = "input", _input_options(layer.output)
        elif isinstance(layer, tf.keras.Sequential):
            part.kind, part.inputs = "sequential", [_input_options(it) for it in layer.inputs or ()]
            part.nodes = [Node(self._part(it, is_copied), [], None, []) for it in layer.layers]
        elif getattr(layer, "_is_graph_network", False):
            self._graph(part, layer, is_copied)
        elif name.endswith("OpLambda") and (op := op_named(layer.symbol)):
            part.kind, part.made = "op", Named("", op)
        elif name in _TRACED or name in _MEMBERS or is_revived:
            part.kind, part.made.config = "traced", self._traced(layer, name not in ("Lambda", "") and not is_revived)
        else:
            is_copied = is_copied or name in ("", "Bidirectional")
            config = {**layer.get_config(), **_state_of(layer)}
            part.made.config = {
                key: self._option(getattr(layer, key, None), it, is_copied) for key, it in config.items()
            }

    def _option(self, live: Any, saved: Any, is_copied: bool) -> Any:
        if isinstance(live, tf.keras.layers.Layer) and isinstance(saved, dict):
            return Inner(self._part(live, is_copied))
        if isinstance(live, (list, tuple)) and isinstance(saved, list) and len(live) == len(saved):
            return [self._option(live[index], it, is_copied) for index, it in enumerate(saved)]
        return plain(live if inspect.isfunction(live) else saved)

    def _graph(self, part: Part, model: Any, is_copied: bool) -> None:
        numbers: dict[int, int] = {}

        def number(tensor: Any) -> int:
            return numbers.setdefault(id(tensor), len(numbers))

        for depth in sorted(model._nodes_by_depth, reverse=True):
            for node in model._nodes_by_depth[depth]:
                index = self._part(node.layer, is_copied)
                tensors, (args, options) = template_of(node)
                if self.parts[index].made.name == "operator.getitem":
                    args = (args[0], _as_slices(args[1] if len(args) > 1 else options.pop("slice_spec")))
                outputs = list(map(number, tf.nest.flatten(node.outputs)))
                part.nodes.append(Node(index, list(map(number, tensors)), _encode([args, options]), outputs))
        part.kind = "functional"
        part.inputs, part.outputs = (_map_leaves(number, it) for it in (model._nested_inputs, model._nested_outputs))

    def _traced(self, layer: Any, is_op: bool) -> dict[str, Any]:
        """What a layer without weights computes, as TensorFlow graphs for inference and for training."""
        if is_op:
            tensors, template = template_of(layer._inbound_nodes[0])
            specs = _specs_of(tensors)
        elif id(layer) in self._specs:
            specs = self._specs[id(layer)]
        else:
            raise CannotRun(f"the layer {layer.name} is not called with tensors, so it cannot be traced")
        graphs = []
        for training in (False, True):

            def call(*flat: Any, training: bool = training) -> Any:
                if not is_op:
                    return layer(tf.nest.pack_sequence_as(specs, list(flat)), training=training)
                args, options = filled(template, flat)
                return layer(*args, **options)

            function = tf.function(call, autograph=False).get_concrete_function(*tf.nest.flatten(specs))
            places = iter(range(len(function.outputs)))
            results = _map_leaves(lambda _, places=places: next(places), function.structured_outputs)  # type: ignore[misc]
            if function.captured_inputs:
                function = convert_variables_to_constants_v2(function, lower_control_flow=False)
            text = text_format.MessageToString(function.graph.as_graph_def(), as_one_line=True)
            ends = ([it.name for it in tensors] for tensors in (function.inputs, function.outputs))
            graphs.append({"graph": text, "inputs": next(ends), "outputs": next(ends), "results": results})
        graphs = graphs[: 1 + (graphs[0] != graphs[1])]
        return {"graphs": graphs, "keeps_mask": bool(layer.supports_masking) and not is_op}


_BY_BUILDER = "convert its weights with --builder instead"


def _specs_of(tensors: Any) -> Any:
    return _map_leaves(lambda it: getattr(it, "type_spec", None) or tf.type_spec_from_value(it), tensors)


def _as_slices(key: Any) -> Any:
    """Keras 2 keeps a slice as a dict."""
    if isinstance(key, (list, tuple)):
        return tuple(map(_as_slices, key))
    return slice(key["start"], key["stop"], key["step"]) if isinstance(key, dict) else key


def _input_options(tensor: Any) -> dict[str, Any]:
    name, is_sparse = tensor._keras_history.layer.name, isinstance(tensor.type_spec, tf.SparseTensorSpec)
    return {"name": name, "batch_shape": tuple(tensor.shape), "dtype": tensor.dtype.name, "sparse": is_sparse}


def _state_of(layer: Any) -> dict[str, Any]:
    """What adapt() has found, as arguments of the constructor."""
    if isinstance(layer, tf.keras.layers.Discretization):
        return {"bin_boundaries": [float(it) for it in layer.bin_boundaries], "num_bins": None}
    if not (is_built_in(layer) and hasattr(layer, "get_vocabulary")):
        return {}
    lookup = getattr(layer, "_lookup_layer", layer)
    weights = lookup.idf_weights.numpy() if lookup.output_mode == "tf_idf" else None
    vocabulary = layer.get_vocabulary()
    return {"vocabulary": vocabulary, "idf_weights": weights if weights is None else weights[: len(vocabulary)]}


def plain(value: Any) -> Any:
    if inspect.isfunction(value):
        return Named(value.__module__, value.__name__)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, tf.TensorShape)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if isinstance(value, (np.ndarray, np.generic)) or tf.is_tensor(value):
        return np.asarray(value).tolist()
    if hasattr(value, "get_config"):
        return Named(type(value).__module__, type(value).__name__, plain(value.get_config()))
    return value.name if isinstance(value, (tf.DType, np.dtype)) else value
