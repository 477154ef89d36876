"""Uses of the wrapper. Each takes the tensors of DATA, as KerasTensors or as eager tensors.

Even indexing goes through the wrapper, because Keras 3 cannot load its own operators from .h5.
"""

import enum
import functools
import operator
from types import SimpleNamespace

import expect
import numpy as np
import tensorflow as tf
from op_layers import as_layer, sliceable
from tensorflow.python.ops import array_ops, math_ops

K = tf.keras.backend
RANDOM = np.random.default_rng(0)
DATA = {
    "x": RANDOM.normal(size=(2, 4)).astype("float32"),
    "image": RANDOM.uniform(size=(2, 4, 6, 3)).astype("float32"),
    "steps": RANDOM.normal(size=(2, 5, 4)).astype("float32"),
    "double": 1 + RANDOM.uniform(size=(2, 4)) * 1e-9,
    "ids": np.array([[3, 0, 1, 0], [2, 2, 0, 1]], "int32"),
    "big": np.array([[2**40 + 1, -7], [5, 2**53 + 1]], "int64"),
    "flags": np.array([[True, False, True, True], [False, False, True, False]]),
    "text": np.array([["A b"], ["c D e"]], object),
}
ROW = np.array([2, 4, 8, 0.5], "float32")
LARGE = RANDOM.normal(size=(4, 30_000)).astype("float32")


class Axis(enum.IntEnum):
    LAST = -1


def keras_inputs():
    shapes = {name: array.shape[1:] for name, array in DATA.items()} | {"steps": (None, 4)}
    dtypes = {name: tf.as_dtype(array.dtype).name for name, array in DATA.items()}
    return SimpleNamespace(**{name: tf.keras.Input(shapes[name], dtype=dtypes[name], name=name) for name in DATA})


def eager_inputs():
    return SimpleNamespace(**{name: tf.constant(array) for name, array in DATA.items()})


def shape(tensor):
    return as_layer(tf.shape)(tensor)


def unpacked_sizes(t):
    batch, height, width, channels = shape(t.image)
    return as_layer(tf.reshape)(t.image, [batch, height * width, channels])


def sizes_through_floats(t):
    half = as_layer(tf.cast)(as_layer(tf.cast)(shape(t.image)[1:3], tf.float32) * 0.5, tf.int32)
    return as_layer(tf.image.resize)(t.image, half)


def ragged_words(t):
    return as_layer(tf.strings.split)(sliceable(t.text)[:, 0])


CASES = {
    "softmax": lambda t: as_layer(tf.nn.softmax)(t.x),
    "repeated": lambda t: as_layer(tf.reduce_sum)(as_layer(tf.reduce_sum)(t.image, 1), axis=(1, 2), keepdims=True),
    "keywords_only": lambda t: as_layer(tf.where)(y=as_layer(tf.negative)(t.x), x=t.x, condition=t.flags),
    "name_keyword": lambda t: as_layer(tf.abs)(as_layer(tf.identity)(t.x, name="a/b c"), name="a/b c"),
    "positional_name": lambda t: as_layer(tf.nn.relu)(t.x, "not a valid name"),
    "cross_entropy": lambda t: as_layer(tf.nn.softmax_cross_entropy_with_logits)(t.image, t.image),
    "same_tensor_twice": lambda t: as_layer(tf.multiply)(t.x, t.x),
    "list_with_constant": lambda t: as_layer(tf.concat)([t.x, np.ones((2, 1), "float32"), t.x], -1),
    "list_of_one": lambda t: as_layer(tf.stack)([t.x], axis=1),
    "constant_first": lambda t: as_layer(tf.gather)(ROW, t.ids),
    "scalar_result": lambda t: as_layer(tf.reduce_mean)(t.x),
    "no_batch_axis": lambda t: as_layer(tf.transpose)(t.steps, [2, 1, 0]),
    "split": lambda t: as_layer(tf.split)(t.x, [1, 3], axis=1),
    "split_in_one": lambda t: as_layer(tf.split)(t.x, 1, axis=1)[0],
    "top_k": lambda t: as_layer(tf.math.top_k)(t.x, k=2).indices,
    "moments": lambda t: as_layer(tf.nn.moments)(t.image, [1, 2]),
    "float64": lambda t: as_layer(tf.math.log)(t.double),
    "int64": lambda t: as_layer(tf.add)(t.big, 1),
    "integer_mean": lambda t: as_layer(tf.reduce_mean)(t.ids, axis=1),
    "argmax": lambda t: as_layer(tf.argmax)(t.x, -1),
    "bool": lambda t: as_layer(tf.logical_not)(t.flags),
    "strings": lambda t: as_layer(tf.strings.regex_replace)(t.text, b"[a-z]", "é"),
    "complex": lambda t: as_layer(tf.multiply)(as_layer(tf.complex)(t.x, t.x), 1 + 2j),
    "boolean_mask": lambda t: as_layer(tf.boolean_mask)(t.x, t.flags),
    "pad": lambda t: as_layer(tf.pad)(t.x, ((0, 0), [1, 2]), "REFLECT"),
    "conv2d": lambda t: as_layer(tf.nn.conv2d)(t.image, tf.ones((2, 2, 3, 1)), 1, "SAME"),
    "einsum": lambda t: as_layer(tf.einsum)("bi,bti->bt", t.x, t.steps),
    "norm": lambda t: as_layer(tf.norm)(t.x, ord=np.inf, axis=1),
    "divide": lambda t: as_layer(tf.divide)(t.ids, 2),
    "resize": lambda t: as_layer(tf.image.resize)(t.image, (3, 3), tf.image.ResizeMethod.NEAREST_NEIGHBOR),
    "v1_resize": lambda t: as_layer(tf.compat.v1.image.resize_bilinear)(t.image, (3, 3), align_corners=True),
    "v1_reduction": lambda t: as_layer(tf.compat.v1.reduce_max)(t.x, 1),
    "v1_alias": lambda t: as_layer(tf.compat.v1.math.exp)(t.x),
    "internal_import": lambda t: as_layer(array_ops.reshape)(as_layer(math_ops.tanh)(t.x), [-1, 2, 2]),
    "numpy_api": lambda t: as_layer(tf.experimental.numpy.sum)(t.x, axis=1),
    "partial": lambda t: as_layer(functools.partial(tf.reduce_max, axis=0))(t.image, axis=2),
    "partial_holds_tensor": lambda t: as_layer(functools.partial(tf.subtract, t.x))(1.0),
    "mish": lambda t: as_layer(tf.keras.activations.mish)(t.x),
    "stateless_random": lambda t: as_layer(tf.random.stateless_normal)(shape(t.x), seed=[1, 2]),
    "ragged": lambda t: as_layer(tf.strings.reduce_join)(ragged_words(t), axis=1, separator="+"),
    "ragged_constructor": lambda t: as_layer(tf.reduce_sum)(as_layer(tf.RaggedTensor.from_tensor)(t.ids, padding=0), 1),
    # Constants
    "tf_dtype": lambda t: as_layer(tf.cast)(t.x, tf.float16),
    "numpy_dtype": lambda t: as_layer(tf.cast)(t.x, np.dtype("int8")),
    "python_type": lambda t: as_layer(tf.cast)(t.ids, float),
    "tensor_shape": lambda t: as_layer(tf.ensure_shape)(t.x, tf.TensorShape([None, 4])),
    "range": lambda t: as_layer(tf.reduce_sum)(t.image, range(1, 3)),
    "enum": lambda t: as_layer(tf.reduce_sum)(t.image, Axis.LAST),
    "infinity": lambda t: as_layer(tf.where)(t.flags, t.x, float("-inf")),
    "nan_array": lambda t: as_layer(tf.add)(t.x, np.array([np.nan, np.inf, -0.0, 1e-40], "float32")),
    "array_dtype": lambda t: as_layer(tf.gather)(np.array([1, 2, 3, 250], "uint8"), t.ids),
    "scalar_dtype": lambda t: as_layer(tf.fill)(shape(t.x), np.float64(0.1)),
    "strided_array": lambda t: as_layer(tf.matmul)(t.x, LARGE[:, :8:2].T),
    "large_array": lambda t: as_layer(tf.matmul)(t.x, LARGE),
    "string_array": lambda t: as_layer(tf.gather)(np.array(["a", "é", "", "d"]), t.ids),
    "string_tensor": lambda t: as_layer(tf.gather)(tf.constant([b"\xff\0", b"b", b"", b"d"]), t.ids),
    "half_tensor": lambda t: as_layer(tf.gather)(tf.constant([1, 2, 3, 4], tf.float16), t.ids),
    "ragged_constant": lambda t: as_layer(tf.reduce_sum)(
        as_layer(tf.gather)(tf.ragged.constant([[1], [2, 3], [], [4]]), sliceable(t.ids)[:, 0]), axis=1
    ),
    # tf.keras.backend
    "backend_mean": lambda t: as_layer(K.mean)(t.flags, axis=1),
    "backend_var": lambda t: as_layer(K.var)(t.x, axis=-1),
    "backend_sqrt": lambda t: as_layer(K.sqrt)(t.image),
    "backend_softmax": lambda t: as_layer(K.softmax)(t.x),
    "backend_expand_dims": lambda t: as_layer(K.expand_dims)(t.x),
    "backend_concatenate": lambda t: as_layer(K.concatenate)([t.x, t.x]),
    "backend_permute": lambda t: as_layer(K.permute_dimensions)(t.image, (0, 3, 1, 2)),
    "backend_dot": lambda t: as_layer(K.dot)(t.x, tf.constant(LARGE[:, :2])),
    "backend_clip": lambda t: as_layer(K.clip)(t.x, 0, 1),
    "backend_switch": lambda t: as_layer(K.switch)(t.flags, t.x, as_layer(tf.negative)(t.x)),
    "backend_batch_flatten": lambda t: as_layer(K.batch_flatten)(t.image),
    "backend_shape": lambda t: as_layer(K.reshape)(t.image, (-1, as_layer(K.shape)(t.image)[3])),
    # Operators
    "equal": lambda t: as_layer(operator.eq)(t.ids, 0),
    "equal_tensors": lambda t: as_layer(operator.eq)(t.steps, t.steps),
    "equal_string": lambda t: as_layer(operator.eq)(t.text, "A b"),
    "float64_array_left": lambda t: as_layer(operator.mul)(ROW.astype("float64"), t.x),
    "numpy_scalar_left": lambda t: as_layer(operator.sub)(np.float64(2), t.x),
    "integer_division": lambda t: as_layer(operator.truediv)(np.array([1, 2, 3, 4]), as_layer(tf.add)(t.ids, 1)),
    "matmul": lambda t: as_layer(operator.matmul)(LARGE[:3, :5], t.steps),
    **{
        name: lambda t, name=name: as_layer(getattr(operator, name))(ROW, t.x)
        for name in ("eq", "ne", "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge")
    },
    **{
        name: lambda t, name=name: as_layer(getattr(operator, name))(ROW > 3, t.flags)
        for name in ("and_", "or_", "xor")
    },
    "slice_bound": lambda t: sliceable(t.image)[..., None, 1 : shape(t.x)[1] : 2, :],
    "slice_by_data": lambda t: sliceable(t.x)[:, : as_layer(tf.reduce_max)(t.ids)],
    "index_by_data": lambda t: sliceable(t.x)[:, sliceable(t.ids)[0, 0]],
    "slice_of_constant": lambda t: sliceable(tf.constant(LARGE))[:2, : shape(t.steps)[1]],
    # Sizes
    "unpacked_sizes": unpacked_sizes,
    "sizes_through_floats": sizes_through_floats,
    "starred_sizes": lambda t: as_layer(tf.reshape)(t.image, [*shape(t.image)[:-2], 2, 9]),
    "unstacked_sizes": lambda t: as_layer(tf.zeros)(as_layer(tf.unstack)(shape(t.image))[:3]),
    "joined_sizes": lambda t: as_layer(tf.ones)(as_layer(tf.concat)([shape(t.steps)[1:], [3]], 0)),
    "int64_sizes": lambda t: as_layer(tf.ones)(as_layer(tf.cast)(shape(t.image), tf.int64)),
    "size_arithmetic": lambda t: as_layer(tf.tile)(t.x, [1, (2 + 3 * shape(t.x)[1] - 1) % 5]),
    "size_division": lambda t: shape(t.x)[1] / 3,
    "reversed_sizes": lambda t: as_layer(tf.reverse)(shape(t.steps), [0]),
    "scaled_sizes": lambda t: as_layer(tf.image.resize)(t.image, np.array([2, 3]) * shape(t.image)[1:3]),
    "slice_sizes": lambda t: as_layer(tf.slice)(t.image, [0, 1, 0, 0], [-1, shape(t.x)[1] - 2, -1, 2]),
    "size_and_rank": lambda t: as_layer(tf.zeros)(
        [as_layer(tf.size)(sliceable(t.image)[0]), as_layer(tf.rank)(t.steps)]
    ),
    "range_of_size": lambda t: as_layer(tf.range)(shape(t.image)[2]),
    "unknown_rank": lambda t: as_layer(tf.reduce_sum)(as_layer(tf.squeeze)(sliceable(t.image)[:, :1]) * 2.0, axis=2),
}

# Keras 2 could not build these.
KERAS_3_CASES = {
    "raw_op": lambda t: as_layer(tf.raw_ops.LeakyRelu)(features=t.x, alpha=0.5),
    "signal": lambda t: as_layer(tf.signal.rfft)(t.x),
    "numpy_type": lambda t: as_layer(tf.cast)(t.x, np.float64),
    "stacked_sizes": lambda t: as_layer(tf.reshape)(t.steps, as_layer(tf.stack)([-1, shape(t.steps)[2] // 2])),
    "negative_size": lambda t: sliceable(t.image)[:, :, -shape(t.x)[1] :],
    "numpy_api_type": lambda t: as_layer(tf.experimental.numpy.asarray)(t.x, float),
    "hard_silu": lambda t: as_layer(tf.keras.activations.hard_silu)(t.x),
    "sparsemax": lambda t: as_layer(tf.keras.activations.sparsemax)(t.x),
    "convert": lambda t: as_layer(tf.convert_to_tensor)([t.x, t.x]),
    "dict_values": lambda t: as_layer(tf.add_n)({"a": t.x, "b": t.x}.values()),
    "bfloat16": lambda t: as_layer(tf.cast)(as_layer(tf.gather)(tf.constant(ROW, tf.bfloat16), t.ids), "float32"),
    "sparse": lambda t: as_layer(tf.sparse.to_dense)(as_layer(tf.sparse.from_dense)(t.ids)),
    "sparse_constant": lambda t: as_layer(tf.sparse.sparse_dense_matmul)(t.x, tf.sparse.from_dense(tf.eye(4) * 2)),
    "random_algorithm": lambda t: as_layer(tf.random.stateless_uniform)(
        shape(t.x), [1, 2], alg=tf.random.Algorithm.PHILOX
    ),
}

if (3,) < expect.RELEASE < (3, 6):  # No complex dtypes yet.
    CASES.pop("complex"), KERAS_3_CASES.pop("signal")
if not hasattr(tf.keras.activations, "sparsemax"):
    KERAS_3_CASES.pop("sparsemax")
