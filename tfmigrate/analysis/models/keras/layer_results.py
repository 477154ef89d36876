"""The shapes that Keras's own layers and `keras.ops` give for real tensors."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Tensor, Value, constant, tensors_in
from tfmigrate.analysis.models.tensorflow import library_objects, op_results
from tfmigrate.knowledge.ops import modelled_as

_SAME_SHAPE = ("Dropout", "Normalization", "ReLU", "Softmax", "GaussianNoise", "Rescaling")
_LOOKUPS = ("StringLookup", "IntegerLookup", "Hashing")


def describe(frame: Frame, call: Call, made: Call, result: Tensor) -> None:
    name, source = made.name.removeprefix("keras.layers."), call.first()
    if type(source) is not Tensor or source.may_be_nest or source.shape.is_rankless:
        return
    shape = tensors.shape_of(source)
    if name in _LOOKUPS and constant(made.value(None, "output_mode"), "int") == "int":
        library_objects.looked_up(frame, call, result)
    elif source.layout != "dense":
        return
    elif name == "Dense":
        result.known_shape = shape.with_dim(-1, tensors.dim_from(made.value(0, "units") or UNKNOWN))
    elif name == "Embedding":
        result.known_shape = shape.inserting(-1, tensors.dim_from(made.value(1, "output_dim") or UNKNOWN))
    elif name.endswith(_SAME_SHAPE) and name != "Normalization":
        result.known_shape = shape.loosened()


def of_keras_op(frame: Frame, call: Call, result: Tensor) -> Value:
    result.may_be_nest, result.producer = False, call
    found = op_results.describe(frame, call, modelled_as(call.name), result)
    if type(found) is Tensor and call.name != "keras.ops.cast":
        # Keras promotes dtypes where TensorFlow refuses them.
        is_kept = tensors.is_float(found.dtype) and {it.dtype for it in tensors_in(*call.values)} == {found.dtype}
        found.dtype, found.content = found.dtype if is_kept else None, None
    return found
