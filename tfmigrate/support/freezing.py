"""What trained in Keras 2, and in which mode."""

import functools
from typing import Any

from .op_layers import _KERAS_3


def keep_trainable_state(model: Any) -> None:
    """Train what is trainable now and not inside a frozen layer, until the model is compiled again."""
    if not _KERAS_3:
        return
    compiled, compilation = _trainable_state(model), model._loss_tracker

    def train(name: str, *args: Any, **options: Any) -> Any:
        current = _trainable_state(model)

        def compute_loss(*given: Any, **named: Any) -> Any:
            # Only now is the model sure to have its weights.
            hidden = _inside_frozen(model)
            current[:0] = [(it, it.trainable) for it in hidden if all(it is not known for known, _ in current)]
            _set_trainable_state((it, False) for it in hidden)
            return type(model).compute_loss(model, *given, **named)

        _set_trainable_state(compiled if model._loss_tracker is compilation else current)
        vars(model)["compute_loss"] = compute_loss
        try:
            return getattr(type(model), name)(model, *args, **options)
        finally:
            vars(model).pop("compute_loss", None)
            _set_trainable_state(current)

    model.fit, model.train_on_batch = functools.partial(train, "fit"), functools.partial(train, "train_on_batch")


def _trainable_state(model: Any) -> Any:
    return [(it, it.trainable) for it in (*model._flatten_layers(), *model.weights)]


def _set_trainable_state(state: Any) -> None:
    for owner, is_trainable in state:
        owner._trainable = is_trainable


def _inside_frozen(model: Any) -> Any:
    return [it for layer in model._flatten_layers() if not layer.trainable for it in layer.weights if it.trainable]


def keras2_trainable_weights(model: Any) -> Any:
    """The trainable weights, without any that are inside a frozen layer."""
    hidden = set(map(id, _inside_frozen(model))) if _KERAS_3 else ()
    return [it for it in model.trainable_weights if id(it) not in hidden]


def containing_mode(layer: Any) -> Any:
    """Keep the `training` that a layer, or one in a model, is called with from the layers that run after it."""
    for part in layer._flatten_layers() if _KERAS_3 else ():
        _contain_mode(part)
    return layer


def _contain_mode(layer: Any) -> None:
    entered = []

    def enter() -> Any:
        context = type(layer)._get_call_context(layer)
        entered.append((context, getattr(context, "training", None)))
        return context

    def leave() -> None:
        context, outer_mode = entered.pop()
        context.training = outer_mode
        type(layer)._maybe_reset_call_context(layer)

    vars(layer).update(_get_call_context=enter, _maybe_reset_call_context=leave)
