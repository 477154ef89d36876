"""What the saved config of an op layer may contain."""

import base64
import enum
import inspect
import operator
import re
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.util import tf_export

from .op_calls import _home, _Input

_COMPUTING_MODULES = re.compile(
    r"keras\.src\.(legacy\.backend|activations\.activations)|_operator|tensorflow\.python\.framework\.tensor_conversion"
    r"|tensorflow\.python\.ops\.((gen_)?(array|audio|bincount|bitwise|check|clip|ctc|embedding|histogram|image|linalg"
    r"|manip|math|nn|parsing|ragged_\w+|random|random_crop|set|sort|sparse|special_math|spectral|stateless_random"
    r"|string)_ops(_impl|_stack|_v2)?|nn_impl(_distribute)?|numerics|sets_impl|confusion_matrix|linalg\.linalg_impl"
    r"|losses\.losses_impl|numpy_ops\.np_(array|math)_ops|(ragged|signal)\.\w+)"
)
# The few functions of those modules that touch files or state.
_NOT_COMPUTATIONS = re.compile(
    r"ImmutableConst|Inplace|Assign|RefIdentity|TensorsMap|raw_ops\.Empty$"
    r"|backend\.(.*variable|.*_value|.*update|eval|name_scope|(zeros|ones|eye)$)|activations\.(get|.*serialize)"
)
_OPERATORS = re.compile("eq|ne|lt|le|gt|ge|add|sub|mul|truediv|floordiv|mod|pow|matmul|neg|and_|or_|xor|getitem")


def _computation(name: str) -> Any:
    """The op of this name, or None unless it only computes tensors. A model file can call nothing else."""
    owner, _, member = name.rpartition(".")
    owners = {"keras.backend": tf.keras.backend, "keras.activations": keras.activations}
    if owner in owners or (owner == "operator" and _OPERATORS.fullmatch(member)):
        op = vars(owners.get(owner, operator)).get(member)
    elif owner == "tf.RaggedTensor" and member.startswith("from_"):
        op = getattr(tf.RaggedTensor, member, None)
    else:
        op = tf_export.get_symbol_from_name(name[3:]) if name.startswith("tf.") else None  # A lookup in one table.
    computes = inspect.isroutine(op) and _COMPUTING_MODULES.fullmatch(op.__module__)
    return op if computes and not _NOT_COMPUTATIONS.search(name) else None


def _bare(op: Any) -> Any:
    """TensorFlow exports one op under several names, each with its own dispatch and deprecation wrappers."""
    op = getattr(op, "__func__", op)
    return inspect.unwrap(op, stop=lambda outer: not re.search(r"\.python\.util\.|\.weak_tensor_ops", _home(outer)))


def _cannot_save(value: Any) -> Exception:
    return ValueError(
        f"Cannot save or clone an op layer that uses {value!r}: its config holds only tensor computations and "
        "constants. Move this step into a Layer subclass, or use model.save_weights()."
    )


def _array_parts(array: Any) -> list[Any]:
    if array.dtype.kind in "OSU":
        return ["object", list(array.shape), array.ravel().tolist()]
    return [array.dtype.name, list(array.shape), array.astype(array.dtype.newbyteorder("=")).tobytes()]


def _array(dtype: str, shape: list[int], data: Any) -> Any:
    return (np.array(data, object) if dtype == "object" else np.frombuffer(data, dtype)).reshape(shape)


_TYPES = {"bool": bool, "int": int, "float": float}
# Each kind of constant: its type, how it is taken apart, and how it is put together.
_CONSTANTS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "input": (_Input, lambda x: [x.index], _Input),
    "tuple": (tuple, list, lambda *items: items),
    "dict": (dict, lambda x: map(list, x.items()), lambda *items: dict(items)),
    "slice": (slice, lambda x: [x.start, x.stop, x.step], slice),
    "range": (range, lambda x: [x.start, x.stop, x.step], range),
    "ellipsis": (type(...), lambda x: [], lambda: ...),
    "array": (np.ndarray, _array_parts, _array),
    "scalar": (np.generic, lambda x: [np.asarray(x)], lambda array: array[()]),
    "bytes": (bytes, lambda x: [base64.b64encode(x).decode()], base64.b64decode),
    "complex": (complex, lambda x: [x.real, x.imag], complex),
    "dtype": (tf.DType, lambda x: [x.name], tf.as_dtype),
    "numpy_dtype": (np.dtype, lambda x: [x.name], np.dtype),
    "type": (type, lambda x: [x.__name__], _TYPES.__getitem__),
    "shape": (tf.TensorShape, lambda x: [None if x.rank is None else x.as_list()], tf.TensorShape),
    "tensor": (tf.__internal__.EagerTensor, lambda x: [x.numpy(), x.dtype], tf.constant),
    "sparse": (tf.SparseTensor, lambda x: [x.indices, x.values, x.dense_shape], tf.SparseTensor),
    "ragged": (tf.RaggedTensor, lambda x: [x.values, x.row_splits], tf.RaggedTensor.from_row_splits),
}


def _encode(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, type) and issubclass(value, np.generic):
        value = np.dtype(value)
    for kind, (cls, take_apart, _) in _CONSTANTS.items():
        if isinstance(value, cls) and (cls is not type or value in _TYPES.values()):
            return {kind: [_encode(part) for part in take_apart(value)]}
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise _cannot_save(value)


def _decode(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not (isinstance(value, dict) and len(value) == 1 and value.keys() <= _CONSTANTS.keys()):
        raise ValueError(f"Refusing to load an op layer: {value!r} is not a constant.")
    [(kind, parts)] = value.items()
    return _CONSTANTS[kind][2](*_decode(parts))
