from functools import partial

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa
from recording import normal, record, seeded

keras = tf.keras
CLASSES = np.array([0, 1, 2, 0, 1, 0, 2, 3])
ONE_HOT, FLAGS, BINARY = (
    np.eye(4, dtype="float32")[CLASSES],
    (normal(8, 4) >= np.median(normal(8, 4), 1, keepdims=True)).astype("int32"),
    CLASSES % 2,
)
BOXES = np.sort(normal(8, 4))


def trained(loss, targets, units=4, activation=None, **options):
    model = seeded(keras.Sequential([keras.Input((5,)), keras.layers.Dense(units, activation)]))
    if hasattr(loss, "get_config"):
        loss = type(loss).from_config(loss.get_config()) if hasattr(keras, "ops") else loss
    model.compile(keras.optimizers.SGD(0.05), loss)
    return model.fit(normal(8, 5), targets, epochs=3, shuffle=False, verbose=0, **options).history["loss"]


def manhattan(points):
    return tf.reduce_sum(tf.abs(points[:, None] - points), -1)


record(
    {
        "focal": partial(trained, tfa.losses.SigmoidFocalCrossEntropy(), FLAGS, 4, "sigmoid"),
        "focal of flat labels": partial(trained, tfa.losses.SigmoidFocalCrossEntropy(True, 0.7, 1.5), BINARY, 1),
        "focal weighted": partial(trained, tfa.losses.SigmoidFocalCrossEntropy(True), FLAGS, sample_weight=CLASSES / 2),
        "focal mean": partial(trained, tfa.losses.SigmoidFocalCrossEntropy(True, reduction="auto"), FLAGS),
        "focal function": partial(trained, tfa.losses.sigmoid_focal_crossentropy, BINARY, 1, "sigmoid"),
        "contrastive": partial(trained, tfa.losses.ContrastiveLoss(2.0), BINARY, 1),
        "pinball": partial(trained, tfa.losses.PinballLoss(tau=0.8), normal(8), 1),
        "giou": partial(trained, tfa.losses.GIoULoss(), BOXES),
        "iou": partial(trained, tfa.losses.GIoULoss("iou"), BOXES),
        "semihard": partial(trained, tfa.losses.TripletSemiHardLoss(0.5), CLASSES),
        "semihard angular": partial(trained, tfa.losses.TripletSemiHardLoss(distance_metric="angular"), CLASSES),
        "hard": partial(trained, tfa.losses.TripletHardLoss(distance_metric="squared-L2"), CLASSES),
        "soft": partial(trained, tfa.losses.TripletHardLoss(soft=True), CLASSES),
        "lifted": partial(trained, tfa.losses.LiftedStructLoss(), CLASSES),
        "kappa": partial(trained, tfa.losses.WeightedKappaLoss(4), ONE_HOT, 4, "softmax"),
        "linear kappa": partial(trained, tfa.losses.WeightedKappaLoss(4, "linear"), ONE_HOT, 4, "softmax"),
        "npairs": lambda: tfa.losses.NpairsLoss()(CLASSES, normal(8, 8)),
        "multilabel npairs": lambda: tfa.losses.NpairsMultilabelLoss()(FLAGS, normal(8, 8)),
        "functions": lambda: [
            tfa.losses.contrastive_loss(BINARY, normal(8), 0.5),
            tfa.losses.giou_loss(BOXES, BOXES[::-1]),
            tfa.losses.giou_loss(BOXES[:1], BOXES[1:2]),
            tfa.losses.lifted_struct_loss(CLASSES, normal(8, 3), 0.3),
            tfa.losses.npairs_loss(CLASSES, normal(8, 8)),
            tfa.losses.npairs_multilabel_loss(FLAGS, normal(8, 8)),
            tfa.losses.pinball_loss(normal(8), BOXES[:, 0]),
            tfa.losses.pinball_loss(normal(8, 1), normal(8, 3), [0.1, 0.5, 0.9]),
            tfa.losses.sigmoid_focal_crossentropy(FLAGS, normal(8, 4), None, 0, True),
            tfa.losses.triplet_hard_loss(CLASSES, normal(8, 3), distance_metric=manhattan),
            tfa.losses.triplet_semihard_loss(CLASSES, normal(8, 3)),
        ],
    }
)
