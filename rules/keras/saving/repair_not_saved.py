"""A model is loaded that had a repair which its file does not keep.

The fixes of TFM182, TFM183, TFM184 and TFM188 change an object, not its class, so that its file loads without the
support code. The loaded model silently lacks them. The finding follows those fixes, and its own applies them again.

## Example

```python
from op_layers import keeping_mask
from tensorflow import keras

keras.Sequential([keeping_mask(keras.layers.LSTM(2, return_sequences=True))]).save("tagger.keras")
model = keras.models.load_model("tagger.keras")
```

## Fixed

```python
from op_layers import keeping_mask
from tensorflow import keras

keras.Sequential([keeping_mask(keras.layers.LSTM(2, return_sequences=True))]).save("tagger.keras")
model = keeping_mask(keras.models.load_model("tagger.keras"))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.silent import difference
from . import _saving

# Each function, and the methods of the loaded model whose results depend on it; none stands for all.
_PIECES = {
    "keeping_mask": (),
    "containing_mode": (),
    "summing_repeated_ids": ("fit", "train_on_batch"),
    "count_frozen_penalties": ("fit", "evaluate"),
}


@rule("TFM119", "repair-not-saved", keras=(3,), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    loads = list(_saving.model_loads(facts))
    for piece, methods in _PIECES.items():
        repaired = queries.given_to(facts, piece)
        for save in _saving.of_models(facts) if repaired else ():
            yield from (
                Companion(f"{piece} {key}", ()) for key in (save.path.key if save.path.is_named else "unnamed", "any")
            )
        for path in loads:
            call, model = path.call, path.call.result
            is_compiled_anew = piece == "summing_repeated_ids" and facts.calls_on(model, "compile")
            if model in repaired or is_compiled_anew or (methods and not facts.calls_on(model, *methods)):
                continue
            for key in (path.key, "unnamed") if path.is_named else ("any",):
                found = difference(
                    call,
                    f"the project saves a model after {piece}(), which the file does not keep",
                    "call it again",
                    edits.wrap(call.module, call.node, piece),
                    "the loaded model computes as the saved one did",
                )
                yield replace(found, link=f"{piece} {key}", awaits_companion=True)
