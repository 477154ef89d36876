"""The optimizers of TensorFlow Addons that drive others, and its callbacks."""

import time
from typing import Any

import tensorflow as tf

from .legacy_optimizers import _averaged, legacy_optimizers
from .op_layers import _KERAS_3
from .optimizers import summing_repeated_ids
from .variables import tf_variables


class _Driving(legacy_optimizers.Optimizer):
    """Lets other optimizers take the step, and then visits each variable in `_follow`."""

    def _shares(self, pairs: Any) -> Any:
        """Each optimizer with the pairs of a gradient and a variable that are its to apply."""
        return [(self._optimizer, pairs)]

    def _follow(self, var: Any) -> None:
        pass

    def _drive(self, pairs: Any, **options: Any) -> None:
        for optimizer, share in self._shares(pairs):
            if share:
                optimizer.apply_gradients(share, **options)

    def build(self, variables: Any) -> None:
        super().build(variables)
        for optimizer, share in self._shares([(None, it) for it in variables]):
            if not optimizer.built:
                optimizer.build([it for _, it in share])

    def apply(self, grads: Any, trainable_variables: Any = None) -> None:
        variables = trainable_variables or self._trainable_variables
        if not self.built:
            self.build(variables)
        self._drive([(grads[index], it) for index, it in enumerate(variables)])
        super().apply(grads, trainable_variables)

    def apply_gradients(self, grads_and_vars: Any, name: Any = None, **options: Any) -> Any:
        pairs = list(grads_and_vars)
        if not _KERAS_3:  # Keras 3 goes on to `apply`
            with tf.init_scope():
                self._create_all_weights([it for _, it in pairs])
            self._drive(pairs, **options)
        return super().apply_gradients(pairs, name, **options)

    def _resource_apply_dense(self, grad: Any, var: Any) -> Any:
        self._follow(var)
        return tf.no_op()

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any) -> Any:
        return self._resource_apply_dense(grad, var)


class _Wrapping(_Driving):
    _slot = "average"

    def __init__(self, optimizer: Any, name: str, options: Any, **settings: Any) -> None:
        super().__init__(name, **options)
        if isinstance(optimizer, str):
            optimizer = getattr(legacy_optimizers, type(tf.keras.optimizers.get(optimizer)).__name__)()
        for clipping in ("clipnorm", "clipvalue", "global_clipnorm"):  # only the wrapper's counted
            setattr(optimizer, clipping, options.get(clipping))
        self._optimizer = summing_repeated_ids(optimizer)
        self.__dict__.update(settings, _settings=list(settings))

    @property
    def learning_rate(self) -> Any:
        return self._optimizer.learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        self._optimizer.learning_rate = value

    lr = learning_rate

    def _create_slots(self, var_list: Any) -> None:
        for var in var_list:
            self.add_slot(var, self._slot, lambda shape, dtype, var=var: var.read_value())

    def get_config(self) -> Any:
        settings = {name: getattr(self, name) for name in self._settings}
        return {**super().get_config(), **settings, "optimizer": tf.keras.optimizers.serialize(self._optimizer)}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        return cls(**{**config, "optimizer": tf.keras.optimizers.deserialize(config["optimizer"], custom_objects)})


@tf.keras.utils.register_keras_serializable("Addons")
class Lookahead(_Wrapping):
    """Zhang et al. 2019."""

    _slot = "slow"

    def __init__(
        self, optimizer: Any, sync_period: int = 6, slow_step_size: float = 0.5, name: str = "Lookahead", **options: Any
    ) -> None:
        super().__init__(optimizer, name, options, sync_period=sync_period, slow_step_size=slow_step_size)

    def _follow(self, var: Any) -> None:
        slow, is_due = self.get_slot(var, "slow"), (self.iterations + 1) % self.sync_period == 0
        slow.assign(tf.where(is_due, _averaged(var, slow, self.slow_step_size), slow))
        var.assign(tf.where(is_due, slow, var))


class _Averaging(_Wrapping):
    def assign_average_vars(self, var_list: Any) -> None:
        for var in tf_variables(list(var_list)):
            try:
                var.assign(self.get_slot(var, "average"))
            except KeyError:  # it was not trained
                continue


@tf.keras.utils.register_keras_serializable("Addons")
class MovingAverage(_Averaging):
    """Keeps an exponential average of the weights, from their first values, beside the weights themselves."""

    def __init__(
        self,
        optimizer: Any,
        average_decay: float = 0.99,
        num_updates: Any = None,
        start_step: int = 0,
        dynamic_decay: bool = False,
        name: str = "MovingAverage",
        **options: Any,
    ) -> None:
        settings = {"average_decay": average_decay, "num_updates": num_updates, "start_step": start_step}
        super().__init__(optimizer, name, options, **settings, dynamic_decay=dynamic_decay)

    def _follow(self, var: Any) -> None:
        since, kept = tf.cast(self.iterations, var.dtype) - self.start_step, tf.cast(self.average_decay, var.dtype)
        for count in (self.num_updates, since if self.dynamic_decay else None):
            if count is not None:
                kept = tf.minimum(kept, (1 + tf.cast(count, var.dtype)) / (10 + tf.cast(count, var.dtype)))
        average = self.get_slot(var, "average")
        average.assign(_averaged(average, var, tf.where(since < 0, tf.zeros_like(kept), kept)))

    @property
    def has_shadow_copy(self) -> bool:
        return "_shadowed" in vars(self)

    def shadow_copy(self, model_weights: Any) -> None:
        self.__dict__["_shadowed"] = tf_variables(list(model_weights))
        for var in self._shadowed:
            self.add_slot(var, "average", "zeros")

    def swap_weights(self) -> None:
        for var in self._shadowed:
            average, weight = self.get_slot(var, "average"), var.read_value()
            var.assign(average)
            average.assign(weight)


@tf.keras.utils.register_keras_serializable("Addons")
class SWA(_Averaging):
    """Izmailov et al. 2018: the mean of snapshots of the weights."""

    def __init__(
        self, optimizer: Any, start_averaging: int = 0, average_period: int = 10, name: str = "SWA", **options: Any
    ) -> None:
        super().__init__(optimizer, name, options, start_averaging=start_averaging, average_period=average_period)

    def _create_slots(self, var_list: Any) -> None:
        for var in var_list:
            self.add_slot(var, "average")

    def _follow(self, var: Any) -> None:
        average, since = self.get_slot(var, "average"), self.iterations - self.start_averaging
        taken, is_due = tf.cast(since // self.average_period, var.dtype), since % self.average_period == 0
        average.assign(tf.where(is_due & (since >= 0), (average * taken + var) / (taken + 1), average))


class MultiOptimizer(_Driving):
    """Gives each optimizer the weights of its layers. The others stay as they are."""

    def __init__(self, optimizers_and_layers: Any, name: str = "MultiOptimizer", **options: Any) -> None:
        super().__init__(name, **options)
        self._optimizers = [summing_repeated_ids(optimizer) for optimizer, _ in optimizers_and_layers]
        self.__dict__["optimizer_specs"] = [
            {"optimizer": optimizer, "weights": [it for layer in tf.nest.flatten(layers) for it in layer.weights]}
            for optimizer, layers in optimizers_and_layers
        ]

    def _shares(self, pairs: Any) -> Any:
        for spec in self.optimizer_specs:
            own = set(map(id, tf_variables(spec["weights"])))
            yield spec["optimizer"], [pair for pair in pairs if id(tf_variables(pair[1])) in own]

    def get_config(self) -> Any:
        return super().get_config()


class AverageModelCheckpoint(tf.keras.callbacks.ModelCheckpoint):
    """Saves the averages of a MovingAverage or SWA; with update_weights, training goes on from them."""

    def __init__(self, update_weights: bool, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.update_weights = update_weights

    def _save_model(self, *args: Any, **options: Any) -> None:
        weights, optimizer = self.model.get_weights(), self.model.optimizer
        getattr(optimizer, "inner_optimizer", optimizer).assign_average_vars(self.model.trainable_weights)
        super()._save_model(*args, **options)
        if not self.update_weights:
            self.model.set_weights(weights)


class TimeStopping(tf.keras.callbacks.Callback):
    def __init__(self, seconds: int = 86400, verbose: int = 0) -> None:
        super().__init__()
        self.seconds, self.verbose, self.stopped_epoch = seconds, verbose, None

    def on_train_begin(self, logs: Any = None) -> None:
        self.stopping_time = time.time() + self.seconds

    def on_epoch_end(self, epoch: Any, logs: Any = None) -> None:
        if time.time() >= self.stopping_time:
            self.model.stop_training, self.stopped_epoch = True, epoch
            if self.verbose:
                print(f"Stopped after epoch {epoch + 1}: {self.seconds} seconds have passed.")
