"""`isinstance` and its kin. Each test answers True, False, or None where it cannot tell."""

from __future__ import annotations

from collections.abc import Callable

from tfmigrate.analysis.domain import keras_state, symbols
from tfmigrate.analysis.domain.values import (
    Class,
    Const,
    Dataset,
    Function,
    Instance,
    Items,
    Kind,
    Partial,
    Python,
    Symbol,
    Table,
    Tensor,
    Value,
    constant,
)
from tfmigrate.analysis.interpreter import classes
from tfmigrate.knowledge import tables

_SEQUENCES = ("builtins.list", "builtins.tuple", "collections.abc.Sequence", "typing.Sequence", "typing.List")
_MAPPINGS = ("builtins.dict", "collections.abc.Mapping", "typing.Mapping", "typing.Dict")
_SCALARS = {f"builtins.{name}" for name in ("int", "float", "bool", "str", "bytes")}
_TENSOR_TYPES = {
    "tf.Tensor": (Kind.SYMBOLIC, Kind.EAGER),
    "tf.Variable": (Kind.VARIABLE,),
    "np.ndarray": (Kind.NUMPY,),
    "keras.KerasTensor": (Kind.KERAS, Kind.KERAS2),
}
_LAYOUTS = {"tf.SparseTensor": "sparse", "tf.RaggedTensor": "ragged"}
_PLAIN_TYPES = {*_SEQUENCES, *_MAPPINGS, *_SCALARS, *_TENSOR_TYPES, *_LAYOUTS, "tf.data.Dataset"}


def _is_instance(value: Value, types: Value) -> bool | None:
    candidates = types.items if type(types) is Items and types.items else (types,)
    answers = {_is_one(value, candidate) for candidate in candidates}
    return True if True in answers else None if None in answers else False


def _is_one(value: Value, cls: Value) -> bool | None:
    if type(cls) is Class:
        if type(value) is Items and value.record and value.record.cls:
            return cls in value.record.cls.lineage
        if type(value) is Instance and value.cls:
            # An instance that no call created stands for those of all subclasses too.
            return True if cls in value.cls.lineage else False if value.created else None
        return False if type(value) in (Const, Python, Items, Table) or _is_proven(value) else None
    if type(cls) is not Symbol or cls.name not in _PLAIN_TYPES:
        return True if type(cls) is Symbol and type(value) is Instance and value.library == cls else None
    name = cls.name
    if type(value) is Tensor:
        return _is_tensor_of(value, name)
    if type(value) is Items:
        return name in _SEQUENCES and {"builtins.list": "tuple", "builtins.tuple": "list"}.get(name) != value.kind
    if type(value) is Const:
        return name == f"builtins.{type(value.value).__name__}" or (
            name == "builtins.int" and type(value.value) is bool
        )
    if type(value) is Python:
        return None if name in _SCALARS and value.type != "str" else name == f"builtins.{value.type}"
    return {Table: name in _MAPPINGS, Dataset: name == "tf.data.Dataset", Function: False}.get(type(value))


def _is_proven(value: Value) -> bool:
    return type(value) is Tensor and not value.is_likely and not value.may_be_nest


def _is_tensor_of(tensor: Tensor, name: str) -> bool | None:
    if tensor.stands_for or tensor.kind is Kind.EAGER and name == "keras.KerasTensor":
        return None
    if name in _SEQUENCES or name in _MAPPINGS:
        return None if tensor.may_be_nest else False
    if name in _LAYOUTS:
        return tensor.layout == _LAYOUTS[name] or (False if tensor.kind is Kind.NUMPY else None)
    if tensor.kind not in _TENSOR_TYPES.get(name, ()):
        return False
    return None if tensor.may_be_nest or tensor.is_likely or tensor.layout != "dense" else True


def _is_tensor(value: Value, _: Value) -> bool | None:
    if type(value) is Tensor:
        # Keras 2 said yes for a KerasTensor and Keras 3 says no, so both branches matter.
        return value.kind is not Kind.NUMPY if _is_proven(value) and value.kind is not Kind.KERAS else None
    return False if type(value) in (Const, Python, Items, Table) else None


def _is_keras_tensor(value: Value, _: Value) -> bool | None:
    return _is_one(value, Symbol("", "keras.KerasTensor"))


def _has_attribute(value: Value, name: Value) -> bool | None:
    attribute = constant(name)
    if type(value) is Symbol and isinstance(attribute, str) and value.name.startswith(("keras", "tf")):
        return symbols.has_attribute(value, attribute)
    if type(value) is Tensor and attribute == "numpy":
        return {Kind.KERAS: None, Kind.SYMBOLIC: False, Kind.NUMPY: False}.get(value.kind, True)
    if type(value) is Instance and (
        attribute in value.store or (value.cls and classes.lookup(value.cls.lineage, attribute))
    ):
        return True if value.created else None
    if type(value) is Instance and attribute in tables.keras_arguments().members.get(value.role, ()):
        return None if keras_state.is_keras2(value) else True
    return None


def _is_callable(value: Value, _: Value) -> bool | None:
    return True if type(value) in (Function, Partial, Class) else False if type(value) in (Const, Python) else None


TESTS: dict[str, Callable[[Value, Value], bool | None]] = {
    "builtins.isinstance": _is_instance,
    "builtins.hasattr": _has_attribute,
    "builtins.callable": _is_callable,
    "tf.is_tensor": _is_tensor,
    "keras.backend.is_keras_tensor": _is_keras_tensor,
    "keras.utils.is_keras_tensor": _is_keras_tensor,
}
