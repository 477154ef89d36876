"""The names of op layers, which loss dicts and get_layer() rely on."""

import re

import keras
from tensorflow.python.util import tf_export

from .op_calls import _Call, _Input, _public_name

# Keras 2 named a layer after the innermost op that ran.
_INNER_OPS = """
    operator.eq=__operators__.eq operator.ne=__operators__.ne operator.add=__operators__.add
    operator.getitem=__operators__.getitem operator.sub=math.subtract operator.mul=math.multiply
    operator.floordiv=floor_div operator.mod=math.floormod operator.matmul=linalg.matmul operator.neg=math.negative
    operator.lt=math.less operator.le=math.less_equal operator.gt=math.greater operator.ge=math.greater_equal
    operator.and_=math.logical_and operator.or_=math.logical_or operator.xor=math.logical_and
    reflected.lt=math.greater reflected.le=math.greater_equal reflected.gt=math.less reflected.ge=math.less_equal
    reflected.getitem=strided_slice nn.softmax_cross_entropy_with_logits=nn.softmax_cross_entropy_with_logits_v2
    math.divide=math.truediv math.floordiv=floor_div math.logical_xor=math.logical_and linalg.matvec=squeeze
    nn.moments=squeeze nn.max_pool=nn.max_pool2d activations.mish=math.multiply backend.var=math.reduce_variance
    backend.clip=clip_by_value backend.concatenate=concat backend.permute_dimensions=transpose backend.flatten=reshape
    backend.dot=linalg.matmul backend.batch_dot=linalg.matmul backend.repeat=tile backend.repeat_elements=concat
    backend.random_normal=random.normal backend.random_uniform=random.uniform backend.resize_images=image.resize
    backend.switch=where backend.spatial_2d_padding=pad backend.hard_sigmoid=clip_by_value
"""
_RENAMED = dict(pair.split("=") for pair in _INNER_OPS.split())
_V1_OPS = re.compile(
    r"boolean_mask|floor_div|gather|gather_nd|norm|pad|shape|size|squeeze|transpose"
    r"|nn\.(conv2d|crelu|sigmoid_cross_entropy_with_logits|softmax_cross_entropy_with_logits_v2)"
)


def _keras2_name(call: _Call) -> str:
    name = re.sub(r"^tf\.(compat\.v1\.(?=math))?|^keras\.", "", _public_name(call.op))
    if name.startswith("operator.") and not isinstance(call.args[0], _Input):
        name = _RENAMED.get(f"reflected.{call.op.__name__}", name)
    name = _RENAMED.get(name, name)
    if name.startswith(("backend.", "operator.", "experimental.numpy.")):
        guesses = (prefix + call.op.__name__ for prefix in ("math.reduce_", "math.", "nn.", "random.", ""))
        inner = next(filter(None, map(tf_export.get_symbol_from_name, guesses)), None)
        name = tf_export.get_canonical_name_for_symbol(inner) if inner else name.replace("backend", "keras.backend")
    return f"tf.compat.v1.{name}" if _V1_OPS.fullmatch(name) else f"tf.{name}"


def _claim(name: str) -> bool:
    """Whether no op layer has had this name since the last clear_session()."""
    return bool(keras.backend.get_uid(f"op_layers/{name}") == 1)


def _unused_name(stem: str) -> str:
    while True:
        count = keras.backend.get_uid(stem) - 1
        name = f"{stem}_{count}" if count else stem
        if _claim(name):
            return name
