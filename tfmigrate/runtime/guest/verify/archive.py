"""Store records as JSON and plain arrays, so that loading it runs no code."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .inputs import Composite
from .records import Baseline, Call, Gradients, Run, Values, Weight
from .verdict import Place

_RECORDS = {cls.__name__: cls for cls in (Baseline, Call, Composite, Gradients, Place, Run, Values, Weight)}


def save(path: Path, record: Any) -> None:
    arrays: list[Any] = []

    def encode(value: Any) -> Any:
        if isinstance(value, (np.ndarray, np.generic)):
            arrays.append(np.asarray(value))
            return {"array": len(arrays)}
        if dataclasses.is_dataclass(value):
            return {type(value).__name__: [encode(getattr(value, field.name)) for field in dataclasses.fields(value)]}
        if isinstance(value, Mapping):
            return {"dict": [[key, encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": list(map(encode, value))}
        return list(map(encode, value)) if isinstance(value, list) else value

    np.savez(path, np.frombuffer(json.dumps(encode(record)).encode(), np.uint8), *arrays)


def load(path: Path, more: Iterable[type] = ()) -> Any:
    records = _RECORDS | {cls.__name__: cls for cls in more}
    with np.load(path, allow_pickle=False) as arrays:

        def decode(tagged: dict[str, Any]) -> Any:
            [(kind, content)] = tagged.items()
            if kind == "array":
                return arrays[f"arr_{content}"]
            if kind in records:
                return records[kind](*content)
            return dict(content) if kind == "dict" else tuple(content)

        return json.loads(arrays["arr_0"].tobytes(), object_hook=decode)
