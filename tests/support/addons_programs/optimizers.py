from functools import partial

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa
from recording import normal, record, seeded

keras = tf.keras
IDS, TARGETS = np.random.RandomState(0).randint(0, 9, (12, 2)), normal(12, 1)
FALLING = keras.optimizers.schedules.ExponentialDecay(0.1, 3, 0.5)


def network():
    parts = [keras.layers.Embedding(9, 3), keras.layers.Flatten(), keras.layers.Dense(1, name="head")]
    return seeded(keras.Sequential([keras.Input((2,)), *parts]))


def fitted(model, epochs=3, **options):
    losses = model.fit(IDS, TARGETS, batch_size=4, epochs=epochs, shuffle=False, verbose=0, **options).history["loss"]
    return [losses, model.get_weights()]


def train(make, **options):
    model = network()
    model.compile(make(), "mse")
    return fitted(model, **options)


def resumed(make):
    """Saving and loading changes nothing. Addons could not always do that, so there the model just goes on."""
    model = network()
    model.compile(make(), "mse")
    fitted(model, 1)
    if hasattr(keras, "ops"):
        model.save("model.keras")
        model = keras.models.load_model("model.keras")
    return fitted(model, 2)


def averaged(make):
    model = network()
    model.compile(make(), "mse")
    trained = fitted(model)
    model.optimizer.assign_average_vars(model.variables)
    return trained, model.get_weights()


def swapped():
    with tf.distribute.OneDeviceStrategy("cpu").scope():
        model = network()
        model.compile(tfa.optimizers.MovingAverage("sgd", 0.8), "mse")
        model.optimizer.shadow_copy(model.weights)
        fitted(model)
        model.optimizer.swap_weights()
    return model.get_weights(), model.optimizer.has_shadow_copy


def by_layer():
    model = network()
    pairs = [(tfa.optimizers.AdamW(0.1, 0.05), model.layers[0]), (tfa.optimizers.SGDW(0.0, 0.2), [model.layers[2]])]
    model.compile(tfa.optimizers.MultiOptimizer(pairs), "mse")
    return fitted(model)


def by_hand(make, **options):
    weights, optimizer = [tf.Variable(normal(3), name="kept"), tf.Variable(normal(2), name="bias")], make()
    options = {name: weights[:count] for name, count in options.items()}

    @tf.function
    def step():
        optimizer.apply_gradients([(tf.sin(it), it) for it in weights], **options)

    for _ in range(7):
        step()
    return weights, optimizer.iterations


class DecayedAdam(tfa.optimizers.DecoupledWeightDecayExtension, tfa.optimizers.AdamW.__bases__[-1]):
    pass


HALVE = [keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)]
BASE = keras.optimizers.Adamax if hasattr(keras, "ops") else keras.optimizers.legacy.Adamax
SGD = keras.optimizers.SGD if hasattr(keras, "ops") else keras.optimizers.legacy.SGD
OPTIMIZERS = {
    "adamw": lambda: tfa.optimizers.AdamW(0.05, 0.1, amsgrad=True, clipnorm=0.5),
    "adamw on schedules": lambda: tfa.optimizers.AdamW(FALLING, FALLING, exclude_from_weight_decay=["head/bias:0"]),
    "adamw on a function": lambda: tfa.optimizers.AdamW(weight_decay=lambda: 0.03, lr=0.05),
    "sgdw": lambda: tfa.optimizers.SGDW(0.05, 0.1, momentum=0.8, nesterov=True),
    "extended": lambda: tfa.optimizers.extend_with_decoupled_weight_decay(BASE)(0.05, learning_rate=0.1),
    "mixed in": lambda: DecayedAdam(0.05, learning_rate=0.1),
    "lamb": lambda: tfa.optimizers.LAMB(0.1, weight_decay=0.2, exclude_from_weight_decay=["bias"]),
    "lamb unadapted": lambda: tfa.optimizers.LAMB(0.1, weight_decay_rate=0.2, exclude_from_layer_adaptation=["head"]),
    "radam": lambda: tfa.optimizers.RectifiedAdam(0.1, beta_2=0.9, weight_decay=FALLING, amsgrad=True),
    "radam warming up": lambda: tfa.optimizers.RectifiedAdam(0.1, total_steps=7, warmup_proportion=0.3, min_lr=0.01),
    "adabelief": lambda: tfa.optimizers.AdaBelief(0.1, beta_2=0.9, weight_decay=0.1),
    "adabelief plain": lambda: tfa.optimizers.AdaBelief(0.05, epsilon=1e-3, rectify=False, amsgrad=True),
    "lazy": lambda: tfa.optimizers.LazyAdam(0.1),
    "yogi": lambda: tfa.optimizers.Yogi(0.1, l1_regularization_strength=0.01, l2_regularization_strength=0.02),
    "yogi smooth": lambda: tfa.optimizers.Yogi(0.1, beta1=0.0, activation="tanh"),
    "novograd": lambda: tfa.optimizers.NovoGrad(0.1, weight_decay=0.1, grad_averaging=True),
    "lookahead": lambda: tfa.optimizers.Lookahead(tfa.optimizers.AdamW(0.01, 0.1, clipnorm=0.1), 4, 0.3),
    "lookahead clipping": lambda: tfa.optimizers.Lookahead("adam", sync_period=2, clipvalue=0.01),
    "cyclical": lambda: SGD(tfa.optimizers.CyclicalLearningRate(0.01, 0.2, 2, lambda it: 1 / it)),
    "triangular": lambda: SGD(tfa.optimizers.TriangularCyclicalLearningRate(0.01, 0.2, 2)),
    "halving": lambda: SGD(tfa.optimizers.Triangular2CyclicalLearningRate(0.01, 0.2, step_size=2)),
    "exponential": lambda: SGD(tfa.optimizers.ExponentialCyclicalLearningRate(0.01, 0.2, 2, gamma=0.8)),
}
AVERAGING = {
    "moving": lambda: tfa.optimizers.MovingAverage(SGD(0.1), 0.8),
    "moving late": lambda: tfa.optimizers.MovingAverage(SGD(0.1), start_step=2, dynamic_decay=True),
    "moving counted": lambda: tfa.optimizers.MovingAverage(SGD(0.1), num_updates=5),
    "swa": lambda: tfa.optimizers.SWA(SGD(0.1), 2, 3),
}
SAVED = ["adamw on schedules", "lamb", "radam", "lookahead", "exponential"]
CHECKPOINT = partial(tfa.callbacks.AverageModelCheckpoint, filepath="best.weights.h5", save_weights_only=True)

record(
    {
        **{name: partial(train, make) for name, make in OPTIMIZERS.items()},
        **{name: partial(averaged, make) for name, make in AVERAGING.items()},
        **{f"{name}, resumed": partial(resumed, OPTIMIZERS[name]) for name in SAVED},
        **{f"{name}, slowed": partial(train, OPTIMIZERS[name], callbacks=HALVE) for name in ("sgdw", "lookahead")},
        **{f"{name}, by hand": partial(by_hand, OPTIMIZERS[name]) for name in ("lamb", "lookahead")},
        "chosen weights": partial(by_hand, OPTIMIZERS["sgdw"], decay_var_list=1),
        "swapped": swapped,
        "by layer": by_layer,
        "checkpoint": lambda: train(AVERAGING["moving"], callbacks=[CHECKPOINT(False)]),
        "checkpoint that updates": lambda: train(AVERAGING["moving"], callbacks=[CHECKPOINT(True)]),
        "out of time": lambda: train(SGD, callbacks=[tfa.callbacks.TimeStopping(0)]),
    }
)
