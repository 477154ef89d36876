"""The support code that the analysis knows by name. It reads the rest as it reads any code."""

from __future__ import annotations

from tfmigrate.analysis.domain import strings, tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.naming import CONTRACT, SUPPORT, symbol
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Instance, Unknown, Value, Wrapped, option, tensors_in
from tfmigrate.analysis.interpreter import calls
from tfmigrate.analysis.models.handlers import HANDLERS, handles
from tfmigrate.analysis.models.keras import keras_objects


def piece(name: str, on_keras2: bool) -> Value | None:
    found = symbol(SUPPORT + name, on_keras2)
    return found if found.name in HANDLERS or found.name.startswith("keras.") else None


def _named(pieces: str) -> list[str]:
    return [SUPPORT + name for name in pieces.split()]


@handles(*_named("as_layer sliceable"))
def _wrapper(frame: Frame, call: Call) -> Value:
    return Wrapped(call.first())


@handles(
    *_named("add_loss add_metric add_update keep_trainable_state name_logs_after_layers load_weights"),
    *_named("per_output class_weighted registered keras2_mode tf_variables variable_name metrics_names get_file"),
    *_named("as_tuples text_as_tensor set_keras2_weights compiled_metrics get_unscaled_gradients latest_checkpoint"),
    *_named("logging_own_loss after_epochs_only taking_dtype learning_phase reset_states_to log_outputs_as_keras2"),
    *_named("set_weights exclude_from_weight_decay keras2_metric keras2_normalize saved_classes build_input_shape"),
    *_named(f"{CONTRACT} keras2_member without_none deserialize_layer deserialize_object"),
)
def _unread(frame: Frame, call: Call) -> Value:
    """Rules see the call, and so that their repair is in place."""
    return Unknown()


@handles(
    *_named("keeping_mask masked_weights count_frozen_penalties with_mask fed_as_in_keras2 containing_mode"),
    *_named("averaging_from_start per_element broadcasting once_built taking_unscaled_gradients with_weights"),
)
def _same(frame: Frame, call: Call) -> Value:
    return call.first()


@handles(*_named("add_weight_as_keras2"))
def _weight(frame: Frame, call: Call) -> Value:
    owner = option(call.first(), Instance)
    return keras_objects.keras_variable(owner, call) if owner else UNKNOWN


@handles(*_named("tracked_by"))
def _tracked(frame: Frame, call: Call) -> Value:
    return call.value(1, "module") or UNKNOWN


@handles(*_named("keras2_trainable_weights"))
def _weights(frame: Frame, call: Call) -> Value:
    model = option(call.first(), Instance)
    return keras_objects.attribute(frame, call.node, model, "trainable_weights") if model else UNKNOWN


@handles(*_named("summing_repeated_ids"))
def _optimizer(frame: Frame, call: Call) -> Value:
    return keras_objects.optimizer_from(frame, call, call.first())


@handles(*_named("keras2_layers"))
def _layers(frame: Frame, call: Call) -> Value:
    return frame.run.items("list", None, keras_objects.some_layer(frame, None))


@handles(*_named("compiled_loss compute_loss get_scaled_loss keras2_targets keras2_binary_accuracy logged_as_mean"))
def _tensor(frame: Frame, call: Call) -> Value:
    result = tensors.derived(frame, None)
    result.is_readable = None
    return result


@handles(*_named("gradients"))
def _gradients(frame: Frame, call: Call) -> Value:
    return frame.run.items("list", None, tensors.derived(frame, tensors.dominant(tensors_in(call.first()))))


@handles(*_named("minimize compute_gradients"))
def _minimize(frame: Frame, call: Call) -> Value:
    if calls.is_project_code(loss := call.value(1, "loss")):
        calls.call_back(frame, call.node, loss, [])
    return UNKNOWN


@handles(*_named("weights_file model_file saved_file"))
def _path(frame: Frame, call: Call) -> Value:
    ending = ".weights.h5" if call.name.endswith("weights_file") else ".keras"
    return strings.joined(frame, call.node, [call.first(), Const(ending)])
