"""A library that works only with Keras 2 meets Keras 3.

TensorFlow Hub, Probability's layers, Model Optimization, Decision Forests and the TensorFlow models of Transformers
build on the `tf_keras` package, whatever `tf.keras` is. Their layers are refused by a Keras 3 model or, in a subclass,
silently neither trained nor saved. Recommenders and GNN cannot even be imported. Other uses, such as a distribution in
a loss, work beside Keras 3 and get no finding.

Such a program cannot move to Keras 3, so the faults that only Keras 3 has are not reported in it. The fix
[moves it to `tf_keras`](migrating.md#staying-on-keras-2), with all the files that imports connect it to. It is unsafe,
and an exception to the promise that fixed code runs on TensorFlow 2.15 too: the code gets a new requirement, and needs
TensorFlow 2.16 or later. To stay on Keras 3 and replace the library yourself, ignore this rule.

## Example

```python
import tensorflow_hub as hub
from tensorflow import keras

model = keras.Sequential([hub.KerasLayer("encoder"), keras.layers.Dense(2)])
```

## Fixed

```python
import tensorflow_hub as hub
import tf_keras as keras

model = keras.Sequential([hub.KerasLayer("encoder"), keras.layers.Dense(2)])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact, Facts, SymbolUse
from tfmigrate.analysis.domain.values import Instance, Trail
from tfmigrate.fixes import tf_keras
from tfmigrate.fixes.fix import Fix, Move
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from . import _meetings


@rule(
    "TFM501",
    "legacy-library",
    keras=(3,),
    on_tf_keras=True,
    errors=[
        r"Only instances of `keras.Layer` can be added.*<(tensorflow_hub|tensorflow_probability|transformers)\.",
        "`prune_low_magnitude` can only prune an object of the following types",
        "`to_quantize` can only either be a keras Sequential or Functional model",
        r"Data of type <class 'keras\.[\w.]+KerasTensor'> is not allowed",
        "requires tf.keras to be Keras version 2",
        r"(?s)(tensorflow_hub|tensorflow_probability)/.*(A KerasTensor (is symbolic|cannot)|no attribute 'rank')",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    libraries = tables.legacy_libraries()
    for use in facts.of(SymbolUse):
        name = use.symbol.path.partition(".")[0]
        if name in libraries and libraries[name].needs_variable and type(use.node) is nodes.Alias:
            is_the_project = use.frame.run.library.locate(use.module.path, name)
            if not use.module.on_keras2 and not is_the_project and "ImportError" not in use.context.caught:
                yield _finding(use, name, "cannot be imported with Keras 3")
    for meeting in _meetings.meetings(facts):
        if name := meeting.library or "":
            made = meeting.old.created if type(meeting.old) is Instance else None
            trail = made.frame.trail(made.node, f"{libraries[name].title} makes this for Keras 2") if made else None
            what = "is neither trained nor saved by a model of" if meeting.is_silent else "meets"
            yield _finding(
                meeting.fact, name, f"works only with Keras 2, and {what} Keras 3 here", trail, meeting.is_silent
            )


def _finding(fact: Fact, name: str, fault: str, trail: Trail | None = None, is_silent: bool = False) -> Finding:
    library = tables.legacy_libraries()[name]
    title = f"set {tf_keras.VARIABLE}" if library.needs_variable else "move the program to tf_keras"
    caveat = tf_keras.CAVEAT + f", and {library.requires}" * bool(library.requires)
    return finding(
        fact,
        f"{library.title} {fault}",
        evidence=[trail],
        may_work=library.sets_variable and _names_keras_late(fact, name),
        is_silent=is_silent,
        fix=Fix(title, (), caveat, move=Move.VARIABLE)
        if library.needs_variable
        else _meetings.move(fact, title, caveat),
        advice="; ".join(filter(None, [title, library.otherwise])),
    )


def _names_keras_late(fact: Fact, library: str) -> bool:
    """Whether the file only ever writes `tf.keras.X`, which the library's import may have turned into Keras 2."""
    index = fact.module.index
    return index.imports(library) and not index.imports("keras") and not index.imports("tensorflow.keras")
