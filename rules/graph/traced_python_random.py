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

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.values import Items, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import has_comment, source
from tfmigrate.knowledge import numpy_functions
from tfmigrate.lint.findings import Companion, Finding, finding, site_link
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ._number_uses import uses_by_origin


@rule("TFM207", "traced-python-random", keras=(2, 3))
def check(facts: Facts) -> Iterator[Finding | Companion]:
    draws = [call for call in facts.draws if not _is_seed(facts, call) and not _is_kept(call)]
    uses = uses_by_origin(facts) if draws else {}
    for call in draws:
        link = site_link(call.module.path, (call.node.start, call.node.end))
        text = _tensorflow_form(call)
        caveat = "The numbers now follow tf.random.set_seed."
        yield finding(
            call,
            "this is drawn once, when the function is traced, and then never changes",
            evidence=[call.context],
            is_silent=True,
            fix=Fix("draw it with tf.random", (edits.replace(call.module, call.node, text),), caveat) if text else None,
            advice="draw it with tf.random, or outside the function if one draw is meant",
            link=link,
        )
        for use in uses.get(call, ()):
            yield Companion(link, use.repair or None, f"as a tensor, its result {use.fault}", use.generality)


def _is_seed(facts: Facts, draw: Call) -> bool:
    """A seed for a TensorFlow op is meant to be drawn once."""
    seeds = (call.value(None, "seed") for call in facts.of(Call) if call.context.is_graph)
    return any(getattr(seed, "stands_for", None) is draw for seed in seeds)


def _is_kept(draw: Call) -> bool:
    """A draw that is stored for later calls, on the path where nothing is stored yet, is meant to happen once."""
    targets = getattr(draw.statement, "targets", ())
    stored = {nodes.outline(getattr(it, "base", it) if type(it) is nodes.Subscript else it) for it in targets}
    names = {it.name for it in targets if type(it) is nodes.Attribute}
    tests = [test for test, _ in draw.module.index.conditions(draw.statement)]
    is_lasting = any(type(it) is not nodes.Name or it.id in draw.module.tree.reassigned for it in targets)
    return is_lasting and any(
        nodes.outline(part) in stored or getattr(part, "value", None) in names or getattr(part, "name", "") == "built"
        for test in tests
        for part in nodes.walk(test)
    )


def _tensorflow_form(call: Call) -> str | None:
    form = numpy_functions.draw_form(call.method or call.name)
    if (
        form is None
        or call.is_open
        or not call.syntax
        or not all(it.node for it in call.arguments)
        or has_comment(call.module, call.node)
    ):
        return None
    given = {
        name: argument for position, name in enumerate(form.parameters) if (argument := call.argument(position, name))
    }

    def text(argument: Argument | None, default: str) -> str:
        return source(call.module, argument.node.value) if argument and argument.node else default

    size = given.get("size")
    if form.parameters == ("*",):
        shape = f"[{', '.join(text(argument, '') for argument in call.arguments)}]"
    elif len(given) != len(call.arguments):
        return None
    elif size is None or is_none(size.value):
        shape = "[]"
    else:
        shape = f"[{text(size, '')}]" if tensors.shape_of(size.value).rank == 0 else text(size, "")
    first, second = ([given.get(name) for name in form.parameters if name != "size"] + [None, None])[:2]
    if form.kind != "choice" and any(
        it and (type(it.value) is Items or tensors.shape_of(it.value).dims) for it in (first, second)
    ):
        return None  # NumPy draws once for each item of an array of bounds
    if form.kind in ("uniform", "normal"):
        bounds = f", {text(first, '0')}, {text(second, '1')}" if first or second else ""
        return f"{TF}.random.{form.kind}({shape}{bounds})"
    if form.kind == "choice":
        choices = first.value if first else None
        if (
            type(choices) is not Items
            or not choices.items
            or tensors.dtype_of(choices) in (None, "string")
            or not edits.is_pure(call.syntax.arguments[0])
        ):
            return None
        listed = text(first, "")
        count = len(choices.items) if choices.node is call.syntax.arguments[0].value else f"len({listed})"
        return f"{TF}.gather({listed}, {TF}.random.uniform({shape}, 0, {count}, {TF}.int32))"
    low, high = (text(first, ""), text(second, "")) if second else ("0", text(first, ""))
    if form.kind == "closed":
        high = (
            str(int(high) + 1)
            if high.isdigit()
            else f"{high} + 1"
            if second and second.node and edits.is_atom(second.node.value)
            else f"({high}) + 1"
        )
    return f"{TF}.random.uniform({shape}, {low}, {high}, {TF}.int32)"
