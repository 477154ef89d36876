"""The conditions that rows of keras_differences.toml name. Each gives the fact that shows it, if it holds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Call, Fact, Facts, Operation, once
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    FALSE,
    UNKNOWN,
    Const,
    Instance,
    Items,
    Kind,
    Symbol,
    Table,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
    keras_tensor_in,
    option,
    tensors_in,
)
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from . import feeds, keras_models
from .compilations import compilations, compilations_by_model

_OF_VALUES = ("Multiply", "Maximum", "Minimum")
_TRAINING = ("fit", "train_on_batch", "fit_generator", "apply_gradients", "gradient", "minimize")


def _made(call: Call) -> Instance:
    """The object that a call creates, or belongs to."""
    found = call.receiver if call.method else call.callee if type(call.callee) is Instance else call.result
    return found if type(found) is Instance else Instance(None, None, "other", call.frame.run.store())


def _uses(facts: Facts, call: Call) -> Iterator[Call]:
    """Where the object is called or updated."""
    made = _made(call)
    return iter(facts.where(Call, _run_object, made))


def _run_object(call: Call) -> Value:
    return call.receiver if call.method == "update_state" else call.callee


def _inner(call: Call) -> Instance | None:
    return option(call.value(0, "layer"), Instance)


def may_train(facts: Facts, call: Call) -> Fact | None:
    """Code that only loads a model and runs it is not concerned."""
    only_serves = any(facts.method_calls("load_weights", "set_weights", "predict")) and not any(
        facts.method_calls(*_TRAINING)
    )
    is_told = only_serves and any(truth(it.value(None, "training") or FALSE) for _, it in queries.layer_calls(facts))
    return None if only_serves and not is_told else call


def may_resize(facts: Facts, call: Call) -> Fact | None:
    """In training, a picture that is larger both ways is cropped as before."""

    def is_cropped(use: Call) -> bool:
        picture, sizes = use.first(), [integer(call.value(*it)) for it in ((0, "height"), (1, "width"))]
        given = [picture.shape.dim(axis).value if type(picture) is Tensor else None for axis in (-3, -2)]
        is_larger = all(size and found and found > size for size, found in zip(sizes, given, strict=True))
        return is_larger and truth(use.value(None, "training") or FALSE) is True

    uses = list(_uses(facts, call))
    return None if uses and all(map(is_cropped, uses)) else call


def is_stateful(facts: Facts, call: Call) -> Fact | None:
    return _made(call).created if keras_models.is_set(_made(call), "stateful") else None


def had_metrics(facts: Facts, call: Call) -> Fact | None:
    same = compilations_by_model(facts)[call.receiver]
    earlier = itertools.takewhile(lambda it: it.call is not call, same)
    cause = next(
        (it.call for it in earlier if not all(map(is_none, it.metrics)) and it.call.node is not call.node), None
    )
    is_other_branch = cause and cause.module is call.module and call.module.index.are_exclusive(cause.node, call.node)
    return cause if keras_models.count_of_outputs(_made(call)) < 2 and not is_other_branch else None


def given_loss_of_each_sample(facts: Facts, call: Call) -> Fact | None:
    loss = call.first()
    made = loss.producer if type(loss) is Tensor and loss.kind is not Kind.KERAS else None
    if made is None or type(loss) is not Tensor or loss.rank == 0:
        return None
    is_partial = made.name in tables.ops().reductions and integer(made.value(1, "axis")) not in (None, 0)
    is_only_loss = not any(not is_none(given) for it in compilations(facts) for given in it.given("loss"))
    return made if is_partial and is_only_loss and compilations(facts) else None


def given_integers(facts: Facts, call: Call) -> Fact | None:
    return next((it for it in _uses(facts, call) if "int" in (getattr(it.first(), "dtype", None) or "")), None)


def given_vector(facts: Facts, call: Call) -> Fact | None:
    return call if feeds.rank_of(call.first()) == 1 else None


def computed_with(facts: Facts, call: Call) -> Fact | None:
    """Other layers take any dtype. TensorFlow's ops and the operators do not."""
    uses: list[tuple[Fact, list[Value]]] = [(it, it.values) for it in facts.calls_under("tf.") if it.name != "tf.cast"]
    uses += [(it, [it.left.value, it.right.value]) for it in facts.of(Operation)]
    uses += [(it, [it.base]) for it in facts.of(AttributeRead) if it.name in ("dtype", "numpy")]
    for fact, values in uses:
        for tensor in tensors_in(*values):
            if not tensor.producer and any(it.callee is _made(call) for it in keras_state.makers_of(tensor)):
                return fact
    return None


def needs_whole_batch(facts: Facts, call: Call) -> Fact | None:
    inner = _inner(call)
    for part in keras_models.parts_of(inner) if inner else ():
        name = queries.library_of(part)
        if name.endswith("BatchNormalization") or (name.startswith("keras.applications.") and "VGG" not in name):
            if may_train(facts, call) and not any(map(keras_models.is_frozen, (inner, part))):
                return part.created
    if inner and inner.created and not is_none(inner.created.value(None, "activity_regularizer")):
        return inner.created
    return inner.created if inner and keras_models.is_set(inner, "mask_zero") else None


def wraps_shapeless_layer(facts: Facts, call: Call) -> Fact | None:
    inner = _inner(call)
    if inner and inner.cls and queries.library_of(inner) in ("keras.layers.Layer", "keras.Layer", "keras.Model"):
        if not queries.method_of(inner.cls, "compute_output_shape"):
            is_traced = any(keras_tensor_in(it.first()) for it in _uses(facts, call))
            return inner.created if is_traced else None
    return next((it for it in _uses(facts, call) if type(it.first()) is Items), None)


def wraps_backward_layer(facts: Facts, call: Call) -> Fact | None:
    inner = _inner(call)
    return inner.created if inner and keras_models.is_set(inner, "go_backwards") else None


def given_several_inputs(facts: Facts, call: Call) -> Fact | None:
    given = call.first()
    return (
        call if type(given) is Items and (given.items is None or len(given.items) > 1) and not _made(call).cls else None
    )


def given_more_than_batch_size(facts: Facts, call: Call) -> Fact | None:
    return call if call.argument(1, "inputs", "dtype") or tensors_in(*call.positional) else None


def given_variable_options(facts: Facts, call: Call) -> Fact | None:
    is_given = call.argument(None, "synchronization") or type(call.value(None, "aggregation")) is Symbol
    return call if is_given and not call.argument(None, "experimental_autocast") else None


def given_itself(facts: Facts, call: Call) -> Fact | None:
    return call if call.method and call.positional == [call.receiver] else None


def builds_own_config(facts: Facts, call: Call) -> Fact | None:
    displays = call.module.index.of(nodes.DictDisplay)
    keys = [{key.value for key in it.keys if type(key) is nodes.Literal} for it in displays]
    return call if {"class_name", "config"} in keys else None


def given_ragged(facts: Facts, call: Call) -> Fact | None:
    return call if getattr(call.first(), "layout", "") == "ragged" else None


def given_mask(facts: Facts, call: Call) -> Fact | None:
    return _first_masks(facts).get(_made(call))


@once
def _first_masks(facts: Facts) -> dict[Instance, Call]:
    return {layer: origin for layer, origin in reversed(list(keras_models.masked_layers(facts))) if origin}


def merges_masks(facts: Facts, call: Call) -> Fact | None:
    """Inputs with one and the same mask are added and joined as before."""
    changes_values = (call.name.rpartition(".")[2] or keras_models.kind_of(call.receiver)).capitalize() in _OF_VALUES
    for use in _uses(facts, call) if _made(call).role == "layer" else [call]:
        inputs = use.first()
        tensors = [it for it in inputs.items or () if type(it) is Tensor] if type(inputs) is Items else []
        masks = {(mask := keras_state.mask_of(it), mask and queries.origin_of(it)) for it in tensors}
        if (origin := keras_state.mask_of(inputs)) and tensors and (changes_values or len(masks) > 1):
            return origin
    return None


def mask_beside_tensors(facts: Facts, call: Call) -> Fact | None:
    layer = _made(call)
    method = queries.method_of(layer.cls, "call")
    if method:
        takes_mask = any(it.name == "mask" for it in method.node.parameters[1 + len(call.positional) :])
    else:
        takes_mask = keras_models.kind_of(layer).endswith((*keras_state.RECURRENT, "Bidirectional"))
    others = [it.value for it in call.arguments[1:] if it.keyword != "training"]
    has_state = not is_none(call.value(None, "initial_state"))
    return keras_state.mask_of(call.first()) if takes_mask and (has_state or tensors_in(*others)) else None


def holds_adapted_statistics(facts: Facts, call: Call) -> Fact | None:
    model = _made(call)
    if model.created and model.created.name.endswith("clone_model"):
        model = option(model.created.first(), Instance) or model
    made = [it.created for it in keras_models.parts_of(model) if keras_models.kind_of(it) == "Normalization"]
    return next((it for it in made if it and not it.argument(1, "mean")), None)


def given_unscaled_gradients(facts: Facts, call: Call) -> Fact | None:
    steps = facts.calls_on(_made(call), "apply_gradients")
    return next((it for it in steps if it.module.index.words().isdisjoint({"get_scaled_loss", "scale_loss"})), None)


def given_weights(facts: Facts, call: Call) -> Fact | None:
    weighted = (it.call for it in compilations(facts) if _made(call) in it.given("weighted_metrics"))
    updates = (it for it in _uses(facts, call) if not is_none(it.value(2, "sample_weight")))
    return next(weighted, None) or next(updates, None)


def averages_varying_lengths(facts: Facts, call: Call) -> Fact | None:
    is_pair, lengths = keras_models.kind_of(_made(call)) != "Mean", set()
    for use in _uses(facts, call):
        values = use.value(1, "y_pred") if is_pair else use.first()
        if type(values) is Tensor and (values.rank or 0) > 1 + is_pair and len(use.arguments) == 1 + is_pair:
            length = values.shape.dim(1)
            lengths.add(length.value)
            if length.static is False or len(lengths - {None}) > 1:
                return use
    return None


def given_masked_predictions(facts: Facts, call: Call) -> Fact | None:
    predictions = call.value(1, "y_pred")
    if type(predictions) is not Tensor or predictions.producer or _made(call).cls:
        return None
    models = (it for it in keras_state.makers_of(predictions) if type(it.callee) is Instance)
    return keras_state.mask_of(predictions) or next((it for it in models if keras_models.is_masked(_made(it))), None)


def given_flat_and_column(facts: Facts, call: Call) -> Fact | None:
    given = [feeds.as_predicted(facts, it) for it in (call.value(0, "y_true"), call.value(1, "y_pred"))]
    pair = [it for it in given if type(it) is Tensor]
    widths = sorted((feeds.rank_of(it) or 0, feeds.width_of(it) == 1) for it in pair)
    if len(pair) < 2 or widths[0][0] != 1 or widths[1] != (2, True):
        return None
    if call.name:
        return None if keras_state.PREDICTIONS in pair[1].marks else call
    kind = keras_models.kind_of(call.callee)
    is_unmatched = _made(call).role == "metric" or any(it.kind is Kind.NUMPY for it in pair)
    return call if is_unmatched and not _made(call).cls and "Sparse" not in kind else None


def given_activations(facts: Facts, call: Call) -> Fact | None:
    last = [
        next(keras_models.backwards(it.model), None) for it in compilations(facts) if _made(call) in it.given("loss")
    ]
    for use in _uses(facts, call):
        last += [_made(it) for it in keras_state.makers_of(use.value(1, "y_pred") or UNKNOWN)]
    for layer in filter(None, last):
        made = (next(keras_models.backwards(layer), None) or layer).created
        if made and (
            made.name.endswith("Softmax") or any(constant(it) in ("sigmoid", "softmax") for it in made.values)
        ):
            return made
    return None


def names_no_layer(facts: Facts, call: Call) -> Fact | None:
    """A name that the project gives itself stays, or is TFM153's."""
    name, index = constant(call.first()), call.module.index
    is_own = any(it is not call for it in facts.where(Call, _given_name, repr(name)))
    is_known = _made(call).created and not _made(call).created.name.endswith("load_model")  # type: ignore[union-attr]
    return call if is_known and not is_own and type(name) is str and index.texts()[name] == 1 else None


def _given_name(call: Call) -> str:
    return repr(constant(call.value(None, "name")))


def stops_within_data(facts: Facts, call: Call) -> Fact | None:
    steps = call.argument(None, "steps_per_epoch")
    if steps is None or is_none(steps.value) or integer(call.value(3, "epochs") or Const(1)) == 1:
        return None
    makes_flows = any(word.startswith("flow_from") for word in call.module.index.words())
    is_sequence = feeds.is_sequence(call.first()) or (type(call.first()) is Unknown and makes_flows)
    if not is_sequence and not (feeds.has_arrays(call) and call.argument(2, "batch_size")):
        return None
    count, given = feeds.count_of_batches(call), integer(steps.value)
    if count and given:
        return call if math.ceil(count) % given else None
    index, written = call.module.index, steps.node.value if steps.node else call.node
    sources: list[nodes.Node] = [
        it.value
        for it in index.of(nodes.Assign)
        if nodes.dotted(written) in filter(None, map(nodes.dotted, it.targets))
    ]
    is_whole = all(index.calls("ceil", within=it) or _is_length(index, it) for it in sources or [written])
    return None if is_whole or _drops_short_batch(call.first(), given) else call


def _is_length(index: Index, node: nodes.Node) -> bool:
    return type(node) is nodes.Call and index.name_of(node.function) in ("len", "__len__")


def _drops_short_batch(data: Value, steps: int | None) -> bool:
    """Whether a Sequence's own length is rounded down, as such a count of steps is."""
    length = queries.method_of(data.cls, "__len__") if type(data) is Instance else None
    results = [it.value for it in length.module.index.of(nodes.Return, length.node) if it.value] if length else []
    if not length or any(type(it) is nodes.Literal for it in results):
        return any(nodes.is_literal(it, steps) for it in results)
    index = length.module.index
    operators = {it for chain in index.of(nodes.Chain, length.node) for it in chain.operators}
    return steps is None and operators in ({"/"}, {"//"}) and not index.calls("ceil", within=length.node)


def has_many_batches(facts: Facts, call: Call) -> Fact | None:
    """With a handful of batches, their order hardly matters."""
    return call if feeds.has_arrays(call) and (feeds.count_of_batches(call) or math.inf) > 10 else None


def given_batches_of_any_length(facts: Facts, call: Call) -> Fact | None:
    data = call.first()
    if not feeds.is_sequence(data) and not (type(data) is Items and data.kind == "iterator"):
        return None
    inputs = [it.shape for it in tensors_in(_made(call).store.get(keras_state.INPUTS, UNKNOWN))]
    is_open = any(dim.static is False for it in inputs if it.rank in (2, 3) for dim in it.dims[1:])
    return call if is_open else None


def given_list_for_dict(facts: Facts, call: Call) -> Fact | None:
    inputs, given = _made(call).store.get(keras_state.INPUTS), call.value(0, "x")
    is_listed = type(given) is Items and given.kind != "iterator" and len(given.items or ()) > 1
    return _made(call).created if type(inputs) is Table and is_listed else None


def weighs_whole_sequences(facts: Facts, call: Call) -> Fact | None:
    is_flat = feeds.rank_of(call.value(None, "sample_weight")) == 1
    return call if is_flat and keras_models.is_masked(_made(call)) else None


def needs_column_of_targets(facts: Facts, call: Call) -> Fact | None:
    for compiled in compilations(facts) if feeds.rank_of(call.value(1, "y")) == 1 else ():
        if call in compiled.runs:
            losses, metrics = ({_name_of(it) for it in given} for given in (compiled.given("loss"), compiled.metrics))
            errors = {"mse", "mae", "mean_squared_error", "mean_absolute_error"} & (losses | metrics)
            width = keras_models.width_of(compiled.model)
            if width and (errors if width > 1 else "binary_crossentropy" in metrics):
                return compiled.call
    return None


def _name_of(given: Value) -> str:
    return given.name.rpartition(".")[2] if type(given) is Symbol else str(constant(given))
