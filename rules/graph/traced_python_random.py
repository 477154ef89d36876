"""Python or NumPy draws a random number while a function is traced.

The Python code of a `tf.function`, a mapped function or a layer's `call` runs once, to build the graph. A number drawn
there becomes a constant: every element is augmented alike, in every epoch, and nothing raises.

The fix draws from the same distribution with `tf.random`. The numbers then follow `tf.random.set_seed`, not Python's
or NumPy's seed.

## Example

```python
import random

import tensorflow as tf

noisy = tf.data.Dataset.from_tensor_slices([1.0, 2.0]).map(lambda x: x + random.uniform(0, 0.1))
```

## Fixed

```python
import random

import tensorflow as tf

noisy = tf.data.Dataset.from_tensor_slices([1.0, 2.0]).map(lambda x: x + tf.random.uniform([], 0, 0.1))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.lint.findings import Companion, Finding, finding, site_link
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ._draws import drawn_by_tensorflow
from ._number_uses import uses_by_origin


@rule("TFM207", "traced-python-random", keras=(2, 3))
def check(facts: Facts) -> Iterator[Finding | Companion]:
    draws = [call for call in facts.draws if not _is_seed(facts, call) and not _is_kept(call)]
    uses = uses_by_origin(facts) if draws else {}
    for call in draws:
        link = site_link(call.module.path, (call.node.start, call.node.end))
        yield finding(
            call,
            "this is drawn once, when the function is traced, and then never changes",
            evidence=[call.context],
            is_silent=True,
            fix=drawn_by_tensorflow(call),
            advice="draw it with tf.random, or outside the function if one draw is meant",
            link=link,
        )
        for use in uses.get(call, ()):
            yield Companion(link, use.repair or None, f"as a tensor, its result {use.fault}", use.generality)


def _is_seed(facts: Facts, draw: Call) -> bool:
    """A seed for a TensorFlow op is meant to be drawn once."""
    return bool(facts.where(Call, _draw_of_seed, draw))


def _draw_of_seed(call: Call) -> Call | None:
    return getattr(call.value(None, "seed"), "stands_for", None) if call.context.is_graph else None


def _is_kept(draw: Call) -> bool:
    """A draw that is stored for later calls, on the path where nothing is stored yet, is meant to happen once."""
    targets = getattr(draw.statement, "targets", ())
    stored = {nodes.outline(it.base if type(it) is nodes.Subscript else it) for it in targets}
    names = {it.name for it in targets if type(it) is nodes.Attribute}
    tests = [test for test, _ in draw.module.index.conditions(draw.statement)]
    is_lasting = any(type(it) is not nodes.Name or it.id in draw.module.index.reassigned for it in targets)
    return is_lasting and any(
        nodes.outline(part) in stored or getattr(part, "value", None) in names or getattr(part, "name", "") == "built"
        for test in tests
        for part in nodes.walk(test)
    )
