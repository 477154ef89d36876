"""Keras objects: how they are made, and what their attributes and methods give."""

from __future__ import annotations

from msgspec.structs import replace

from tfmigrate.analysis.domain import building, keras_state, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.keras_state import (
    FUNCTION,
    INPUTS,
    LAYERS,
    OPENS_SEQUENCE,
    OPTIMIZER,
    OUTPUTS,
    OWNER,
    RATE,
    SEQUENCE,
    is_keras2,
)
from tfmigrate.analysis.domain.lattice import map_leaves
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.state import EAGER, Frame, Mode
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    TRUE,
    UNKNOWN,
    Contents,
    Instance,
    Items,
    Kind,
    Method,
    Python,
    Role,
    StaticShape,
    Symbol,
    Tensor,
    Unknown,
    Value,
    is_none,
    option,
    options,
)
from tfmigrate.analysis.interpreter import calls, iteration
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.analysis.models.keras import keras_calls
from tfmigrate.syntax import nodes

_GRAPH_ENDS = ("input", "output", "inputs", "outputs")
# What subclasses call of a layer that Keras builds.
_SUBLAYERS = {"keras.layers.MultiHeadAttention": ("_query_dense", "_key_dense", "_value_dense", "_output_dense")}
_WEIGHTS = ("kernel", "bias", "embeddings", "gamma", "beta", "moving_mean", "moving_variance")
_WEIGHT_LISTS = ("weights", "trainable_weights", "non_trainable_weights", "variables", "trainable_variables")
_MODEL_METHODS = ("fit", "fit_generator", "evaluate_generator", "predict_generator", "save_weights", "load_weights")


def _like(frame: Frame, other: Instance | None, name: str, role: Role) -> Instance:
    """An object that belongs to another, and of which only the kind is known."""
    on_keras2 = is_keras2(other) if other else frame.is_on_keras2
    return Instance(None, symbol(name, on_keras2), role, frame.run.store())


def some_layer(frame: Frame, model: Instance | None) -> Instance:
    layer = _like(frame, model, "keras.layers.Layer", "layer")
    if model:
        layer.store[SEQUENCE if LAYERS in model.store else OWNER] = model
    return layer


def keras_variable(owner: Instance, producer: Call | None = None) -> Tensor:
    return Tensor(Kind.VARIABLE, marks=frozenset({keras_state.Weight(owner)}), producer=producer)


def create(frame: Frame, call: Call, cls: Symbol, role: Role) -> Instance:
    instance = Instance(None, cls, role, frame.run.store(), call)
    _initialize(frame, call, instance)
    return instance


def _initialize(frame: Frame, call: Call, instance: Instance) -> None:
    name = instance.library.name if instance.library else ""
    if name == "keras.Sequential":
        frame.run.write(instance.store, LAYERS, frame.run.items("list", []))
        given = call.value(0, "layers")
        contents = Contents(()) if is_none(given) else iteration.contents_of(frame, given or UNKNOWN)
        for layer in (UNKNOWN, contents.element) if contents.items is None else contents.items:
            _add_layer(frame, call, instance, layer)
    elif instance.role == "model":
        inputs, outputs = call.value(0, "inputs"), call.value(1, "outputs")
        if name == "keras.Model" and inputs and outputs:
            frame.run.write(instance.store, INPUTS, inputs)
            frame.run.write(instance.store, OUTPUTS, outputs)
            if not is_keras2(instance) and building.may_be_building(frame, inputs):
                building.suppose(frame, call.node, inputs, "it is the input of a functional model")
    elif instance.role == "layer":
        if name == "keras.layers.Lambda":
            frame.run.write(instance.store, FUNCTION, call.value(0, "function") or UNKNOWN)
        keras_calls.trace_activation(frame, call, instance)
    elif name == "keras.callbacks.LearningRateScheduler":
        rate = calls.call_back(frame, call.node, call.first(), [Python("int"), Python("float")], EAGER)
        frame.run.write(instance.store, RATE, rate)


def _add_layer(frame: Frame, call: Call, model: Instance, layer: Value) -> None:
    """A Sequential model that knows its input calls each layer as it is added."""
    if layers := option(model.store.get(LAYERS), Items):
        if type(layer) is Instance:
            layer.store[SEQUENCE] = model
            if layers.items == ():
                layer.store[OPENS_SEQUENCE] = TRUE
        iteration.extend(frame, layers, Contents((layer,)))
    current = model.store.get(OUTPUTS)
    if type(layer) is Tensor:
        frame.run.write(model.store, INPUTS, layer)
        frame.run.write(model.store, OUTPUTS, layer)
        return
    made = layer.created if type(layer) is Instance else None
    if current is None and made and (shape := made.value(None, "input_shape", "shape")):
        current = _input(frame, made, tensors.shape_from(shape).inserting(0, Dim.of(None)), is_keras2(model))
    if current is not None:
        frame.run.write(model.store, OUTPUTS, calls.call_back(frame, call.node, layer, [current]))


def _input(frame: Frame, call: Call, shape: Shape | None, on_keras2: bool) -> Tensor:
    dtype = call.value(None, "dtype")
    trail = frame.trail(call.node, "the KerasTensor is created by keras.Input")
    return Tensor(
        Kind.KERAS2 if on_keras2 else Kind.KERAS, tensors.dtype_from(dtype) if dtype else "float32", shape, trail
    )


@handles("keras.Input", "keras.KerasTensor")
def _keras_input(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    shape, batch = call.value(0, "shape"), call.value(1, "batch_size")
    if whole := call.value(None, "batch_shape") or (shape if call.name == "keras.KerasTensor" else None):
        known = tensors.shape_from(whole)
    else:
        known = tensors.shape_from(shape).inserting(
            0, Dim.of(None) if is_none(batch) else tensors.dim_from(batch or UNKNOWN)
        )
    tensor = _input(frame, call, known, call.callee.is_keras2)
    if call.is_open or len(call.positional) > 2 or call.argument(None, "tensor", "type_spec"):
        tensor.dtype = tensor.known_shape = None
    if truth(call.value(None, "sparse") or UNKNOWN):
        tensor.layout = "sparse"
    return tensor


@handles(
    "keras.models.load_model", "keras.saving.load_model", "keras.models.clone_model", "keras.models.model_from_json"
)
def _loaded_model(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return Instance(None, symbol("keras.Model", call.callee.is_keras2), "model", frame.run.store(), call)


@handles("keras.optimizers.get", "keras.optimizers.deserialize")
def _some_optimizer(frame: Frame, call: Call) -> Value:
    return optimizer_from(frame, call, call.first())


def optimizer_from(frame: Frame, call: Call, given: Value) -> Value:
    """The optimizer that a name, a config or an optimizer stands for."""
    assert type(call.callee) is Symbol
    if all(type(it) is Instance for it in options(given)):
        return given
    cls = symbol("keras.optimizers.Optimizer", call.callee.is_keras2)
    return Instance(None, cls, "optimizer", frame.run.store(), call)


@handles("keras.utils.to_categorical")
def _one_hot(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    is_old = call.callee.is_keras2 or call.argument(2, "dtype")
    return UNKNOWN if is_old else Tensor(Kind.NUMPY, "float64", marks=frozenset({call}))


@handles("keras.backend.int_shape")
def _int_shape(frame: Frame, call: Call) -> Value:
    return tensors.sizes_of(frame, tensors.shape_of(call.first()), "tuple")


def attribute(frame: Frame, node: nodes.Node, instance: Instance, name: str) -> Value:
    run, store = frame.run, instance.store
    if instance.role in ("layer", "model") and name in _GRAPH_ENDS:
        kind = Kind.KERAS2 if is_keras2(instance) else Kind.KERAS
        tensor = Tensor(
            kind, trail=frame.trail(node, f"the {name} of a {instance.role} is a KerasTensor"), may_be_nest=True
        )
        if name.endswith("s"):
            tensor.may_be_nest = False
            return run.items("list", None, tensor)
        known = store.get(INPUTS if name == "input" else OUTPUTS)
        return known if type(known) is Tensor and known.kind is kind and not known.is_likely else tensor
    if instance.role == "model" and name == "layers":
        return run.items("list", None, some_layer(frame, instance))
    if instance.role in ("layer", "model") and name == "metrics":
        return run.items("list", None, _like(frame, instance, "keras.metrics.Metric", "metric"))
    if instance.role in ("layer", "model") and name == "losses" and frame.context.is_graph:
        return run.items("list", None, tensors.derived(frame, None))
    if instance.role == "model" and name == "optimizer":
        return option(store.get(OPTIMIZER), Instance) or _like(
            frame, instance, "keras.optimizers.Optimizer", "optimizer"
        )
    if instance.role == "optimizer" and name in ("lr", "learning_rate", "iterations"):
        return keras_variable(instance)
    if (instance.role in ("layer", "model") and name in _WEIGHT_LISTS) or (instance.role, name) == (
        "metric",
        "variables",
    ):
        return run.items("list", None, keras_variable(instance))
    if instance.role == "layer" and name in _WEIGHTS and instance.cls is None:
        return keras_variable(instance)
    if instance.library and name in _SUBLAYERS.get(instance.library.name, ()):
        return _like(frame, instance, "keras.layers.Layer", "layer")
    if instance.role == "callback" and name == "model":
        return _like(frame, instance, "keras.Model", "model")
    is_method = type(node) is not nodes.Attribute or node.is_called or name in (*_MODEL_METHODS, "save")
    return Method(instance, name) if is_method else UNKNOWN


def attribute_of_unknown(frame: Frame, node: nodes.Node, base: Unknown, name: str) -> Value | None:
    if name in _MODEL_METHODS and type(node) is nodes.Attribute and node.is_called:
        return Method(base, name)
    if name not in _GRAPH_ENDS or type(node) is not nodes.Attribute or frame.context.is_graph:
        return None
    owner = node.base
    if type(owner) is nodes.Subscript and type(owner.base) is nodes.Attribute and owner.base.name == "layers":
        found = attribute(frame, node, some_layer(frame, None), name)
        return map_leaves(
            frame.run,
            found,
            lambda leaf: (
                building.likely(leaf.trail) if type(leaf) is Tensor and leaf.kind is Kind.KERAS and leaf.trail else leaf
            ),
        )
    if frame.context.mode is not Mode.UNKNOWN:
        return None
    # Whether it is a model's shows in how the value is used.
    mark = f"{nodes.dotted(owner) or nodes.outline(owner)}.{name}"
    evidence = frame.run.building_parameters.get(mark)
    return building.likely(evidence) if evidence else Unknown(frozenset({mark}))


def call_method(frame: Frame, call: Call, instance: Instance) -> Value:
    name, role = call.method, instance.role
    if name == "__init__":
        _initialize(frame, call, instance)
    elif role in ("layer", "model") and name in ("__call__", "call"):
        return (
            keras_calls.call_object(frame, call, instance) if name == "__call__" else building.call_unknown(frame, call)
        )
    elif role in ("layer", "model", "metric") and name in ("add_weight", "add_variable"):
        return keras_variable(instance, call)
    elif role in ("layer", "model") and name == "compute_output_shape":
        return StaticShape(
            Shape.unknown(), not is_keras2(instance), trail=frame.trail(call.node, "the shape is computed by a layer")
        )
    elif role == "model" and name == "add":
        _add_layer(frame, call, instance, call.first())
    elif role == "model" and name == "get_layer":
        return some_layer(frame, instance)
    elif role == "model" and name == "compile":
        frame.run.write(instance.store, OPTIMIZER, call.value(0, "optimizer") or UNKNOWN)
        return keras_calls.compile_model(frame, call, instance)
    elif role == "model" and name in keras_state.STEPS:
        keras_calls.run_model(frame, call, instance)
        return _like(frame, instance, "keras.callbacks.History", "callback") if name == "fit" else Unknown()
    elif (role, name) in (("metric", "result"), ("model", "compute_loss"), ("model", "compiled_loss")):
        return replace(tensors.derived(frame, None), may_be_nest=role == "metric", is_readable=None)
    elif role == "optimizer" and name in ("apply_gradients", "apply", "minimize"):
        keras_calls.trace_hooks(frame, instance, frame.context)
    elif name.startswith("flow") and instance.library and instance.library.name.endswith("ImageDataGenerator"):
        return _like(frame, instance, "keras.preprocessing.image.Iterator", "other")
    elif role == "other":
        return building.unfollowed(frame, call.node, call.positional[:1])
    return UNKNOWN
