"""A name is used that NumPy 2 does not have.

TensorFlow 2.18 and later install NumPy 2, which removed aliases such as `np.Inf`, `np.NaN`, `np.float_` and
`np.product`, and the `ptp` method of arrays. The fix writes what both versions have.

## Example

```python
import numpy as np

best = np.Inf
```

## Fixed

```python
import numpy as np

best = np.inf
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.values import Kind, Tensor
from tfmigrate.fixes import edits, import_edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


def _is_missed_in(error: str) -> bool:
    names = re.findall(r"'numpy' has no attribute '(\w+)'|cannot import name '(\w+)' from 'numpy'", error)
    return any("".join(it) in tables.numpy_removals().names for it in names)


@rule(
    "TFM401",
    "removed-numpy-name",
    keras=(2, 3),
    guard=Guard.API,
    raises=[AttributeError, ImportError],
    errors=[
        r"was removed (in the NumPy 2\.0 release|from the ndarray class)",
        _is_missed_in,
        r"'numpy.ndarray' object has no attribute 'ptp'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    removals = tables.numpy_removals()
    for use in facts.of(SymbolUse):
        name = use.symbol.name.removeprefix("np.")
        # A bare name has a finding at its import, unless a star brought it.
        is_bound = type(use.node) is nodes.Name and use.node.id in use.module.index.imported
        if use.symbol.name.startswith("np.") and name in removals.names and not is_bound:
            changes = (
                _of_import(use, name) if type(use.node) is nodes.Alias else _of_expression(use.module, use.node, name)
            )
            yield finding(
                use,
                f"NumPy 2 has no np.{name}",
                fix=Fix("write what NumPy 1 and 2 both have", changes) if changes else None,
                advice=removals.advice.get(name, "write what NumPy 1 and 2 both have"),
            )
    for call in facts.method_calls(*removals.methods):
        array, member = call.receiver, call.syntax.function if call.syntax else None
        if type(array) is Tensor and array.kind is Kind.NUMPY and type(member) is nodes.Attribute:
            changes = edits.as_function(call.module, member, f"{_NUMPY}.{call.method}")
            fix = Fix(f"call np.{call.method}()", changes, needs=ANY_VALUE) if changes else None
            yield finding(
                call, f"an array has no {call.method}() in NumPy 2", fix=fix, advice=f"call np.{call.method}()"
            )


_NUMPY = edits.imported("numpy")


def _of_expression(module: Module, node: nodes.Node, name: str) -> tuple[Edit, ...]:
    removals = tables.numpy_removals()
    numpy = source(module, node.base) if type(node) is nodes.Attribute else _NUMPY
    text = f"{numpy}.{removals.renamed[name]}" if name in removals.renamed else removals.rewritten.get(name, "")
    text = edits.support(name) if name in removals.ported else text.format(np=numpy)
    if text.startswith("-") and isinstance(module.index.parent(node), nodes.Attribute | nodes.Chain):
        text = f"({text})"
    return (edits.replace(module, node, text),) if text and not module.index.binds(text) else ()


def _of_import(use: SymbolUse, name: str) -> tuple[Edit, ...]:
    module, statement, alias = use.module, use.statement, use.node
    assert type(statement) is nodes.Import and type(alias) is nodes.Alias
    if successor := tables.numpy_removals().renamed.get(name):
        return tuple(import_edits.redirect(module, statement, {alias: f"numpy.{successor}"}))
    found = module.index.references(statement.bound_name(alias))
    each = [() if rest else _of_expression(module, node, name) for node, rest in found or ()]
    if found is None or not all(each):
        return ()
    return (*import_edits.redirect(module, statement, {alias: None}), *(edit for it in each for edit in it))
