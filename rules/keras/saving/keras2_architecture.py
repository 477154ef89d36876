"""A model is built from JSON that the program does not write itself.

Keras 3 cannot read what Keras 2's `to_json` wrote. There is no automatic fix, since the file has to change: load it
once with the `tf_keras` package and save the model as `.h5`, or build the model in code.

## Example

```python
from pathlib import Path

from tensorflow import keras

model = keras.models.model_from_json(Path("shipped.json").read_text())
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule


@rule(
    "TFM129",
    "keras2-architecture",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError],
    restores_keras2=True,
    errors=["Could not locate class '(Functional|Sequential|Model)'", r"keras\.(src\.)?engine\.\w+ cannot be imported"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    if any(facts.method_calls("to_json")) or "to_json" in facts.root.index.words():
        return
    for call in facts.calls_to("keras.models.model_from_json"):
        yield finding(
            call,
            "Keras 3 cannot read this if Keras 2 wrote it",
            is_certain=False,
            rests_on_guess=False,
            advice="load it once with the tf_keras package and save the model as .h5, or build the model in code",
        )
