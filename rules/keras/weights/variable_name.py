"""Code picks or files weights by their `name`.

In Keras 2 it was `dense/kernel:0`, and in Keras 3 it is `kernel`. So a test for a layer's name silently never holds,
and the keys of a dict collide. The fix imports a function that gives the whole name. A test for a word such as
`"bias"`, which both names have, is not reported.

## Example

```python
from tensorflow import keras


def tuned(model: keras.Model):
    return [weight for weight in model.weights if "head" in weight.name]
```

## Fixed

```python
from tensorflow import keras

from op_layers import variable_name


def tuned(model: keras.Model):
    return [weight for weight in model.weights if "head" in variable_name(weight)]
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Facts
from tfmigrate.analysis.domain.values import constant
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared.silent import difference

_OWN_NAMES = "kernel bias gamma beta embeddings moving_mean moving_variance recurrent_kernel depthwise_kernel alpha"
_SHOWING = ("print", "format", "info", "debug", "warning", "write")


@rule("TFM189", "variable-name", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for read in facts.of(AttributeRead):
        if read.name == "name" and type(read.node) is nodes.Attribute and _decides(facts, read):
            if any(queries.is_keras3(it, *queries.LAYERS) for it in keras_state.owners_of(read.base)):
                yield difference(
                    read,
                    'a weight is named "kernel" in Keras 3, where it was "dense/kernel:0"',
                    "use the whole name",
                    edits.as_function(read.module, read.node, edits.support("variable_name")),
                    "the name holds those of the layers again, as in Keras 2",
                )


def _decides(facts: Facts, read: AttributeRead) -> bool:
    """Whether more than a message depends on the part of the name that is gone."""
    index = read.module.index
    for outer in index.around(read.node):
        if type(outer) is nodes.Chain and outer.operators in (("in",), ("not in",)):
            word = outer.operands[0]
            given = [str(constant(it.value(None, "name"), "")) for it in facts.method_calls("add_weight")]
            return not (type(word) is nodes.Literal and any(str(word.value) in it for it in (_OWN_NAMES, *given)))
        if type(outer) is nodes.Call and index.name_of(outer.function) in _SHOWING or outer is read.statement:
            return outer is read.statement and not (type(outer) is nodes.Simple and outer.keyword == "raise")
    return True
