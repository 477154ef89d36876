from functools import partial

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa
from recording import normal, record

BATCH, VALUES = normal(2, 6, 7, 3), tf.constant(normal(3, 5))
BYTES = np.random.RandomState(0).randint(0, 200, (2, 30, 30, 3)).astype("uint8")
LENGTHS, TAGS = np.array([5, 1, 3]), np.random.RandomState(0).randint(0, 4, (3, 5))


def every_rank(function, *args, **options):
    """On a batch, an image, one without channels, bytes, and in a graph that does not know the rank."""
    traced = tf.function(lambda it: function(it, *args, **options), input_signature=[tf.TensorSpec(None)])
    images = [BATCH, BATCH[0], BATCH[0, ..., 0], BYTES[:, :5, :6]]
    return [function(tf.constant(it), *args, **options) for it in images], traced(BATCH[0])


def with_gradient(function, *values):
    values = list(map(tf.constant, values))
    with tf.GradientTape() as tape:
        tape.watch(values)
        result = function(*values)
        total = tf.reduce_sum(tf.sin(result))
    return result, list(map(tf.convert_to_tensor, tape.gradient(total, values)))


def likelihood(scores, moves):
    return tfa.text.crf_log_likelihood(scores, TAGS, LENGTHS, moves)[0]


def decoded():
    tags, score = tfa.text.crf_decode(normal(3, 5, 4), normal(4, 4), LENGTHS)
    return tags, score, tfa.text.viterbi_decode(normal(5, 4), normal(4, 4))


def composed():
    turn, shift = tfa.image.angles_to_projective_transforms(0.4, 6.0, 7.0), [[1.0, 2.0], [0.0, -1.0]]
    rows = tfa.image.compose_transforms([turn, tfa.image.translations_to_projective_transforms(shift)])
    return rows, tfa.image.transform(BATCH, rows, "bilinear", "reflect", (4, 5))


def cut_at_random():
    return tf.reduce_sum(tfa.image.random_cutout(tf.ones((9, 8, 8, 1)), (2, 4)), (1, 2, 3))


ACTIVATIONS = {
    "gelu": tfa.activations.gelu,
    "called gelu": lambda it: tfa.activations.gelu(it),
    "hardshrink": tfa.activations.hardshrink,
    "lisht": tfa.activations.lisht,
    "mish": tfa.activations.mish,
    "rrelu": partial(tfa.activations.rrelu, training=False),
    "snake": tfa.activations.snake,
    "softshrink": tfa.activations.softshrink,
    "sparsemax": tfa.activations.sparsemax,
    "tanhshrink": tfa.activations.tanhshrink,
}

record(
    {
        **{name: partial(with_gradient, it, VALUES) for name, it in ACTIVATIONS.items()},
        "rotate": partial(every_rank, tfa.image.rotate, 0.5),
        "rotate each": lambda: tfa.image.rotate(BATCH, [0.3, -1.0], "BILINEAR", fill_value=2),
        "translate": partial(every_rank, tfa.image.translate, [1.5, -2], "bilinear", "nearest"),
        "composed": composed,
        "translate_xy": lambda: tfa.image.translate_xy(BYTES[0], [3, -2], [9, 8, 7]),
        "shear": lambda: [it(BYTES[0], 0.3, [1, 2, 3]) for it in (tfa.image.shear_x, tfa.image.shear_y)],
        "gaussian": partial(every_rank, tfa.image.gaussian_filter2d),
        "even gaussian": lambda: tfa.image.gaussian_filter2d(BATCH, (4, 3), (0.5, 2.0), "CONSTANT", 1),
        "mean": partial(every_rank, tfa.image.mean_filter2d, (2, 3), "SYMMETRIC"),
        "median": partial(every_rank, tfa.image.median_filter2d),
        "even median": lambda: tfa.image.median_filter2d(BATCH, 2),
        "cutout": lambda: [tfa.image.cutout(BATCH, 4, it, 5) for it in ((1, 2), [[0, 6], [3, 3]])],
        "random cutout": cut_at_random,
        "blend": lambda: [tfa.image.blend(*BYTES, it) for it in (0.0, 0.3, 1.0, 1.7)],
        "sharpness": lambda: [tfa.image.sharpness(it, 1.5) for it in (BYTES, BYTES[0])],
        "equalize": lambda: [tfa.image.equalize(it) for it in (BYTES, BYTES[0], BYTES[0, :5, :5, 0])],
        "interpolate": lambda: tfa.image.interpolate_bilinear(BATCH, 3 * normal(2, 5, 2), "xy"),
        "warp": partial(with_gradient, tfa.image.dense_image_warp, BATCH, normal(2, 6, 7, 2)),
        "likelihood": partial(with_gradient, likelihood, normal(3, 5, 4), normal(4, 4)),
        "decoded": decoded,
    }
)
