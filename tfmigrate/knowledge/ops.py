"""Which functions are TensorFlow ops, counting the `keras.backend` functions built on them."""

from __future__ import annotations

from functools import cache

from tfmigrate.knowledge import tables

_BACKEND = "keras.backend."
_TENSOR_CLASSES = ("tf.SparseTensor", "tf.RaggedTensor.from_", "tf.raw_ops.")


@cache
def is_op(name: str) -> bool:
    """Whether the function computes on tensors with TensorFlow, and so cannot take a KerasTensor."""
    namespace, _, last = name.rpartition(".")
    if namespace == "keras.backend":
        return last[0].islower() and last not in tables.ops().backend.not_ops
    if namespace == "keras.activations":
        return last in tables.ops().raw_activations
    if name.startswith(_TENSOR_CLASSES) or name in tables.ops().other_ops:
        return True
    is_op_namespace = namespace == "tf" or namespace in tables.ops().namespaces
    return is_op_namespace and last[0].islower() and name not in tables.ops().not_ops


def is_wrappable(name: str) -> bool:
    return (
        name not in tables.ops().not_wrappable and name.removeprefix(_BACKEND) not in tables.ops().backend.not_wrappable
    )


@cache
def modelled_as(name: str) -> str:
    """The TensorFlow op whose arguments and result this function shares."""
    namespace, _, last = name.rpartition(".")
    known = {"keras.backend": tables.ops().backend, "keras.ops": tables.ops().keras_ops}.get(namespace)
    if known and (last in known.same_as or last in known.renamed):
        return f"tf.{known.renamed.get(last, last)}"
    return f"tf.reduce_{last}" if known and last in known.reductions else name
