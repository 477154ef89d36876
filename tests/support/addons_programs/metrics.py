from functools import partial

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa
from recording import normal, record, seeded

keras = tf.keras
CLASSES = np.random.RandomState(1).randint(0, 3, 24)
ONE_HOT, FLAGS, BINARY = np.eye(3, dtype="float32")[CLASSES], (normal(24, 3) > 0).astype("int32"), CLASSES % 2


def logged(metric, targets, units=3, activation="sigmoid", weights=None):
    """What two epochs log, and the length of the name that they log it under."""
    model = seeded(keras.Sequential([keras.Input((5,)), keras.layers.Dense(units, activation)]))
    metric = type(metric).from_config(metric.get_config()) if hasattr(keras, "ops") else metric
    model.compile(keras.optimizers.SGD(0.5), lambda _, it: tf.reduce_mean(it**2, -1), weighted_metrics=[metric])
    logs = model.fit(normal(24, 5), targets, 8, 2, 0, shuffle=False, sample_weight=weights).history
    return logs[metric.name], len(metric.name)


def updated(metric, *batch):
    metric.update_state(*batch)
    first = metric.result().numpy()
    metric.reset_states()
    return first, metric.result()


record(
    {
        "f1": partial(logged, tfa.metrics.F1Score(3), ONE_HOT),
        "f1 macro": partial(logged, tfa.metrics.F1Score(3, "macro", 0.5), FLAGS),
        "f1 micro": partial(logged, tfa.metrics.F1Score(num_classes=3, average="micro"), FLAGS),
        "f1 weighted by hand": lambda: updated(tfa.metrics.F1Score(3), ONE_HOT, normal(24, 3), normal(24) ** 2),
        "f1 binary": partial(logged, tfa.metrics.F1Score(1, "macro", threshold=0.4), BINARY, 1),
        "f1 binary micro": partial(logged, tfa.metrics.F1Score(2, "micro", 0.4), BINARY, 1),
        "f2": partial(logged, tfa.metrics.FBetaScore(3, "weighted", 2.0, 0.4), FLAGS),
        "kappa": partial(logged, tfa.metrics.CohenKappa(3), ONE_HOT),
        "kappa sparse": partial(logged, tfa.metrics.CohenKappa(3, weightage="quadratic", sparse_labels=True), CLASSES),
        "kappa regression": partial(logged, tfa.metrics.CohenKappa(9, "k", "linear", True, True), CLASSES, 1, None),
        "kappa binary": partial(logged, tfa.metrics.CohenKappa(2), BINARY, 1),
        "kappa by hand": lambda: updated(tfa.metrics.CohenKappa(3, sparse_labels=True), CLASSES, CLASSES[::-1], BINARY),
        "matthews": partial(logged, tfa.metrics.MatthewsCorrelationCoefficient(3), ONE_HOT),
        "hamming": partial(logged, tfa.metrics.HammingLoss("multiclass"), ONE_HOT, weights=CLASSES + 1.0),
        "hamming multilabel": partial(logged, tfa.metrics.HammingLoss("multilabel", threshold=0.5), FLAGS),
        "hamming function": lambda: tfa.metrics.hamming_loss_fn(FLAGS, normal(24, 3) / 3, 0.2, "multilabel"),
        "confusion": lambda: updated(tfa.metrics.MultiLabelConfusionMatrix(3), FLAGS, ONE_HOT),
        "r2": partial(logged, tfa.metrics.RSquare(), CLASSES, 1),
        "r2 adjusted": partial(logged, tfa.metrics.RSquare(num_regressors=2), normal(24), 1, weights=CLASSES + 1.0),
        "r2 weighted": partial(logged, tfa.metrics.RSquare(multioutput="variance_weighted"), normal(24, 3)),
        "r2 raw": partial(logged, tfa.metrics.RSquare(multioutput="raw_values", num_regressors=1), normal(24, 3)),
        "wrapper": lambda: tfa.metrics.MeanMetricWrapper(keras.losses.mse, "own")(ONE_HOT, normal(24, 3)),
    }
)
