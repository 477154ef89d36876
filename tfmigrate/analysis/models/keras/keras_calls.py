"""What Keras runs, and how: layers, losses and metrics are traced, and Keras 3 traces them without AutoGraph."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial

from msgspec.structs import replace

from tfmigrate.analysis.domain import building, keras_state, tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.keras_state import STEPS
from tfmigrate.analysis.domain.lattice import element_of, map_leaves
from tfmigrate.analysis.domain.naming import WITH_WEIGHTS
from tfmigrate.analysis.domain.shapes import SCALAR, Dim, Shape
from tfmigrate.analysis.domain.state import EAGER, UNCALLED, Context, Frame, Mode
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    FALSE,
    NONE,
    UNKNOWN,
    Dataset,
    Function,
    Instance,
    Items,
    Kind,
    Partial,
    StaticShape,
    Symbol,
    Tensor,
    Trail,
    Value,
    constant,
    leaves,
    marks_of,
    option,
    tensors_in,
)
from tfmigrate.analysis.interpreter import calls, classes, tracing
from tfmigrate.analysis.models.keras import layer_results
from tfmigrate.analysis.models.tensorflow import datasets
from tfmigrate.knowledge.ops import modelled_as

_TRACED_METHODS = {
    # All but the first two are steps of Keras's own layers, which subclasses replace.
    "layer": ("call", "compute_mask", "convolution_op", "_compute_attention", "_calculate_scores", "_merge_function"),
    "model": ("call", "train_step", "test_step", "predict_step", "compute_loss", "compute_metrics"),
    "loss": ("call", "__call__"),
    "metric": ("update_state",),
    "optimizer": ("update_step",),
}
_TRACED_WHEN_CALLED = ("LearningRateSchedule", "Regularizer", "Constraint")
# Made and called on the spot in data pipelines as often as in models.
_PREPROCESSING = ("Random", "Rescaling", "Resizing", "CenterCrop", "Normalization", "TextVectorization", "Hashing")
_WRAPPING_LAYERS = ("Lambda", "Cell", "Bidirectional", "Layer", "TimeDistributed", "Identity", "Activation")
_MERGES = ("add", "subtract", "multiply", "average", "maximum", "minimum", "concatenate", "dot")
_LOOKUPS = ("Lookup", "CategoryEncoding", "Discretization")
_TENSOR_FUNCTIONS = (
    "keras.layers.",
    "keras.ops.",
    "keras.activations.",
    "keras.losses.",
    "keras.metrics.",
    "keras.random.",
)
_OWN_STEPS = ("train_step", "test_step", "compute_loss")
_IS_BUILT, _RUNS_EAGERLY = "(built)", "run_eagerly"


def _graph(frame: Frame, instance: Instance | None, trail: Trail, is_certain: bool = True) -> Context:
    on_keras2 = (
        keras_state.is_keras2(instance)
        if instance
        else frame.run.library.keras_release[0] == 2 or frame.module.on_keras2
    )
    outer = frame.context
    return Context(Mode.GRAPH, on_keras2, trail, is_certain, outer.xla, True, mapped_by=outer.mapped_by)


def as_keras_would_call(frame: Frame, instance: Instance, name: str, function: Function) -> tuple[Context, list[Value]]:
    """The context and first arguments of a method that has no known caller."""
    is_tuple = not keras_state.is_keras2(instance)
    if instance.role in ("layer", "model") and name in ("build", "compute_output_shape"):
        trail = Trail(function.module, function.node, f"Keras passes {name}() a shape")
        return UNCALLED, [StaticShape(Shape.unknown(), is_tuple, True, trail)]
    if not is_traced_method(instance, name):
        return UNCALLED, []
    trail = Trail(function.module, function.node, f"Keras traces {name}() unless the model runs eagerly")
    count = 2 if instance.role in ("loss", "metric") else 1
    given = [Tensor(Kind.SYMBOLIC, trail=trail, may_be_nest=True) for _ in range(count)]
    if (instance.role, name) == ("loss", "call"):
        _mark_pair(given, is_loss=True)
    return _graph(frame, instance, trail, is_certain=False), [*given]


def _mark_pair(pair: list[Tensor], is_loss: bool) -> None:
    pair[0].marks = frozenset({keras_state.LOSS_TARGETS if is_loss else keras_state.METRIC_TARGETS})
    pair[1].marks = frozenset({keras_state.PREDICTIONS})


def as_keras_would_call_function(frame: Frame, function: Function) -> Context:
    """A function is registered so that a saved model can name it: as an activation, a loss or the like."""
    index = function.module.index
    if any("register_keras_serializable" in index.words(it) for it in function.node.decorators):
        trail = Trail(function.module, function.node, "it is registered for Keras, which traces such functions")
        return _graph(frame, None, trail, is_certain=False)
    return UNCALLED


def is_traced_method(instance: Instance, name: str) -> bool:
    base = instance.library.name if instance.library else ""
    is_hook = name == "__call__" and base.startswith("keras.") and base.endswith(_TRACED_WHEN_CALLED)
    return is_hook or name in _TRACED_METHODS.get(instance.role, ())


def call_object(frame: Frame, call: Call, instance: Instance) -> Value:
    """Call a layer, model, loss or metric."""
    source = tensors.dominant(tensors_in(*call.values))
    is_symbolic_call = source is not None and source.kind in (Kind.KERAS, Kind.KERAS2)
    if not is_symbolic_call and _is_building(frame, call, instance):
        note = "a layer is created and called on the spot, as when a model is built"
        source, is_symbolic_call = building.suppose(frame, call.node, call.first(), note), True
    for tensor in tensors_in(call.first()):
        frame.run.facts.note_static_read(tensor.shape.dim(-1))

    outer = context = frame.context
    arguments = call.arguments
    if is_symbolic_call:
        trail = frame.trail(call.node, "Keras traces the layer there", None)
        context = _graph(
            frame,
            instance,
            trail,
            is_certain=not (source and source.is_likely)
            and not call.is_indirect
            and not any(classes.bound(instance, name) for name in ("compute_output_shape", "compute_output_spec")),
        )
        arguments = [Argument(it.keyword, tracing.into_graph(frame, it.value, trail)) for it in arguments]
    elif outer.is_graph:
        context = _graph(
            frame,
            instance,
            frame.trail(call.node, "the layer is called there", outer.trail),
            outer.is_certain and not call.is_indirect,
        )
    else:
        arguments = [Argument(it.keyword, map_leaves(frame.run, it.value, _as_eager)) for it in arguments]
        context = replace(outer, in_keras=True)
    returned = UNKNOWN if context.mode is Mode.UNKNOWN else _run_layer(frame, call, instance, arguments, context)
    if is_symbolic_call and source and not source.is_likely and (masking := classes.bound(instance, "compute_mask")):
        mask = replace(source, dtype="bool", known_shape=None) if keras_state.mask_of(call.first()) else NONE
        calls.call_back(frame, call.node, masking, [call.first(), mask])

    result = tensors.derived(frame, source)
    result.may_be_nest = True
    result.marks = _marks_after(call, instance)
    if is_symbolic_call and source and source.known_shape and not instance.cls:
        result.known_shape = Shape.unknown().inserting(0, source.shape.dim(0))
    if type(returned) is Tensor and returned.kind in (Kind.SYMBOLIC, Kind.EAGER):
        result.may_be_nest, result.known_shape = returned.may_be_nest, returned.known_shape
    else:
        result.may_be_nest = _may_give_several(call, instance)
        if not is_symbolic_call and not result.may_be_nest and instance.created:
            layer_results.describe(frame, call, instance.created, result)
    if result.kind is Kind.KERAS and instance.created and instance.created.name.startswith(WITH_WEIGHTS):
        result.dtype = tensors.SOME_FLOAT
    return result


def _marks_after(call: Call, layer: Instance) -> frozenset[Hashable]:
    marks = {mark for mark in marks_of(call.first()) if type(mark) not in (keras_state.Masked, keras_state.Made)}
    marks.add(keras_state.Made(call))
    if source := keras_state.mask_after(layer, keras_state.mask_of(call.first())):
        marks.add(keras_state.Masked(source))
    if type(constant(call.value(None, "training"))) is bool:
        marks = {mark for mark in marks if type(mark) is not keras_state.FixedMode} | {keras_state.FixedMode(call)}
    return frozenset(marks)


def _may_give_several(call: Call, layer: Instance) -> bool:
    made = layer.created
    if layer.cls or not made or made.is_open or call.is_open or not made.name.startswith("keras.layers."):
        return True
    asks_for_more = any(keyword.startswith("return_") for keyword in (*made.keywords, *call.keywords))
    return asks_for_more or made.name.endswith(_WRAPPING_LAYERS)


def _as_eager(value: Value) -> Value:
    return tensors.as_kind(value, Kind.EAGER) if type(value) is Tensor and value.kind is Kind.NUMPY else value


def _is_building(frame: Frame, call: Call, instance: Instance) -> bool:
    made, library = instance.created, instance.library
    if instance.role != "layer" or made is None or library is None or library.is_keras2:
        return False
    name = library.name.rpartition(".")[2]
    is_preprocessing = name.startswith(_PREPROCESSING) or name.endswith(_LOOKUPS)
    maker: Frame | None = made.frame
    while maker and maker is not frame and not (maker.function and maker.function.node.name in ("__init__", "build")):
        maker = maker.caller
    is_from_closure = (
        made.frame.function is not None and frame.function is not None and frame.function.closure is made.frame.scope
    )
    # A plain class that holds layers and is called like one tracks no weights, so it can only serve to build models.
    entry = frame.run.entry
    is_plain_block = bool(entry and entry.node.name == "__call__" and entry.owner and entry.owner.library is None)
    is_fresh = maker is frame or is_from_closure or is_plain_block
    return is_fresh and not is_preprocessing and building.may_be_building(frame, call.first())


def _run_layer(frame: Frame, call: Call, instance: Instance, arguments: list[Argument], context: Context) -> Value:
    store, outer = instance.store, frame.context
    if (function := store.get(keras_state.FUNCTION)) is not None:
        node = (
            instance.created.node_of(0, "function")
            if instance.created and instance.created.frame is frame
            else call.node
        )
        return calls.call_back(frame, node, function, [it.value for it in arguments[:1]], context, is_open=True)
    if layers := option(store.get(keras_state.LAYERS), Items):
        value = arguments[0].value if arguments else UNKNOWN
        for layer in layers.items or (element_of(frame.run, layers.contents),):
            value = value if type(layer) is Tensor else calls.call_back(frame, call.node, layer, [value], context)
        frame.run.write(store, keras_state.RESULT, value)
        return value
    if instance.cls is None:
        if (
            instance.library
            and instance.library.name in ("keras.layers.TimeDistributed", "keras.layers.RNN")
            and instance.created
        ):
            calls.call_back(
                frame, call.node, instance.created.first(), [datasets.some_element()], context, is_open=True
            )
        return UNKNOWN
    if _IS_BUILT not in store and (build := classes.bound(instance, "build")):
        frame.run.write(store, _IS_BUILT, UNKNOWN)
        shapes = map_leaves(
            frame.run, arguments[0].value if arguments else UNKNOWN, partial(_build_shape, frame, call, instance)
        )
        calls.call_back(
            frame,
            call.node,
            build,
            [shapes],
            EAGER if outer.mode is not Mode.UNKNOWN else UNCALLED,
            is_open=True,
        )
    method = classes.bound(instance, "update_state" if instance.role == "metric" else "call")
    if method is None:
        return UNKNOWN
    frame.context = context.within(outer)
    # Open, because Keras fills in `training` and `mask`.
    result = calls.invoke(frame, call.node, method, arguments, is_open=True)
    frame.context = outer
    frame.run.write(store, keras_state.RESULT, result)
    return result


def _build_shape(frame: Frame, call: Call, layer: Instance, value: Value) -> Value:
    shape = value.shape if type(value) is Tensor else Shape.unknown()
    is_sure = type(value) is Tensor and not value.may_be_nest
    return StaticShape(
        shape,
        not keras_state.is_keras2(layer),
        not is_sure,
        frame.trail(call.node, "Keras passes build() the shape of this call's input"),
    )


def trace_activation(frame: Frame, call: Call, layer: Instance) -> None:
    function = call.value(
        0 if layer.library and layer.library.name == "keras.layers.Activation" else None, "activation"
    )
    if type(function) in (Function, Partial):
        trail = frame.trail(call.node, "Keras traces it as an activation")
        calls.call_back(
            frame,
            call.node,
            function,
            [Tensor(Kind.SYMBOLIC, trail=trail)],
            _graph(frame, layer, trail, is_certain=False),
        )


def call_function(frame: Frame, call: Call) -> Value:
    """A function of Keras's own, which takes any kind of tensor and gives the same kind."""
    name = call.name
    if name.startswith("keras.applications.") or not name.startswith(_TENSOR_FUNCTIONS):
        keeps_kind = name.endswith(("preprocess_input", "normalize"))
        return (
            tensors.derived(frame, source, is_op=False)
            if keeps_kind and (source := tensors.dominant(tensors_in(call.first())))
            else UNKNOWN
        )
    if name.endswith(
        (".get", ".serialize", ".deserialize", ".shape", ".ndim", ".convert_to_numpy", ".is_tensor", ".dtype")
    ):
        return UNKNOWN
    source = tensors.dominant(tensors_in(*call.values))
    assert type(call.callee) is Symbol
    is_merge = name.removeprefix("keras.layers.") in _MERGES and not call.callee.is_keras2
    if is_merge and not (source and source.kind is Kind.KERAS) and building.may_be_building(frame, call.first()):
        source = building.suppose(
            frame, call.node, call.first(), "a layer is created and called on the spot, as when a model is built"
        )
    result = tensors.derived(frame, source)
    result.may_be_nest, result.marks = name.startswith("keras.ops."), marks_of(call.first())
    is_modelled = modelled_as(name) != name and result.kind in (Kind.SYMBOLIC, Kind.EAGER)
    return layer_results.of_keras_op(frame, call, result) if is_modelled else result


def _runs_eagerly(frame: Frame, model: Instance | None, given: Value | None = None) -> bool | None:
    chosen = (model.store.get(_RUNS_EAGERLY) if model else None) or given or FALSE
    return frame.run.runs_eagerly or truth(chosen)


def compile_model(frame: Frame, call: Call, model: Instance | None) -> Value:
    given = call.value(5, _RUNS_EAGERLY) or (UNKNOWN if call.is_open else None)
    if model:
        classes.ensure_initialized(frame.run, model, is_needed=True)
    if model and given:
        frame.run.write(model.store, _RUNS_EAGERLY, given)
    # Later, because `model.run_eagerly = True` may follow.
    frame.run.pending.append(partial(_trace_losses, replace(frame), call, model, given))
    return UNKNOWN


def _trace_losses(frame: Frame, call: Call, model: Instance | None, run_eagerly: Value | None) -> None:
    if frame.run.root.is_test and frame.run.root.index.words().isdisjoint(STEPS):
        return  # nobody else will train a test's model
    is_eager = _runs_eagerly(frame, model, run_eagerly)
    trail = frame.trail(call.node, "Keras traces it as a loss or metric")
    # A model with steps of its own decides what its loss is given, and whether it is called at all.
    has_own_step = bool(model and any(classes.bound(model, name) for name in _OWN_STEPS))
    context = EAGER if is_eager else _graph(frame, model, trail, is_certain=is_eager is False)
    trace_hooks(frame, call.value(0, "optimizer"), context)
    for position, keyword in ((1, "loss"), (None, "metrics"), (None, "weighted_metrics")):
        for given in leaves(call.value(position, keyword) or UNKNOWN):
            made = given.created if type(given) is Instance and not given.cls else None
            function = made.value(0, "fn") if made and made.name.endswith("Wrapper") else given
            if calls.is_project_code(function):
                pair = [
                    Tensor(Kind.EAGER if is_eager else Kind.SYMBOLIC, None, _batch_of(Shape.unknown()), trail)
                    for _ in range(2)
                ]
                pair[0].may_be_nest = pair[1].may_be_nest = has_own_step
                _mark_pair(pair, keyword == "loss")
                pair[1].dtype = None if keras_state.may_mix_precision(frame.run.root) else "float32"
                calls.call_back(frame, call.node_of(position, keyword), function, pair, context)


def trace_hooks(frame: Frame, optimizer: Value | None, context: Context) -> None:
    """A training step runs the optimizer's schedule, and the regularizers and constraints of the weights."""
    made = optimizer.created if type(optimizer) is Instance else None
    hooks = [(made, made.argument(0, "learning_rate"), Tensor(Kind.SYMBOLIC, None, SCALAR))] if made else []
    for layer in frame.run.facts.where(Call, _entry_if_hooked, (frame.run.entry,)):
        hooks += [(layer, it, Tensor(Kind.SYMBOLIC)) for it in _weight_hooks(layer)]
    for owner, hook, tensor in hooks:
        if hook and calls.is_project_code(hook.value) and context.is_graph:
            tensor.trail = owner.frame.trail(owner.node, "Keras calls it in each training step", context.trail)
            inner = replace(context, trail=tensor.trail, autograph=context.autograph and context.in_keras)
            calls.call_back(frame, frame.statement, hook.value, [tensor], inner)


def _weight_hooks(call: Call) -> list[Argument]:
    is_maker = call.name.startswith("keras.layers.") or call.method == "add_weight"
    named = [it for it in call.arguments if (it.keyword or "").endswith(keras_state.WEIGHT_HOOKS)] if is_maker else []
    return [it for it in named if calls.is_project_code(it.value)]


def _entry_if_hooked(call: Call) -> tuple[Function | None] | None:
    return (call.entry,) if _weight_hooks(call) else None


def _batch_of(row: Shape) -> Shape:
    """The batch size is static only as long as no batch is short."""
    return row.inserting(0, Dim.unknown())


def run_model(frame: Frame, call: Call, model: Instance) -> Value:
    """`fit`, `evaluate` or `predict`."""
    data = call.value(0, "x") or UNKNOWN
    frame.run.facts.note_static_read()
    if model.cls is None and keras_state.OUTPUTS in model.store:
        return UNKNOWN  # its layers were traced when it was built
    is_eager = _runs_eagerly(frame, model)
    trail = frame.trail(call.node, f"Keras traces the model in {call.method}()")
    context = EAGER if is_eager else _graph(frame, model, trail, is_certain=is_eager is False)
    kind = Kind.EAGER if is_eager else Kind.SYMBOLIC

    def batch(leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return Tensor(kind, trail=trail, may_be_nest=True)
        shape = leaf.known_shape if type(data) is Dataset else _batch_of(leaf.shape.made_static().without(0))
        dtype = "float32" if tensors.is_float(leaf.dtype) else leaf.dtype
        return Tensor(kind, dtype, shape, trail, may_be_nest=leaf.may_be_nest)

    inputs = map_leaves(frame.run, data.element if type(data) is Dataset else data, batch)
    if step := classes.bound(model, STEPS[call.method]):
        has_targets = type(data) is not Dataset and (targets := call.value(1, "y")) is not None
        given = (
            frame.run.items("tuple", [inputs, map_leaves(frame.run, targets or UNKNOWN, batch)])
            if has_targets
            else inputs
        )
        calls.call_back(frame, call.node, step, [given], context)
    else:
        if type(data) is Dataset and type(inputs) is Items and inputs.items:
            inputs = inputs.items[0]
        _run_layer(frame, call, model, [Argument(None, inputs)], context)
    return UNKNOWN
