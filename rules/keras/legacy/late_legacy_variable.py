"""`TF_USE_LEGACY_KERAS` is set after TensorFlow has been imported.

By then `tf.keras` may be Keras 3. Just after `import tensorflow` it half works: `tf.keras` is Keras 2 until an import
from `tensorflow.keras` turns it back. The fix sets the variable first. It is unsafe, since it changes which Keras runs.

## Example

```python
import os

from tensorflow.keras import layers

os.environ["TF_USE_LEGACY_KERAS"] = "1"
dense = layers.Dense(2, name="head/dense")
```

## Fixed

```python
import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"
from tensorflow.keras import layers

dense = layers.Dense(2, name="head/dense")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact, Facts
from tfmigrate.analysis.domain.state import Library, Module
from tfmigrate.fixes import edits, tf_keras
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_SET = "the variable"


@rule("TFM504", "late-legacy-variable", keras=(3,), on_tf_keras=True)
def check(facts: Facts) -> Iterator[Finding]:
    module, frame, loaded = facts.root, facts.top, []
    for statement in module.tree.body if module.on_keras2 and frame else ():
        assert frame is not None
        events = list(_events(frame.run.library, module, statement, {module.path}))
        if _SET not in events:
            loaded += events
            continue
        if loaded:
            is_own = _sets(module, statement)
            is_plain = not is_own or not isinstance(statement, nodes.Block)
            changes = (*tf_keras.set_variable(module), *[edits.remove_statement(module, statement)] * is_own)
            caveat = "the code runs on tf_keras from its first line"
            yield finding(
                Fact(frame, frame.context, statement, None, statement),
                f"{tf_keras.VARIABLE} is set too late: {loaded[0].partition('.')[0]} is imported before",
                may_work=set(loaded) == {"tensorflow"} and not module.index.imports("tensorflow.keras"),
                fix=Fix("set it first", changes, caveat, not frame.run.library.to_tf_keras, needs=ANY_VALUE)
                if is_plain
                else None,
                advice="set it ahead of the first import of TensorFlow",
            )
        return


def _sets(module: Module, statement: nodes.Node) -> bool:
    return (
        type(statement) not in (nodes.Function, nodes.Class)
        and tf_keras.VARIABLE in module.index.strings(statement).values()
    )


def _events(library: Library, module: Module, statement: nodes.Node, seen: set[str]) -> Iterator[str]:
    """In order, each import that loads TensorFlow, and each setting of the variable, through the project's modules."""
    if _sets(module, statement):
        yield _SET
    for node in module.index.of(nodes.Import, statement):
        for alias in node.names if not module.index.function_around(node) else ():
            path = node.bound_path(alias) if node.module else alias.name
            locations = [library.locate(module.path, it) for it in (node.module, path) if it]
            if not any(locations) and tf_keras.is_held_back(path) and not path.startswith("transformers"):
                yield path
            for other in (library.module_at(it) for it in locations if it):
                if other and other.path not in seen:
                    seen.add(other.path)
                    yield from (event for it in other.tree.body for event in _events(library, other, it, seen))
