"""The metrics of TensorFlow Addons."""

from typing import Any

import tensorflow as tf


class _Counting(tf.keras.metrics.Metric):
    """Adds up what `_count` gives for each batch. Its settings become attributes and a part of the config."""

    def __init__(self, name: str, dtype: Any, shape: Any, **settings: Any) -> None:
        super().__init__(name=name, dtype=dtype)
        self.__dict__.update(settings, _settings=list(settings))
        self.counts = self.add_weight(name="counts", shape=shape, initializer="zeros")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, y_pred = tf.cast(y_true, self.dtype), tf.cast(y_pred, self.dtype)
        weights = tf.cast(1 if sample_weight is None else sample_weight, self.dtype)
        self.counts.assign_add(self._count(y_true, y_pred, tf.reshape(weights, (-1, 1))))

    def reset_state(self) -> None:
        self.counts.assign(tf.zeros_like(self.counts))

    def reset_states(self) -> None:
        self.reset_state()

    def get_config(self) -> Any:
        return {**super().get_config(), **{name: getattr(self, name) for name in self._settings}}


def _chosen(scores: Any, threshold: Any) -> Any:
    """Above the threshold; without one, the greatest of each row unless that is zero."""
    if threshold is None:
        return tf.cast((scores >= tf.reduce_max(scores, -1, True)) & (tf.abs(scores) > 1e-12), scores.dtype)
    return tf.cast(scores > threshold, scores.dtype)


def _outcomes(truth: Any, chosen: Any, weights: Any) -> Any:
    """For each class, true negatives and false positives above false negatives and true positives."""
    truth, chosen = [tf.reshape(it, (tf.shape(it)[0], -1)) for it in (truth, chosen)]
    return tf.einsum("anc,bnc->cab", tf.stack([1 - truth, truth]) * weights, tf.stack([1 - chosen, chosen]))


@tf.keras.utils.register_keras_serializable("Addons")
class FBetaScore(_Counting):
    """Unlike Keras's, it takes flat and integer labels."""

    def __init__(
        self,
        num_classes: int,
        average: Any = None,
        beta: float = 1.0,
        threshold: Any = None,
        name: str = "fbeta_score",
        dtype: Any = None,
    ) -> None:
        settings = {"num_classes": num_classes, "average": average, "threshold": threshold}
        super().__init__(name, dtype, (1 if average == "micro" else num_classes, 2, 2), beta=beta, **settings)

    def _count(self, y_true: Any, y_pred: Any, weights: Any) -> Any:
        outcomes = _outcomes(y_true, _chosen(y_pred, self.threshold), weights)
        return (
            tf.reduce_sum(outcomes, 0, True)
            if self.average == "micro"
            else tf.broadcast_to(outcomes, self.counts.shape)
        )

    def result(self) -> Any:
        (_, alarms), (misses, hits) = [tf.unstack(it, axis=1) for it in tf.unstack(self.counts, axis=1)]
        gain = (1 + self.beta**2) * hits
        scores = tf.math.divide_no_nan(gain, gain + self.beta**2 * misses + alarms)
        if self.average == "weighted":
            return tf.math.divide_no_nan(tf.reduce_sum(scores * (hits + misses)), tf.reduce_sum(hits + misses))
        return tf.reduce_mean(scores) if self.average else scores


@tf.keras.utils.register_keras_serializable("Addons")
class F1Score(FBetaScore):
    def __init__(
        self, num_classes: int, average: Any = None, threshold: Any = None, name: str = "f1_score", dtype: Any = None
    ) -> None:
        super().__init__(num_classes, average, 1.0, threshold, name, dtype)
        self._settings.remove("beta")


@tf.keras.utils.register_keras_serializable("Addons")
class MultiLabelConfusionMatrix(_Counting):
    """Predictions count only if they are exactly 1, and weights not at all."""

    def __init__(self, num_classes: int, name: str = "Multilabel_confusion_matrix", dtype: Any = None) -> None:
        super().__init__(name, dtype, (num_classes, 2, 2), num_classes=num_classes)

    def _count(self, y_true: Any, y_pred: Any, weights: Any) -> Any:
        return _outcomes(tf.floor(y_true), tf.floor(y_pred), 1.0)

    def result(self) -> Any:
        return tf.identity(self.counts)


def _confusion(truth: Any, predicted: Any, classes: int, weights: Any) -> Any:
    truth, predicted = [tf.reshape(tf.cast(it, "int64"), (-1,)) for it in (truth, predicted)]
    weights = tf.broadcast_to(weights[:, 0], tf.shape(truth))
    return tf.math.confusion_matrix(truth, predicted, classes, weights, weights.dtype)


@tf.keras.utils.register_keras_serializable("Addons")
class CohenKappa(_Counting):
    def __init__(
        self,
        num_classes: int,
        name: str = "cohen_kappa",
        weightage: Any = None,
        sparse_labels: bool = False,
        regression: bool = False,
        dtype: Any = None,
    ) -> None:
        settings = {"weightage": weightage, "sparse_labels": sparse_labels, "regression": regression}
        super().__init__(name, dtype, (num_classes, num_classes), num_classes=num_classes, **settings)

    def _count(self, y_true: Any, y_pred: Any, weights: Any) -> Any:
        if self.num_classes == 2:
            return _confusion(y_true, y_pred > 0.5, 2, weights)
        if self.regression:
            y_pred = tf.round(tf.abs(y_pred))
        elif y_pred.shape.rank > 1:
            y_pred = tf.argmax(y_pred, -1)
        return _confusion(y_true if self.sparse_labels else tf.argmax(y_true, -1), y_pred, self.num_classes, weights)

    def result(self) -> Any:
        grades, counts = tf.range(self.num_classes, dtype=self.dtype), tf.identity(self.counts)
        gaps = tf.abs(grades[:, None] - grades)
        costs = {"linear": gaps, "quadratic": gaps**2}.get(self.weightage, tf.sign(gaps))
        by_chance = tf.reduce_sum(counts, 1, True) * tf.reduce_sum(counts, 0)
        expected = tf.math.divide_no_nan(tf.reduce_sum(costs * by_chance), tf.reduce_sum(counts))
        return tf.where(tf.reduce_sum(counts) > 0, 1 - tf.reduce_sum(costs * counts) / expected, 0)


@tf.keras.utils.register_keras_serializable("Addons")
class MatthewsCorrelationCoefficient(_Counting):
    """Gorodkin 2004, for one-hot labels."""

    def __init__(self, num_classes: int, name: str = "MatthewsCorrelationCoefficient", dtype: Any = None) -> None:
        super().__init__(name, dtype, (num_classes, num_classes), num_classes=num_classes)

    def _count(self, y_true: Any, y_pred: Any, weights: Any) -> Any:
        y_true = tf.reshape(y_true, tf.shape(y_pred))
        return _confusion(tf.argmax(y_true, 1), tf.argmax(y_pred, 1), self.num_classes, weights)

    def result(self) -> Any:
        true, predicted, total = [tf.reduce_sum(self.counts, axis) for axis in (1, 0, None)]
        spread = (total**2 - tf.reduce_sum(true**2)) * (total**2 - tf.reduce_sum(predicted**2))
        agreement = tf.linalg.trace(self.counts) * total - tf.reduce_sum(true * predicted)
        return tf.math.divide_no_nan(agreement, tf.sqrt(spread))


def hamming_loss_fn(y_true: Any, y_pred: Any, threshold: Any, mode: str) -> Any:
    y_true, chosen = tf.floor(tf.cast(y_true, "float32")), _chosen(tf.cast(y_pred, "float32"), threshold)
    if mode == "multiclass":
        return 1 - tf.reduce_sum(y_true * chosen, -1)
    return tf.reduce_mean(tf.abs(tf.reshape(y_true, tf.shape(chosen)) - chosen), -1)


@tf.keras.utils.register_keras_serializable("Addons")
class HammingLoss(_Counting):
    def __init__(self, mode: str, name: str = "hamming_loss", threshold: Any = None, dtype: Any = None) -> None:
        super().__init__(name, dtype, (2,), mode=mode, threshold=threshold)

    def _count(self, y_true: Any, y_pred: Any, weights: Any) -> Any:
        losses = tf.reshape(hamming_loss_fn(y_true, y_pred, self.threshold, self.mode), (-1, 1))
        return tf.stack([tf.reduce_sum(it * weights) for it in (losses, tf.ones_like(losses))])

    def result(self) -> Any:
        return tf.math.divide_no_nan(self.counts[0], self.counts[1])


@tf.keras.utils.register_keras_serializable("Addons")
class RSquare(tf.keras.metrics.R2Score):
    """Keras's R2Score with the arguments of Addons. It takes flat and integer targets too."""

    def __init__(
        self,
        name: str = "r_square",
        dtype: Any = None,
        multioutput: str = "uniform_average",
        num_regressors: int = 0,
        y_shape: Any = None,
    ) -> None:
        aggregation = {"raw_values": None, "variance_weighted": "variance_weighted_average"}
        super().__init__(aggregation.get(multioutput, multioutput), name=name, dtype=dtype)
        self.__dict__["_settings"] = {"multioutput": multioutput, "num_regressors": num_regressors}
        self.seen = self.add_weight(name="seen", shape=(), initializer="zeros")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, y_pred = [tf.cast(it, self.dtype) for it in (y_true, y_pred)]
        y_true, y_pred = [it[:, None] if it.shape.rank == 1 else it for it in (y_true, y_pred)]
        self.seen.assign_add(tf.cast(tf.size(y_true), self.dtype))
        super().update_state(y_true, y_pred, sample_weight)

    def result(self) -> Any:
        free = self.seen - self._settings["num_regressors"] - 1
        score = super().result()
        return tf.where(free > 0, 1 - (1 - score) * (self.seen - 1) / free, score)

    def reset_states(self) -> None:
        self.reset_state()

    def get_config(self) -> Any:
        return {"name": self.name, "dtype": self.dtype, **self._settings}
