"""The optimizers of keras.optimizers.legacy, and the base class that projects' own were written against."""

import collections
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3
from .optimizers import _new_slot, _plain_value, _summed
from .variables import tf_variables


class _LegacyOptimizer(tf.keras.optimizers.Optimizer):
    _use_locking = True

    def __init__(self, name: Any, lr: Any = None, decay: float = 0.0, **options: Any) -> None:
        steps = [options.pop("gradient_aggregator", None), *(options.pop("gradient_transformers", None) or ())]
        super().__init__(learning_rate=0.001, name=name, **options)
        self.__dict__.update(_hyper={}, _slots={}, _initial_decay=decay, _transformers=list(filter(None, steps)))

    @property
    def lr(self) -> Any:
        return self.learning_rate

    def _set_hyper(self, name: str, value: Any) -> None:
        if name in ("learning_rate", "lr"):
            self.learning_rate = value
            if isinstance(value, tf.Variable):
                self._learning_rate._value = value  # the program may assign it later
            self.__dict__["_hyper"]["learning_rate"] = self._learning_rate
            return
        if hasattr(self._hyper.get(name), "assign"):
            self._hyper[name].assign(value)
        else:
            is_number = isinstance(value, (int, float))
            self._hyper[name] = _new_slot(self, tf.constant(0.0), name, value, ()) if is_number else value
            self.__dict__[name] = tf_variables(self._hyper[name])

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "learning_rate" and name in vars(self).get("_hyper", ()):
            self._set_hyper(name, value)
        else:
            super().__setattr__(name, value)

    def _get_hyper(self, name: str, dtype: Any = None) -> Any:
        value = self._learning_rate if name in ("learning_rate", "lr") else self._hyper[name]
        if isinstance(value, tf.keras.optimizers.schedules.LearningRateSchedule):
            return value
        value = value() if callable(value) else tf_variables(value)
        return value if dtype is None else tf.cast(value, dtype)

    def _serialize_hyperparameter(self, name: str) -> Any:
        return self._initial_decay if name == "decay" else _plain_value(self._get_hyper(name))

    def _decayed_lr(self, var_dtype: Any) -> Any:
        return tf.cast(self.learning_rate, var_dtype) / (1 + self._initial_decay * tf.cast(self.iterations, var_dtype))

    def add_slot(self, var: Any, slot_name: str, initializer: Any = "zeros", shape: Any = None) -> Any:
        key = (self._var_key(var), slot_name)
        slot = self._slots.pop(key, None)
        if slot is None:
            slot = _new_slot(self, var, slot_name, initializer, var.shape if shape is None else shape)
        self._slots[key] = slot
        return slot.value

    def get_slot(self, var: Any, slot_name: str) -> Any:
        return self._slots[self._var_key(var), slot_name].value

    def _create_slots(self, var_list: Any) -> None:
        pass

    def _prepare_local(self, var_device: Any, var_dtype: Any, apply_state: Any) -> None:
        apply_state[var_device, var_dtype]["lr_t"] = self._decayed_lr(var_dtype)

    def _fallback_apply_state(self, var_device: Any, var_dtype: Any) -> Any:
        state: Any = collections.defaultdict(dict)
        self._prepare_local(var_device, var_dtype, state)
        return state[var_device, var_dtype]

    def _resource_scatter_add(self, x: Any, i: Any, v: Any) -> Any:
        return x.scatter_add(tf.IndexedSlices(v, i))

    def _resource_scatter_update(self, x: Any, i: Any, v: Any) -> Any:
        return x.scatter_update(tf.IndexedSlices(v, i))

    def build(self, variables: Any) -> None:
        super().build(variables)
        self._create_slots(tf_variables(list(variables)))

    @property
    def variables(self) -> Any:
        # Saved state goes by position, so the order must not depend on which variables came first.
        places = {id(slot): place for place, slot in enumerate(self._slots.values())}
        return sorted(self._variables, key=lambda it: places.get(id(it), -1))

    def apply_gradients(self, grads_and_vars: Any, name: Any = None, **_: Any) -> Any:
        for transformer in self._transformers:
            grads_and_vars = transformer(list(grads_and_vars))
        return super().apply_gradients(grads_and_vars)

    def apply(self, grads: Any, trainable_variables: Any = None) -> None:
        given = {self._var_key(it): it for it in trainable_variables or ()}
        if self.built and not given.keys() <= self._trainable_variables_indices.keys():
            others = [it for it in self._trainable_variables if self._var_key(it) not in given]
            self.build([*others, *given.values()])
        super().apply(grads, trainable_variables)

    def _apply_weight_decay(self, variables: Any) -> None:
        """A subclass's own weight_decay is for it to apply."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        gradient, variable = _summed(gradient), tf_variables(variable)
        is_sparse = isinstance(gradient, tf.IndexedSlices)
        step = self._resource_apply_sparse if is_sparse else self._resource_apply_dense
        arguments = [gradient.values, variable, gradient.indices] if is_sparse else [gradient, variable]
        if "apply_state" in step.__code__.co_varnames[: step.__code__.co_argcount]:
            place = (variable.device, variable.dtype.base_dtype)
            arguments.append({place: self._fallback_apply_state(*place)})
        step(*arguments)

    def get_config(self) -> Any:
        clipping = {name: getattr(self, name) for name in ("clipnorm", "clipvalue", "global_clipnorm")}
        return {"name": self.name, **{name: value for name, value in clipping.items() if value is not None}}


_LegacyBase: Any = _LegacyOptimizer if _KERAS_3 else tf.keras.optimizers.legacy.Optimizer


class _LegacyFormula(_LegacyBase):
    """An optimizer whose `_update` gives the new values of a variable and of its slots."""

    _defaults: Any = {}
    _slot_starts: Any = {}
    _skips_other_rows = True

    def __init__(self, *args: Any, **options: Any) -> None:
        settings = {**self._defaults, "name": type(self).__name__}
        settings.update((name, args[index]) for index, name in enumerate(list(settings)[: len(args)]))
        settings.update((name, options.pop(name)) for name in list(settings) if name in options)
        settings["learning_rate"] = options.get("lr", settings["learning_rate"])
        super().__init__(settings.pop("name"), **options)
        for name, value in settings.items():
            if name in ("learning_rate", "momentum", "rho", "beta_1", "beta_2", "weight_decay"):
                self._set_hyper(name, value)
            else:
                self.__dict__[name] = 1e-7 if value is None and name == "epsilon" else value
        self._has_momentum = settings.get("momentum", 0) != 0

    def _create_slots(self, var_list: Any) -> None:
        for name, start in self._slot_starts.items():
            first = tf.keras.initializers.Constant(self.initial_accumulator_value if name == "accumulator" else start)
            for var in var_list:
                self.add_slot(var, name, first)

    def _resource_apply_dense(self, grad: Any, var: Any, apply_state: Any = None) -> Any:
        return self._apply(grad, var, None, apply_state)

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        if self._skips_other_rows:
            return self._apply(grad, var, indices, apply_state)
        whole = tf.scatter_nd(indices[:, None], grad, tf.shape(var, indices.dtype))
        if "product" not in self._slot_starts:
            return self._apply(whole, var, None, apply_state)
        before = var.read_value()  # Nadam lets all moments decay, and moves only these rows
        self._apply(whole, var, None, apply_state)
        return var.assign(tf.tensor_scatter_nd_update(before, indices[:, None], tf.gather(var, indices)))

    def _apply(self, grad: Any, var: Any, rows: Any, apply_state: Any) -> Any:
        place = (var.device, var.dtype.base_dtype)
        rate = ((apply_state or {}).get(place) or self._fallback_apply_state(*place))["lr_t"]
        state = [var, *(self.get_slot(var, name) for name in self._slot_starts)]
        old = state if rows is None else [tf.gather(it, rows) for it in state]
        for index, value in enumerate(self._update(rate, tf.cast(self.iterations + 1, var.dtype), grad, *old)):
            state[index].assign(value) if rows is None else self._resource_scatter_update(state[index], rows, value)
        return tf.no_op()

    def get_config(self) -> Any:
        settings = {name: _plain_value(self._hyper.get(name, vars(self).get(name))) for name in self._defaults}
        return {**super().get_config(), **settings, "decay": self._initial_decay}


def _averaged(old: Any, new: Any, kept: Any) -> Any:
    return kept * old + (1 - kept) * new


def _sgd_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, velocity: Any) -> Any:
    velocity = self.momentum * velocity - rate * grad
    return var + (self.momentum * velocity - rate * grad if self.nesterov else velocity), velocity


def _adam_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any, peak: Any) -> Any:
    m, v = _averaged(m, grad, self.beta_1), _averaged(v, grad**2, self.beta_2)
    peak = tf.maximum(peak, v) if self.amsgrad else v
    rate *= tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
    return var - rate * m / (tf.sqrt(peak) + self.epsilon), m, v, peak


def _rmsprop_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, rms: Any, velocity: Any, mean: Any) -> Any:
    rms, mean = _averaged(rms, grad**2, self.rho), _averaged(mean, grad, self.rho)
    spread = rms - mean**2 if self.centered else rms
    root = tf.sqrt(spread + self.epsilon) if self._has_momentum else tf.sqrt(spread) + self.epsilon
    velocity = self.momentum * velocity + rate * grad / root
    return var - velocity, rms, velocity, mean


def _adagrad_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, total: Any) -> Any:
    total = total + grad**2
    return var - rate * grad / (tf.sqrt(total) + self.epsilon), total


def _adadelta_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, squares: Any, moves: Any) -> Any:
    squares = _averaged(squares, grad**2, self.rho)
    move = tf.sqrt(moves + self.epsilon) / tf.sqrt(squares + self.epsilon) * grad
    return var - rate * move, squares, _averaged(moves, move**2, self.rho)


def _adamax_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any) -> Any:
    m, v = _averaged(m, grad, self.beta_1), tf.maximum(self.beta_2 * v, tf.abs(grad))
    return var - rate / (1 - self.beta_1**step) * m / (v + self.epsilon), m, v


def _nadam_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, m: Any, v: Any, product: Any) -> Any:
    pace = self._initial_decay or 0.004  # Nadam's decay is that of its momentum schedule
    now, later = (self.beta_1 * (1 - 0.5 * 0.96 ** (pace * it)) for it in (step, step + 1))
    m, v, product = _averaged(m, grad, self.beta_1), _averaged(v, grad**2, self.beta_2), product * now
    direction = (1 - now) * grad / (1 - product) + later * m / (1 - product * later)
    move = tf.cast(self.learning_rate, var.dtype) * direction / (tf.sqrt(v / (1 - self.beta_2**step)) + self.epsilon)
    return var - move, m, v, product


def _ftrl_update(self: Any, rate: Any, step: Any, grad: Any, var: Any, total: Any, linear: Any) -> Any:
    power, l1 = -self.learning_rate_power, self.l1_regularization_strength
    grown = total + grad**2
    pull = 2 * self.l2_shrinkage_regularization_strength - (grown**power - total**power) / rate
    linear = linear + grad + pull * var
    quadratic = (grown**power + self.beta) / rate + 2 * self.l2_regularization_strength
    return (tf.clip_by_value(linear, -l1, l1) - linear) / quadratic, grown, linear


def _legacy(name: str, update: Any, slots: str, is_lazy: Any, **defaults: Any) -> Any:
    if not _KERAS_3:
        return getattr(tf.keras.optimizers.legacy, name)
    starts = {slot: float(slot == "product") for slot in slots.split()}
    members = {"_update": update, "_slot_starts": starts, "_skips_other_rows": is_lazy, "_defaults": defaults}
    return tf.keras.utils.register_keras_serializable("keras2")(type(name, (_LegacyFormula,), members))


_BETAS = {"learning_rate": 0.001, "beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-7}
_FTRL = {
    "learning_rate": 0.001,
    "learning_rate_power": -0.5,
    "initial_accumulator_value": 0.1,
    "l1_regularization_strength": 0.0,
    "l2_regularization_strength": 0.0,
    "l2_shrinkage_regularization_strength": 0.0,
    "beta": 0.0,
}


class legacy_optimizers:
    """Stands for keras.optimizers.legacy: its formulas, `decay`, and new variables at any time."""

    Optimizer = _LegacyBase
    Ftrl = _legacy("Ftrl", _ftrl_update, "accumulator linear", True, **_FTRL)
    SGD = _legacy("SGD", _sgd_update, "momentum", True, learning_rate=0.01, momentum=0.0, nesterov=False)
    Adam = _legacy("Adam", _adam_update, "m v vhat", False, **_BETAS, amsgrad=False)
    Adamax = _legacy("Adamax", _adamax_update, "m v", True, **_BETAS)
    Nadam = _legacy("Nadam", _nadam_update, "m v product", False, **_BETAS)
    Adadelta = _legacy(
        "Adadelta", _adadelta_update, "accum_grad accum_var", True, learning_rate=0.001, rho=0.95, epsilon=1e-7
    )
    Adagrad = _legacy(
        "Adagrad",
        _adagrad_update,
        "accumulator",
        True,
        learning_rate=0.001,
        initial_accumulator_value=0.1,
        epsilon=1e-7,
    )
    RMSprop = _legacy(
        "RMSprop",
        _rmsprop_update,
        "rms momentum mg",
        property(lambda self: self._has_momentum),
        learning_rate=0.001,
        rho=0.9,
        momentum=0.0,
        epsilon=1e-7,
        centered=False,
    )
