"""`get_file` unpacks an archive.

Keras 2 unpacked it beside itself, and returned the archive's path. Keras 3 unpacks it into a new folder and returns
that, so code that looks in the old place silently finds no files. The fix imports a `get_file` that does as before.

## Example

```python
from tensorflow import keras

archive = keras.utils.get_file("cats.zip", "https://example.com/cats.zip", extract=True)
```

## Fixed

```python
from tensorflow import keras

from op_layers import get_file

archive = get_file("cats.zip", "https://example.com/cats.zip", extract=True)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE
from tfmigrate.fixes import edits
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.silent import difference


@rule("TFM196", "extracted-archive", keras=(3,), since=(3, 6), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("keras.utils.get_file"):
        is_unpacked = any(truth(call.value(*it) or FALSE) for it in ((2, "untar"), (7, "extract")))
        # Code that names the new folder was written for Keras 3.
        if is_unpacked and not any("_extracted" in text for text in call.module.index.texts()):
            yield difference(
                call,
                "Keras 3 unpacks the archive into a folder of its own, and returns that folder",
                "unpack it beside the archive",
                [edits.replace(call.module, call.syntax.function, edits.support("get_file"))] if call.syntax else (),
                "code that expects the folder of Keras 3 no longer finds its files",
            )
