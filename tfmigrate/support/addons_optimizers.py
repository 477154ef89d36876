"""The optimizers and schedules of TensorFlow Addons, from their papers. They extend the legacy ones, as there."""

import re
from typing import Any

import tensorflow as tf

from .legacy_optimizers import _BETAS, _adam_update, _averaged, _LegacyFormula, legacy_optimizers
from .op_layers import _KERAS_3
from .optimizers import _plain_value
from .variables import tf_variables, variable_name


def _is_excluded(optimizer: Any, var: Any, patterns: Any) -> bool:
    weight = optimizer._trainable_variables[optimizer._get_variable_index(var)] if _KERAS_3 else var
    return any(re.search(it, variable_name(weight)) for it in patterns or ())


def _decay_now(optimizer: Any, dtype: Any) -> Any:
    decay = optimizer._get_hyper("weight_decay", dtype)
    return tf.cast(decay(optimizer.iterations), dtype) if callable(decay) else decay


def _with_schedules(config: Any) -> Any:
    revive = tf.keras.optimizers.schedules.deserialize
    return {name: revive(it) if isinstance(it, dict) else it for name, it in config.items()}


class DecoupledWeightDecayExtension:
    """Takes the share weight_decay off each weight before a step. Keras's AdamW multiplies it by the rate."""

    def __init__(
        self: Any, weight_decay: Any, *args: Any, exclude_from_weight_decay: Any = None, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._set_hyper("weight_decay", weight_decay)
        self.__dict__.update(_undecayed=exclude_from_weight_decay, _decayed=None)

    def apply_gradients(self, grads_and_vars: Any, name: Any = None, decay_var_list: Any = None, **options: Any) -> Any:
        self.__dict__["_decayed"] = decay_var_list and {it.ref() for it in tf_variables(decay_var_list)}
        return super().apply_gradients(grads_and_vars, name, **options)  # type: ignore[misc]

    def _decays(self: Any, var: Any) -> bool:
        return var.ref() in self._decayed if self._decayed else not _is_excluded(self, var, self._undecayed)

    def _resource_apply_dense(self: Any, grad: Any, var: Any, apply_state: Any = None) -> Any:
        if self._decays(var):
            var.assign_sub(_decay_now(self, var.dtype) * var)
        return super()._resource_apply_dense(grad, var, apply_state)  # type: ignore[misc]

    def _resource_apply_sparse(self: Any, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        if self._decays(var):
            self._resource_scatter_add(var, indices, -_decay_now(self, var.dtype) * tf.gather(var, indices))
        return super()._resource_apply_sparse(grad, var, indices, apply_state)  # type: ignore[misc]

    def get_config(self: Any) -> Any:
        own = {"weight_decay": _plain_value(self._hyper["weight_decay"]), "exclude_from_weight_decay": self._undecayed}
        return {**super().get_config(), **own}  # type: ignore[misc]

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        return cls(**_with_schedules(config))


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> Any:
    if not issubclass(base_optimizer, legacy_optimizers.Optimizer):
        base_optimizer = getattr(legacy_optimizers, base_optimizer.__name__)
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


@tf.keras.utils.register_keras_serializable("Addons")
class AdamW(DecoupledWeightDecayExtension, legacy_optimizers.Adam):
    pass


@tf.keras.utils.register_keras_serializable("Addons")
class SGDW(DecoupledWeightDecayExtension, legacy_optimizers.SGD):
    pass


class _AddonsFormula(_LegacyFormula):
    _fading: Any = {}
    """Slots that also fade in the rows which a sparse gradient lacks, each with the setting that says how fast."""

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        for name, setting in self._fading.items():
            slot = self.get_slot(var, name)
            rows = tf.gather(slot, indices)
            slot.assign(getattr(self, setting) * slot)
            self._resource_scatter_update(slot, indices, rows)
        return super()._resource_apply_sparse(grad, var, indices, apply_state)

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        return cls(**_with_schedules(config))


@tf.keras.utils.register_keras_serializable("Addons")
class LazyAdam(_AddonsFormula):
    """Adam that leaves alone the rows which a sparse gradient lacks."""

    _defaults = {**_BETAS, "amsgrad": False}
    _slot_starts = {"m": 0.0, "v": 0.0, "vhat": 0.0}
    _update = _adam_update


@tf.keras.utils.register_keras_serializable("Addons")
class LAMB(_AddonsFormula):
    """You et al. 2019. The decay is inside the trust ratio; in Keras's Lamb it is outside."""

    _defaults = {**_BETAS, "epsilon": 1e-6, "weight_decay": 0.0}
    _defaults.update(exclude_from_weight_decay=None, exclude_from_layer_adaptation=None)
    _slot_starts = {"m": 0.0, "v": 0.0}
    _skips_other_rows = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{name.replace("decay_rate", "decay"): it for name, it in options.items()})

    def _update(self, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any) -> Any:
        m, v = _averaged(m, grad, self.beta_1), _averaged(v, grad**2, self.beta_2)
        move = m / (1 - self.beta_1**step) / (tf.sqrt(v / (1 - self.beta_2**step)) + self.epsilon)
        if not _is_excluded(self, var, self.exclude_from_weight_decay):
            move += _decay_now(self, var.dtype) * var
        if not _is_excluded(self, var, self.exclude_from_layer_adaptation or self.exclude_from_weight_decay):
            size, length = tf.norm(var), tf.norm(move)
            rate *= tf.where((size > 0) & (length > 0), size / length, 1)
        return var - rate * move, m, v


_WARM_UP = {"sma_threshold": 5.0, "total_steps": 0, "warmup_proportion": 0.1, "min_lr": 0.0}


@tf.keras.utils.register_keras_serializable("Addons")
class RectifiedAdam(_AddonsFormula):
    """Liu et al. 2019. With total_steps, the rate rises from zero and then falls to min_lr."""

    _defaults = {**_BETAS, "weight_decay": 0.0, "amsgrad": False, **_WARM_UP}
    _slot_starts = {"m": 0.0, "v": 0.0, "vhat": 0.0}
    _fading = {"m": "beta_1", "v": "beta_2"}

    def _spread(self, v: Any, grad: Any, m: Any) -> Any:
        return _averaged(v, grad**2, self.beta_2)

    def _update(self, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any, peak: Any) -> Any:
        if self.total_steps > 0:
            rise = self.total_steps * self.warmup_proportion
            fallen = tf.minimum((step - rise) / max(self.total_steps - rise, 1), 1)
            rate = tf.where(step <= rise, rate * step / rise, rate + (self.min_lr - rate) * fallen)
        m = _averaged(m, grad, self.beta_1)
        v = self._spread(v, grad, m)
        peak, power = tf.maximum(peak, v) if self.amsgrad else v, self.beta_2**step
        plain = m / (1 - self.beta_1**step)
        move = plain / (tf.sqrt(peak / (1 - power)) + self.epsilon)
        if getattr(self, "rectify", True):
            limit = 2 / (1 - self.beta_2) - 1
            length = limit - 2 * step * power / (1 - power)
            factor = tf.sqrt((length - 4) / (limit - 4) * (length - 2) / (limit - 2) * limit / length)
            move = tf.where(length >= self.sma_threshold, factor * move, plain)
        return var - rate * (move + _decay_now(self, var.dtype) * var), m, v, peak


@tf.keras.utils.register_keras_serializable("Addons")
class AdaBelief(RectifiedAdam):
    """Zhuang et al. 2020."""

    _defaults = {**_BETAS, "epsilon": 1e-14, "weight_decay": 0.0, "amsgrad": False, "rectify": True, **_WARM_UP}

    def _spread(self, v: Any, grad: Any, m: Any) -> Any:
        return _averaged(v, (grad - m) ** 2, self.beta_2) + self.epsilon


@tf.keras.utils.register_keras_serializable("Addons")
class Yogi(_AddonsFormula):
    """Zaheer et al. 2018."""

    _defaults: Any = {"learning_rate": 0.01, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-3}
    _defaults.update(l1_regularization_strength=0.0, l2_regularization_strength=0.0)
    _defaults.update(initial_accumulator_value=1e-6, activation="sign")
    _slot_starts = {"m": 0.0, "accumulator": None}
    _fading = {"m": "beta1"}

    def _update(self, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any) -> Any:
        m, gap = _averaged(m, grad, self.beta1), grad**2 - v
        v = v + (1 - self.beta2) * grad**2 * (tf.sign(gap) if self.activation == "sign" else tf.tanh(10 * gap))
        rate = rate * tf.sqrt(1 - self.beta2**step) / (1 - self.beta1**step) / (tf.sqrt(v) + self.epsilon)
        moved, pull = var - rate * m, rate * self.l1_regularization_strength
        return (moved - tf.clip_by_value(moved, -pull, pull)) / (1 + rate * self.l2_regularization_strength), m, v


@tf.keras.utils.register_keras_serializable("Addons")
class NovoGrad(_AddonsFormula):
    """Ginsburg et al. 2019: one second moment for each weight as a whole."""

    _defaults = {**_BETAS, "weight_decay": 0.0, "grad_averaging": False, "amsgrad": False}
    _slot_starts = {"m": 0.0, "v": 0.0, "vhat": 0.0}

    def _update(self, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any, peak: Any) -> Any:
        v = _averaged(v, tf.reduce_sum(grad**2), tf.where(step == 1, 0.0, self.beta_2))
        peak = tf.maximum(peak, v) if self.amsgrad else v
        grad = grad / (tf.sqrt(peak) + self.epsilon) + _decay_now(self, var.dtype) * var
        m = self.beta_1 * m - rate * grad * tf.where((step > 1) & self.grad_averaging, 1 - self.beta_1, 1)
        return var + m, m, v, peak

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        done = super()._resource_apply_sparse(grad, var, indices, apply_state)
        for slot in (self.get_slot(var, "v"), self.get_slot(var, "vhat")):
            slot.assign(tf.broadcast_to(slot[indices[0]], slot.shape))
        return done


@tf.keras.utils.register_keras_serializable("Addons")
class CyclicalLearningRate(tf.keras.optimizers.schedules.LearningRateSchedule):
    """Smith 2015: triangles between two rates, whose heights scale_fn gives from the cycle or the step."""

    def __init__(
        self,
        initial_learning_rate: Any,
        maximal_learning_rate: Any,
        step_size: Any,
        scale_fn: Any,
        scale_mode: str = "cycle",
        name: Any = None,
    ) -> None:
        self.initial_learning_rate, self.maximal_learning_rate = initial_learning_rate, maximal_learning_rate
        self.step_size, self.scale_fn, self.scale_mode, self.name = step_size, scale_fn, scale_mode, name

    def __call__(self, step: Any) -> Any:
        low = tf.convert_to_tensor(self.initial_learning_rate)
        step, high, size = [tf.cast(it, low.dtype) for it in (step, self.maximal_learning_rate, self.step_size)]
        cycle = tf.floor(1 + step / (2 * size))
        height = tf.maximum(1 - tf.abs(step / size - 2 * cycle + 1), 0)
        return low + (high - low) * height * self.scale_fn(cycle if self.scale_mode == "cycle" else step)

    def get_config(self) -> Any:
        takes_function = type(self) is CyclicalLearningRate
        return {name: it for name, it in vars(self).items() if takes_function or name != "scale_fn"}


@tf.keras.utils.register_keras_serializable("Addons")
class TriangularCyclicalLearningRate(CyclicalLearningRate):
    def __init__(
        self, initial_learning_rate: Any, maximal_learning_rate: Any, step_size: Any, *args: Any, **options: Any
    ) -> None:
        super().__init__(initial_learning_rate, maximal_learning_rate, step_size, self._scale, *args, **options)

    def _scale(self, count: Any) -> Any:
        return 1.0


@tf.keras.utils.register_keras_serializable("Addons")
class Triangular2CyclicalLearningRate(TriangularCyclicalLearningRate):
    def _scale(self, count: Any) -> Any:
        return 0.5 ** (count - 1)


@tf.keras.utils.register_keras_serializable("Addons")
class ExponentialCyclicalLearningRate(TriangularCyclicalLearningRate):
    def __init__(
        self,
        initial_learning_rate: Any,
        maximal_learning_rate: Any,
        step_size: Any,
        scale_mode: str = "iterations",
        gamma: float = 1.0,
        name: Any = None,
    ) -> None:
        super().__init__(initial_learning_rate, maximal_learning_rate, step_size, scale_mode, name)
        self.gamma = gamma

    def _scale(self, count: Any) -> Any:
        return self.gamma**count
