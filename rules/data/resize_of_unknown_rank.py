"""An image from `decode_image` is resized in a graph, where its rank is unknown.

`tf.io.decode_image` gives three axes for most formats and four for a GIF, so a graph knows no shape for it, and
`tf.image.resize` refuses that.

The fix passes `expand_animations=False`, which always gives three axes. Of an animated GIF, that is the first frame.

## Example

```python
import tensorflow as tf


@tf.function
def load(blob):
    return tf.image.resize(tf.io.decode_image(blob, channels=3), [64, 64])
```

## Fixed

```python
import tensorflow as tf


@tf.function
def load(blob):
    return tf.image.resize(tf.io.decode_image(blob, channels=3, expand_animations=False), [64, 64])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule

from ..shared.graph_code import is_really_symbolic


@rule("TFM303", "resize-of-unknown-rank", keras=(2, 3), raises=[ValueError], errors=["'images' contains no shape"])
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.image.resize", "tf.image.resize_images"):
        image = call.value(0, "images", "image")
        if type(image) is not Tensor or not is_really_symbolic(image) or not image.shape.is_rankless:
            continue
        decoder = next((mark for mark in image.marks if type(mark) is Call and mark.name == "tf.io.decode_image"), None)
        if decoder:
            yield finding(
                call,
                "an image of unknown rank cannot be resized",
                evidence=[
                    decoder.frame.trail(decoder.node, "decode_image gives no static shape", decoder.context.trail),
                    call.context,
                ],
                edited=decoder,
                fix=_as_still_image(decoder),
                advice="give the image a rank with tf.ensure_shape",
            )


def _as_still_image(decoder: Call) -> Fix | None:
    if not decoder.syntax or decoder.is_open or decoder.argument(4, "expand_animations"):
        return None
    edit = edits.add_argument(decoder.module, decoder.syntax, "expand_animations=False")
    return Fix("decode a still image", (edit,), "An animated GIF gives its first frame.")
