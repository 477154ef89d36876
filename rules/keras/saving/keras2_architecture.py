"""A model is built from JSON that the program does not write itself.

Keras 3 cannot read what Keras 2's `to_json` wrote. There is no automatic fix, since the file has to change:
[convert](convert.md) it with its weights, by `tfmigrate convert model.json weights.h5 --output-dir converted`.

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
from tfmigrate.source.saved_files import convert_line


@rule(
    "TFM129",
    "keras2-architecture",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError],
    restores_keras2=True,
    errors=["Could not locate class '(Functional|Sequential|Model)'"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    if any(facts.method_calls("to_json")) or "to_json" in facts.root.index.words():
        return
    for call in facts.calls_to("keras.models.model_from_json"):
        index = call.module.index
        names = [it for it in index.strings(index.function_around(call.node)).values() if it.endswith(".json")]
        yield finding(
            call,
            "Keras 3 cannot read this if Keras 2 wrote it",
            is_certain=False,
            rests_on_guess=False,
            advice=f"run {convert_line(names[0] if len(names) == 1 else 'FILE.json')}, and load the result",
        )
