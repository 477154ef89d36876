"""`fit_generator`, `evaluate_generator` or `predict_generator` is called.

Keras 3 has only `fit`, `evaluate` and `predict`, which take generators too. Their parameters differ: the second
argument of `fit_generator` is the number of steps, and that of `fit` the targets. The fix renames the method and adds
the keywords.

## Example

```python
from tensorflow import keras


def train(model: keras.Model, batches):
    model.fit_generator(batches, 100, epochs=2)
```

## Fixed

```python
from tensorflow import keras


def train(model: keras.Model, batches):
    model.fit(batches, steps_per_epoch=100, epochs=2)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import signatures


@rule(
    "TFM140",
    "generator-method",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=["has no attribute '(fit|evaluate|predict)_generator'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.model_methods(facts, "fit_generator", "evaluate_generator", "predict_generator"):
        method = call.method.removesuffix("_generator")
        yield finding(
            call,
            f"Keras 3 has no {call.method}",
            fix=_fix(call, method),
            advice=f"call {method}(), with keywords for all arguments but the first",
        )


def _fix(call: Call, method: str) -> Fix | None:
    module, syntax, moved = call.module, call.syntax, signatures.moved_parameters(f"Model.{call.method}")
    keywords = signatures.by_keyword(call, *moved) if moved else None
    if syntax is None or type(syntax.function) is not nodes.Attribute or moved is None or keywords is None:
        return None
    changes = [edits.replace(module, queries.name_in(syntax.function), method), *keywords]
    if data := call.argument(None, "generator"):
        if data.node is None:
            return None
        changes.append(edits.replace(module, queries.keyword_in(data.node), "x"))
    is_quiet = method != "fit" and not call.argument(1 + moved[1].index("verbose"), "verbose")
    if is_quiet and not any(argument.star for argument in syntax.arguments):
        changes.append(edits.add_argument(module, syntax, "verbose=0"))
    return Fix(f"call {method}()", tuple(changes))
