"""The losses of TensorFlow Addons."""

import inspect
from typing import Any

import tensorflow as tf


def _floats(y_true: Any, y_pred: Any) -> Any:
    """Both in the predictions' type. Flat targets get the axis that Keras 2's fit gave them."""
    y_pred = tf.convert_to_tensor(y_pred)
    y_true = tf.cast(y_true, y_pred.dtype)
    return y_true[:, None] if (y_true.shape.rank, y_pred.shape.rank) == (1, 2) and y_pred.shape[
        1
    ] == 1 else y_true, y_pred


class _FunctionLoss(tf.keras.losses.Loss):
    """Hands its settings to `_function`, whose defaults they have. `_order` is that of its own parameters."""

    _function: Any
    _order: str
    _name: Any = None
    _reduction = "sum_over_batch_size"

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update((name, args[index]) for index, name in enumerate(self._order.split()[: len(args)]))
        reduction = options.pop("reduction", self._reduction).replace("auto", "sum_over_batch_size")
        super().__init__(name=options.pop("name", self._name), reduction=reduction)
        options.pop("dtype", None)
        inspect.signature(self._function).bind(None, None, **options)
        self._settings = options

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self._function(y_true, y_pred, **self._settings)

    def get_config(self) -> Any:
        return {**super().get_config(), **self._settings}


@tf.keras.utils.register_keras_serializable("Addons")
def sigmoid_focal_crossentropy(
    y_true: Any, y_pred: Any, alpha: Any = 0.25, gamma: Any = 2.0, from_logits: bool = False
) -> Any:
    """Lin et al. 2017, summed over the classes. Keras's focal loss takes their mean."""
    y_true, y_pred = _floats(y_true, y_pred)
    losses = tf.keras.backend.binary_crossentropy(y_true, y_pred, from_logits=from_logits)
    chance = tf.sigmoid(y_pred) if from_logits else y_pred
    if alpha:
        losses *= y_true * alpha + (1 - y_true) * (1 - alpha)
    if gamma:
        losses *= (1 - y_true * chance - (1 - y_true) * (1 - chance)) ** gamma
    return tf.reduce_sum(losses, -1)


@tf.keras.utils.register_keras_serializable("Addons")
class SigmoidFocalCrossEntropy(_FunctionLoss):
    """It has no reduction, so fit trains on the sum over a batch and logs the mean."""

    _function = staticmethod(sigmoid_focal_crossentropy)
    _order, _name, _reduction = "from_logits alpha gamma reduction name", "sigmoid_focal_crossentropy", "none"


@tf.keras.utils.register_keras_serializable("Addons")
def contrastive_loss(y_true: Any, y_pred: Any, margin: Any = 1.0) -> Any:
    y_true, y_pred = _floats(y_true, y_pred)
    return y_true * y_pred**2 + (1 - y_true) * tf.maximum(margin - y_pred, 0) ** 2


@tf.keras.utils.register_keras_serializable("Addons")
class ContrastiveLoss(_FunctionLoss):
    _function = staticmethod(contrastive_loss)
    _order, _name = "margin reduction name", "contrastive_loss"


@tf.keras.utils.register_keras_serializable("Addons")
def pinball_loss(y_true: Any, y_pred: Any, tau: Any = 0.5) -> Any:
    y_true, y_pred = _floats(y_true, y_pred)
    tau, error = tf.cast(tau, y_pred.dtype)[None], y_true - y_pred
    return tf.reduce_mean(tf.maximum(tau * error, (tau - 1) * error), -1)


@tf.keras.utils.register_keras_serializable("Addons")
class PinballLoss(_FunctionLoss):
    _function = staticmethod(pinball_loss)
    _order, _name = "tau reduction name", "pinball_loss"


@tf.keras.utils.register_keras_serializable("Addons")
def giou_loss(y_true: Any, y_pred: Any, mode: str = "giou") -> Any:
    """Rezatofighi et al. 2019, for boxes of y_min, x_min, y_max and x_max."""

    def area(low: Any, high: Any) -> Any:
        height, width = tf.unstack(tf.maximum(tf.zeros_like(low), high - low), 2, -1)
        return height * width

    y_pred = tf.convert_to_tensor(y_pred)
    boxes = _floats(y_true, y_pred if y_pred.dtype.is_floating else tf.cast(y_pred, "float32"))
    (low, high), (other_low, other_high) = [tf.split(it, 2, -1) for it in boxes]
    shared = area(tf.maximum(other_low, low), tf.minimum(other_high, high))
    union = area(low, high) + area(other_low, other_high) - shared
    hull = area(tf.minimum(other_low, low), tf.maximum(other_high, high)) if mode == "giou" else union
    losses = 1 - tf.math.divide_no_nan(shared, union) + tf.math.divide_no_nan(hull - union, hull)
    return tf.squeeze(losses) if 1 in losses.shape else losses


@tf.keras.utils.register_keras_serializable("Addons")
class GIoULoss(_FunctionLoss):
    _function = staticmethod(giou_loss)
    _order, _name = "mode reduction name", "giou_loss"


def _pairs(labels: Any, embeddings: Any, metric: Any) -> Any:
    """The distances between all examples, and which pairs are of one class and which of two."""
    points = tf.convert_to_tensor(embeddings)
    points = tf.cast(points, "float32") if points.dtype.size < 4 else points
    if callable(metric):
        distances = metric(points)
    elif metric == "angular":
        points = tf.nn.l2_normalize(points, 1)
        distances = tf.maximum(1 - points @ tf.transpose(points), 0)
    else:
        squares = tf.reduce_sum(points**2, 1)
        squares = tf.maximum(squares[:, None] + squares - 2 * points @ tf.transpose(points), 0)
        is_apart = (squares > 0) & ~tf.eye(tf.shape(points)[0], dtype="bool")
        # The root has no gradient at zero.
        distances = tf.where(
            is_apart, squares if metric == "squared-L2" else tf.sqrt(tf.where(is_apart, squares, 1)), 0
        )
    labels = tf.reshape(labels, (-1, 1))
    is_alike = labels == tf.transpose(labels)
    return distances, is_alike & ~tf.eye(tf.shape(points)[0], dtype="bool"), ~is_alike


def _farthest(distances: Any, among: Any) -> Any:
    """The greatest of the chosen ones in each row; the least of all if none is chosen."""
    least = tf.reduce_min(distances, -1, True)
    return tf.reduce_max((distances - least) * tf.cast(among, distances.dtype), -1) + least[..., 0]


@tf.keras.utils.register_keras_serializable("Addons")
def triplet_semihard_loss(y_true: Any, y_pred: Any, margin: Any = 1.0, distance_metric: Any = "L2") -> Any:
    """Schroff et al. 2015: for each positive, the nearest negative beyond it, or else the farthest one."""
    distances, is_positive, is_negative = _pairs(y_true, y_pred, distance_metric)
    is_beyond = is_negative[:, None] & (distances[:, None] > distances[:, :, None])
    nearest = -_farthest(-distances[:, None], is_beyond)
    negative = tf.where(tf.reduce_any(is_beyond, -1), nearest, _farthest(distances, is_negative)[:, None])
    counts = tf.cast(is_positive, distances.dtype)
    loss = tf.reduce_sum(tf.maximum((margin + distances - negative) * counts, 0)) / tf.reduce_sum(counts)
    return tf.cast(loss, tf.convert_to_tensor(y_pred).dtype)


@tf.keras.utils.register_keras_serializable("Addons")
class TripletSemiHardLoss(_FunctionLoss):
    _function = staticmethod(triplet_semihard_loss)
    _order, _reduction = "margin distance_metric name", "none"


@tf.keras.utils.register_keras_serializable("Addons")
def triplet_hard_loss(
    y_true: Any, y_pred: Any, margin: Any = 1.0, soft: bool = False, distance_metric: Any = "L2"
) -> Any:
    """Hermans et al. 2017: for each example, the farthest positive and the nearest negative."""
    distances, is_positive, is_negative = _pairs(y_true, y_pred, distance_metric)
    gap = _farthest(distances, is_positive) + _farthest(-distances, is_negative)
    loss = tf.reduce_mean(tf.nn.softplus(gap) if soft else tf.maximum(gap + margin, 0))
    return tf.cast(loss, tf.convert_to_tensor(y_pred).dtype)


@tf.keras.utils.register_keras_serializable("Addons")
class TripletHardLoss(_FunctionLoss):
    _function = staticmethod(triplet_hard_loss)
    _order, _reduction = "margin soft distance_metric name", "none"


@tf.keras.utils.register_keras_serializable("Addons")
def lifted_struct_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> Any:
    """Song et al. 2016."""
    distances, is_positive, is_negative = _pairs(labels, embeddings, "L2")
    pushes = tf.reduce_logsumexp(tf.where(is_negative, margin - distances, distances.dtype.min), 1)
    pushes = tf.reduce_logsumexp(tf.stack(tf.meshgrid(pushes, pushes)), 0)
    counts = tf.cast(is_positive, distances.dtype)
    return tf.reduce_sum(tf.maximum((pushes + distances) * counts, 0) ** 2) / (2 * tf.reduce_sum(counts))


@tf.keras.utils.register_keras_serializable("Addons")
class LiftedStructLoss(_FunctionLoss):
    _function = staticmethod(lifted_struct_loss)
    _order, _reduction = "margin name", "none"


def _crossentropy_with(likeness: Any, logits: Any) -> Any:
    targets = likeness / tf.reduce_sum(likeness, 1, True)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))


@tf.keras.utils.register_keras_serializable("Addons")
def npairs_loss(y_true: Any, y_pred: Any) -> Any:
    """Sohn 2016, for a matrix of similarities."""
    y_true, y_pred = _floats(tf.reshape(y_true, (-1, 1)), y_pred)
    return _crossentropy_with(tf.cast(y_true == tf.transpose(y_true), y_pred.dtype), y_pred)


@tf.keras.utils.register_keras_serializable("Addons")
class NpairsLoss(_FunctionLoss):
    _function = staticmethod(npairs_loss)
    _order, _name, _reduction = "name", "npairs_loss", "none"


@tf.keras.utils.register_keras_serializable("Addons")
def npairs_multilabel_loss(y_true: Any, y_pred: Any) -> Any:
    y_true, y_pred = _floats(y_true, y_pred)
    return _crossentropy_with(y_true @ tf.transpose(y_true), y_pred)


@tf.keras.utils.register_keras_serializable("Addons")
class NpairsMultilabelLoss(_FunctionLoss):
    _function = staticmethod(npairs_multilabel_loss)
    _order, _name, _reduction = "name", "npairs_multilabel_loss", "none"


def _kappa_loss(y_true: Any, y_pred: Any, num_classes: int, weightage: str = "quadratic", epsilon: float = 1e-6) -> Any:
    y_true, y_pred = _floats(y_true, y_pred)
    grades, power = tf.range(num_classes, dtype=y_pred.dtype), 1 if weightage == "linear" else 2
    observed = tf.reduce_sum(tf.abs(y_true @ grades[:, None] - grades) ** power * y_pred)
    by_chance = tf.reduce_sum(y_true, 0)[:, None] * tf.reduce_mean(y_pred, 0)
    expected = tf.reduce_sum(tf.abs(grades[:, None] - grades) ** power * by_chance)
    return tf.math.log(tf.math.divide_no_nan(observed, expected) + epsilon)


@tf.keras.utils.register_keras_serializable("Addons")
class WeightedKappaLoss(_FunctionLoss):
    """De la Torre et al. 2018."""

    _function = staticmethod(_kappa_loss)
    _order, _name, _reduction = "num_classes weightage name epsilon reduction", "cohen_kappa_loss", "none"
