"""What the optimizers of Keras 2.11 to 2.15 did and offered."""

import inspect
import re
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .variables import tf_variables, variable_name


def summing_repeated_ids(optimizer: Any) -> Any:
    """Make an optimizer, or that of a model, add up an embedding's gradients for each id before it uses them."""
    if isinstance(optimizer, tf.keras.Model):
        summing_repeated_ids(getattr(optimizer, "optimizer", None))
        return optimizer
    optimizer = optimizer and tf.keras.optimizers.get(optimizer)
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    if _KERAS_3 and inner:
        inner.update_step = lambda gradient, *rest: type(inner).update_step(inner, _summed(gradient), *rest)
    return optimizer


def _summed(gradient: Any) -> Any:
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    ids, places = tf.unique(gradient.indices)
    return tf.IndexedSlices(
        tf.math.unsorted_segment_sum(gradient.values, places, tf.size(ids)), ids, gradient.dense_shape
    )


def averaging_from_start(optimizer: Any) -> Any:
    """Start the moving averages of use_ema from the first weights, not from those after one step."""

    def build(variables: Any) -> None:
        type(optimizer).build(optimizer, variables)
        for index, average in enumerate(optimizer._model_variables_moving_average):
            with tf.init_scope():
                average.assign(variables[index])

    def update(*_: Any) -> None:
        rate = 1 - optimizer.ema_momentum
        for index, average in enumerate(optimizer._model_variables_moving_average):
            average.assign_add(rate * (optimizer._trainable_variables[index] - average))

    if _KERAS_3 and getattr(optimizer, "use_ema", False):
        vars(optimizer).update(build=build, _update_model_variables_moving_average=update)
    return optimizer


def exclude_from_weight_decay(optimizer: Any, var_list: Any = None, var_names: Any = None) -> None:
    """Match the patterns with the whole names of the weights, which hold those of their layers."""
    optimizer.exclude_from_weight_decay(var_list, var_names)

    def decays(variable: Any) -> bool:
        weight = optimizer._trainable_variables[optimizer._get_variable_index(variable)]
        is_named = any(re.search(it, variable_name(weight)) for it in var_names or ())
        return not is_named and type(optimizer)._use_weight_decay(optimizer, variable)

    if _KERAS_3:
        optimizer._use_weight_decay = decays


def minimize(optimizer: Any, loss: Any, var_list: Any, tape: Any = None) -> Any:
    """Take one step on a loss: a function without arguments, or a tensor that the tape has recorded."""
    if not _KERAS_3:
        return optimizer.minimize(loss, var_list, tape=tape)
    return optimizer.apply_gradients(compute_gradients(optimizer, loss, var_list, tape))


def compute_gradients(optimizer: Any, loss: Any, var_list: Any, tape: Any = None) -> Any:
    if not _KERAS_3:
        return optimizer.compute_gradients(loss, var_list, tape)
    if callable(loss):
        with tape or tf.GradientTape() as tape:
            tape.watch([] if callable(var_list) else tf_variables(var_list))
            loss = loss()
    variables = tf.nest.flatten(var_list() if callable(var_list) else var_list)
    scaled = tape.gradient(loss, variables, get_scaled_loss(optimizer, tf.ones_like(loss)))
    gradients = get_unscaled_gradients(optimizer, scaled) if hasattr(optimizer, "inner_optimizer") else scaled
    return [(gradients[index], variable) for index, variable in enumerate(variables)]


def get_scaled_loss(optimizer: Any, loss: Any) -> Any:
    if not _KERAS_3:
        return optimizer.get_scaled_loss(loss)
    return loss * tf.cast(optimizer.scale_loss(1.0), loss.dtype)


def get_unscaled_gradients(optimizer: Any, grads: Any) -> Any:
    """From now on the optimizer takes unscaled gradients, as it did in Keras 2."""
    if not _KERAS_3:
        return optimizer.get_unscaled_gradients(grads)
    return _scaled(taking_unscaled_gradients(optimizer), grads, -1)


def taking_unscaled_gradients(optimizer: Any) -> Any:
    if _KERAS_3:
        optimizer.apply = lambda grads, *rest: type(optimizer).apply(optimizer, _scaled(optimizer, grads, 1), *rest)
    return optimizer


def _scaled(optimizer: Any, gradients: Any, power: int) -> Any:
    factor = tf.convert_to_tensor(optimizer.scale_loss(1.0)) ** power
    return [it if it is None else tf.scalar_mul(tf.cast(factor, it.dtype), it) for it in gradients]


class _OptimizerAdapter(tf.keras.optimizers.Optimizer):
    def __init__(self, name: Any, *args: Any, jit_compile: Any = None, **options: Any) -> None:
        super().__init__(0.001, *args, name=name, **options)

    def __init_subclass__(cls) -> None:
        step: Any = vars(cls).get("update_step")
        if step and len(inspect.signature(step).parameters) == 3:
            cls.update_step = lambda self, gradient, variable, _=None: step(self, _summed(gradient), variable)

    @property
    def _index_dict(self) -> Any:
        return self._trainable_variables_indices

    @property
    def lr(self) -> Any:
        return self.learning_rate

    def _build_learning_rate(self, learning_rate: Any) -> Any:
        self.learning_rate = learning_rate
        return self._learning_rate

    def _serialize_hyperparameter(self, value: Any) -> Any:
        return _plain_value(value)

    def add_variable_from_reference(
        self, model_variable: Any, variable_name: Any = None, *_: Any, **options: Any
    ) -> Any:
        start = options.get("initial_value")
        shape = options.get("shape", model_variable.shape if start is None else tf.convert_to_tensor(start).shape)
        return _new_slot(self, model_variable, variable_name or options.get("name"), start, shape).value


def _new_slot(optimizer: Any, variable: Any, name: Any, start: Any, shape: Any) -> Any:
    def initializer(shape: Any, dtype: Any = None) -> Any:
        if isinstance(start, str) or callable(start):
            return tf.keras.initializers.get(start)(shape, dtype=dtype)
        return tf.broadcast_to(tf.cast(0 if start is None else start, dtype), shape)

    name = f"{name or 'slot'}_{len(optimizer._variables)}".replace("/", "_")  # an .h5 file takes no name twice
    with tf.init_scope():
        return optimizer.add_variable(tuple(shape), initializer, variable.dtype, name=name)


def _plain_value(value: Any) -> Any:
    if isinstance(value, tf.keras.optimizers.schedules.LearningRateSchedule):
        return tf.keras.optimizers.schedules.serialize(value)
    value = value() if callable(value) else value
    return value.numpy().item() if hasattr(value, "numpy") else value


_OptimizerBase: Any = _OptimizerAdapter if _KERAS_3 else tf.keras.optimizers.Optimizer


class Keras2Optimizer(_OptimizerBase):
    """The base of an optimizer that calls _build_learning_rate, and whose update_step takes no rate."""
