"""What a model is made of."""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state, strings
from tfmigrate.analysis.domain.facts import Call, Facts, Operation
from tfmigrate.analysis.domain.naming import WITH_WEIGHTS
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Function,
    Instance,
    Items,
    Partial,
    Symbol,
    Table,
    Tensor,
    Value,
    integer,
    keras_tensor_in,
    leaves,
    tensors_in,
)
from tfmigrate.lint import queries

_BACK_REFERENCES = (keras_state.SEQUENCE, keras_state.OWNER)
_MODAL = ("Dropout", "GaussianNoise", "BatchNormalization", ".Random", "SpectralNormalization")
_WITHOUT_STEPS = ("Flatten", "GlobalAveragePooling", "GlobalMaxPool", "GlobalAvgPool")
_WITH_STEPS = ("Conv", "Pool", "UpSampling", "TimeDistributed", "Embedding", "RepeatVector", "Attention")


def layers_in(*values: Value) -> list[Instance]:
    return [it for value in values for it in leaves(value) if type(it) is Instance and it.role in queries.LAYERS]


def calls_behind(value: Value) -> Iterator[Call]:
    """The layer calls that a tensor was computed through, the last ones first."""
    pending = keras_state.makers_of(value)
    seen = set(pending)
    for call in pending:
        yield call
        earlier = [it for it in keras_state.makers_of(*call.values) if it not in seen]
        seen.update(earlier)
        pending += earlier


def parts_of(model: Instance) -> list[Instance]:
    """The model and its layers, at any depth."""
    found, seen = [model], {model}
    for part in found:
        held = [value for key, value in part.store.items() if key not in _BACK_REFERENCES]
        held += part.created.values if part.created and not part.cls else ()
        held += [call.callee for call in calls_behind(part.store.get(keras_state.OUTPUTS, UNKNOWN))]
        for layer in layers_in(*held):
            if layer not in seen:
                seen.add(layer)
                found.append(layer)
    return found


def meant_by(layer: Instance) -> Instance:
    """For a layer that is only known as one of a model's, that model."""
    owner = None if layer.created else next(filter(None, map(layer.store.get, _BACK_REFERENCES)), None)
    return meant_by(owner) if type(owner) is Instance else layer


def kind_of(layer: Value) -> str:
    """The last name of the library class that the layer is, or inherits from."""
    return queries.library_of(layer).rpartition(".")[2]


def is_set(layer: Instance, keyword: str) -> bool:
    return layer.created is not None and truth(layer.created.value(None, keyword) or FALSE) is True


def is_made_frozen(layer: Instance) -> bool:
    return layer.created is not None and truth(layer.created.value(None, "trainable") or TRUE) is False


def is_frozen(layer: Instance | None) -> bool:
    return layer is not None and (is_made_frozen(layer) or truth(layer.store.get("trainable", TRUE)) is False)


def has_weights(layer: Instance) -> bool:
    """Whether it may have weights of its own."""
    name = queries.library_of(layer)
    return bool(layer.cls) or layer.role == "model" or name.startswith(WITH_WEIGHTS) or "RNN" in name


def width_of(model: Instance) -> int | None:
    """The units of the last Dense layer, for a model whose one output has two axes."""
    last = next((it for it in backwards(model) if has_weights(it)), None)
    if last is None or kind_of(last) != "Dense" or not last.created or count_of_outputs(model) != 1:
        return None
    return None if gives_steps(model) else integer(last.created.value(0, "units"))


def is_metric(value: Value) -> bool:
    if type(value) is Symbol:
        return value.name.startswith("keras.")
    if type(value) is Instance:
        return value.role in ("metric", "loss")
    return strings.is_text(value) or type(value) in (Function, Partial)


def masked_layers(facts: Facts) -> Iterator[tuple[Instance, Call | None]]:
    """Each layer that is called or put in a Sequential model, and the layer that masks its input."""
    for layer, call in queries.layer_calls(facts):
        yield layer, keras_state.mask_of(call.first())
    for _, call in queries.functions(facts, "keras.Sequential"):
        model, origin = call.receiver if call.method else call.result, None
        layers = model.store.get(keras_state.LAYERS) if type(model) is Instance else None
        for member in (layers.items or ()) if type(layers) is Items else ():
            if type(member) is Instance:
                yield member, origin
                origin = keras_state.mask_after(member, origin)


def depends_on_training(layer: Instance) -> bool:
    name, call = queries.library_of(layer), queries.method_of(layer.cls, "call")
    if call:
        return bool(call.module.index.uses("training", call.node))
    rates = [
        value for keyword, value in (layer.created.keywords if layer.created else {}).items() if "dropout" in keyword
    ]
    return (
        name.startswith("keras.applications.")
        or any(word in name for word in _MODAL)
        or any(truth(it) is not False for it in rates)
    )


def operations_in(facts: Facts, model: Instance) -> list[Operation]:
    """The operators that are applied to tensors which come from the model's inputs."""
    inputs, found = model.store.get(keras_state.INPUTS), []
    origins = {queries.origin_of(tensor) for tensor in tensors_in(inputs)} if inputs else set()
    for operation in facts.of(Operation):
        tensor = keras_tensor_in(operation.left.value, operation.right.value)
        is_own = tensor and not tensor.is_likely and queries.origin_of(tensor) in origins
        if is_own and operation.operator not in ("in", "=="):
            found.append(operation)
    return found


def result_of(model: Instance) -> Value:
    return model.store.get(keras_state.OUTPUTS) or model.store.get(keras_state.RESULT) or UNKNOWN


def count_of_outputs(model: Instance) -> int:
    """0 if it is not known."""
    result = result_of(model)
    if type(result) is Items or type(result) is Table:
        return len((result.items or ()) if type(result) is Items else () if ... in result.store else result.store)
    return int(keras_state.LAYERS in model.store or (type(result) is Tensor and not result.may_be_nest))


def backwards(model: Instance, output: Value | None = None, opened: set[Instance] | None = None) -> Iterator[Instance]:
    """The layers that lead to a model's outputs, or to one of them, the last ones first and inner models opened."""
    listed, opened = model.store.get(keras_state.LAYERS), opened or set()
    opened.add(model)
    behind = [call.callee for call in calls_behind(output or result_of(model))]
    for layer in layers_in(*(reversed(listed.items or ()) if type(listed) is Items else behind)):
        is_whole = layer not in opened and (layer.cls or layer.role == "model")
        yield from backwards(layer, None, opened) if is_whole else [layer]


def gives_steps(model: Instance) -> bool:
    """Whether the output is known to have an axis between the batch and the last one, as for time or space."""
    if any(it.producer for call in calls_behind(result_of(model)) for it in tensors_in(call.first())):
        return False  # a plain op may have taken it away
    for layer in backwards(model):
        kind = kind_of(layer)
        if kind == "Bidirectional" and layer.created and type(inner := layer.created.first()) is Instance:
            layer, kind = inner, kind_of(inner)
        if kind.endswith(keras_state.RECURRENT):
            return is_set(layer, "return_sequences")
        if kind.startswith(_WITHOUT_STEPS) or any(word in kind for word in _WITH_STEPS):
            return not kind.startswith(_WITHOUT_STEPS)
    given = model.store.get(keras_state.INPUTS)
    return type(given) is Tensor and (given.rank or 0) > 2


def is_masked(model: Instance) -> bool:
    """Whether an output carried a mask in Keras 2."""
    listed, source = model.store.get(keras_state.LAYERS), None
    for layer in layers_in(*(listed.items or ())) if type(listed) is Items else ():
        source = keras_state.mask_after(layer, source)
    return bool(source or keras_state.mask_of(result_of(model)))
