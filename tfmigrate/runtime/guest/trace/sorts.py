"""Say what sort of thing a value is. What it holds, such as a string's text or a tensor's numbers, is left out."""

from __future__ import annotations

import itertools
import sys
from types import FunctionType
from typing import Any

from ..project_files import in_keras

_OTHER = {"kind": "other"}
_MOST_ITEMS = 8
_DEEPEST = 3
_EXPORTS = {"_api_export_path": "", "_keras_api_names": "", "_tf_api_names": "tensorflow."}


def sort_of(value: Any, on_keras2: bool, depth: int = 0) -> dict[str, Any]:
    """`on_keras2` says that objects of Keras 2 stand for those that the migrated code will have."""
    cls = type(value)
    if cls in (int, float, str):
        return {"kind": cls.__name__}
    if cls is FunctionType or issubclass(cls, type):
        name = _public_name(value)
        return {"kind": "symbol", "name": name} if name else _OTHER
    if issubclass(cls, (list, tuple, dict)):
        return _of_container(value, on_keras2, depth + 1) if depth < _DEEPEST else _OTHER
    bases = {
        it.__name__: it for it in cls.__mro__ if it.__module__.startswith(("numpy", "tensorflow", "keras", "tf_k"))
    }
    if not on_keras2 and any(it.__module__.startswith("tf_keras") for it in bases.values()):
        return _OTHER
    if "ndarray" in bases or (cls.__name__ == "Series" and cls.__module__.startswith("pandas")):
        return _tensor("NumPy array", value, "dense")
    if "KerasTensor" in bases:
        spec = type(vars(value).get("_type_spec")).__name__
        is_sparse, is_ragged = (vars(value).get(f"_{it}") or it.title() in spec for it in ("sparse", "ragged"))
        return _tensor("KerasTensor", value, "sparse" if is_sparse else "ragged" if is_ragged else "dense")
    if "Variable" in bases or "KerasVariable" in bases:
        is_weight = any(in_keras(it.__module__) for it in bases.values()) and not on_keras2
        return _OTHER if on_keras2 else _tensor("weight" if is_weight else "variable", value, "dense")
    if "DatasetV2" in bases:
        return {"kind": "dataset", "items": [sort_of(value.element_spec, on_keras2, depth)]}
    for name, layout in (("SparseTensor", "sparse"), ("RaggedTensor", "ragged"), ("Tensor", "dense")):
        if name in bases or f"{name}Spec" in bases:
            if name not in bases and not depth:
                return _OTHER
            values = getattr(value, "flat_values", getattr(value, "values", value))
            return _tensor("tensor" if type(values).__name__ == "EagerTensor" else "symbolic tensor", value, layout)
    name = next(filter(None, map(_public_name, bases.values())), "")
    if not name.startswith("keras."):
        return _OTHER
    return {
        "kind": "object",
        "name": name,
        "defined_as": f"{cls.__module__}:{cls.__qualname__}" * (cls not in bases.values()),
    }


def _of_container(value: Any, on_keras2: bool, depth: int) -> dict[str, Any]:
    kind: Any = next(it for it in (list, tuple, dict) if issubclass(type(value), it))
    if hasattr(type(value), "_fields"):
        return _OTHER
    entries = list(itertools.islice(kind.__iter__(value), _MOST_ITEMS + 1))
    if kind is dict:
        if len(entries) > _MOST_ITEMS or any(type(it) is not str for it in entries):
            return _OTHER
        items = [sort_of(dict.__getitem__(value, key), on_keras2, depth) for key in entries]
        return {"kind": "dict", "keys": entries, "items": items}
    items = [sort_of(it, on_keras2, depth) for it in entries]
    return {"kind": kind.__name__, "items": items, "is_longer": len(entries) > _MOST_ITEMS}


def _tensor(kind: str, value: Any, layout: str) -> dict[str, Any]:
    shape, dtype = value.shape, str(getattr(value.dtype, "name", value.dtype))
    sizes = None if getattr(shape, "rank", 0) is None else [getattr(it, "value", it) for it in shape]
    return {
        "kind": kind,
        "dtype": dtype,
        "shape": sizes and [it if it is None else int(it) for it in sizes],
        "layout": layout,
    }


def _public_name(member: Any) -> str:
    """The shortest under which TensorFlow or Keras exports a class or function."""
    if member.__module__ in sys.modules and member.__module__.startswith(("tensorflow.", "keras.", "tf_keras.")):
        for attribute, prefix in _EXPORTS.items():
            names = vars(member).get(attribute) or ()
            if public := [
                it for it in ([names] if isinstance(names, str) else names) if "__" not in it and "._" not in it
            ]:
                return prefix + min(public, key=len)
    return ""
