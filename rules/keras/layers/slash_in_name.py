"""The name of a layer, model or weight contains `/`.

Keras 3 rejects such names. The fix writes `_` instead, as Keras did in its own applications: in the name, in
`get_layer`, and in the keys of loss, input and history dicts that repeat it. It is unsafe, because weights that are
loaded by name, and code outside the project, still use the old names.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(2, name="head/dense")])
head = model.get_layer("head/dense")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(2, name="head_dense")])
head = model.get_layer("head_dense")
```
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.naming import role_of
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.values import Const, Python, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, site_link
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_CAVEAT = "names change, so weights that are loaded by name no longer match"
_REPLACED = '.replace("/", "_")'


@rule(
    "TFM153", "slash-in-name", keras=(3,), guard=Guard.API, raises=[ValueError], errors=["cannot contain character `/`"]
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    keyed: dict[str, list[tuple[Module, nodes.Literal]]] = {}
    for call, argument, is_lookup in _names(facts):
        slashed = _slashed(argument)
        if not slashed:
            continue
        fix, name = _fix(call, argument, slashed), strings.text_of(argument.value)
        at = argument.node or call.node
        message = "no layer has / in its name in Keras 3" if is_lookup else "a name cannot contain / in Keras 3"
        yield finding(call, message, at=at, fix=fix, advice="write _ instead of /", link=name)
        if name and is_lookup:
            yield Companion(name, fix.edits if fix else None, "a get_layer of this name cannot be edited")
        elif name:
            for module in (call.module, call.frame.run.root):
                if module.path not in keyed:
                    keyed[module.path] = [(module, key) for key in _keys(module)]
                repeats = re.compile(rf"(val_)?{re.escape(name)}(_\w+)?").fullmatch
                changes = tuple(
                    edits.respell(*key, "/", "_") for key in keyed[module.path] if _refers(*key, name, repeats)
                )
                yield from [Companion(site_link(call.module.path, (at.start, at.end)), changes)] * bool(changes)


def _refers(module: Module, literal: nodes.Literal, name: str, repeats: Callable[[str], object]) -> bool:
    """Whether the string repeats the name, or is a part of it that is tested against a `.name`."""
    if repeats(str(literal.value)):
        return True
    tests = [it for it in module.index.around(literal) if _is_name_test(module, it)]
    return str(literal.value) in name and bool(tests)


def _is_name_test(module: Module, node: nodes.Node) -> bool:
    """Whether it compares a `.name`, or asks how one starts or ends."""
    if type(node) is nodes.Call and type(method := node.function) is nodes.Attribute:
        return method.name in ("startswith", "endswith") and getattr(method.base, "name", "") == "name"
    is_comparison = type(node) is nodes.Chain and node.kind == "comparison"
    return is_comparison and any(it.name == "name" for it in module.index.of(nodes.Attribute, node))


def _names(facts: Facts) -> Iterator[tuple[Call, Argument, bool]]:
    named = [
        call
        for name, call in queries.functions(facts, "keras.")
        if name.startswith(("keras.layers.", "keras.Input")) or role_of(name) in queries.LAYERS
    ]
    for call in (*named, *queries.methods(facts, "add_weight", on=(*queries.LAYERS, "metric"))):
        if argument := call.argument(None, "name"):
            yield *queries.where_written(call, argument), False
    for call in queries.model_methods(facts, "get_layer"):
        if argument := call.argument(0, "name"):
            yield call, argument, True


def _slashed(argument: Argument) -> list[Const]:
    return [
        part
        for value in options(argument.value)
        for part in (value.parts if type(value) is Python else (value,))
        if type(part) is Const and type(part.value) is str and "/" in part.value
    ]


def _fix(call: Call, argument: Argument, slashed: list[Const]) -> Fix | None:
    """Edit the literals if they serve only as names. Those from elsewhere may be many, and have other uses."""
    module, node = call.module, argument.node
    literals = [(it.module, it.node) for it in slashed if it.module and type(it.node) is nodes.Literal]
    if len(literals) == len(slashed) and (node is None or all(_is_only_name(call, node, *it) for it in literals)):
        return Fix(
            "write _ instead of /", tuple(dict.fromkeys(edits.respell(*it, "/", "_") for it in literals)), _CAVEAT, True
        )
    if node is None:
        return None
    value = node.value
    texts: tuple[nodes.Node, ...] = (value,)
    if type(value) is nodes.Conditional:
        texts = (value.body, value.orelse)
    elif type(value) is nodes.Chain and value.kind == "logical":
        texts = value.operands[-1:]
    changes = [edit for it in texts if not nodes.is_literal(it, None) for edit in _replacing(module, it)]
    if type(value) in (nodes.Name, nodes.Attribute) and call.method != "get_layer":  # others may pass None
        changes = [edits.insert(module, value.end, f" and {source(module, value)}{_REPLACED}")]
    return Fix("replace / by _", tuple(changes), _CAVEAT, True, generality=Generality.WIDE)


def _is_only_name(call: Call, argument: nodes.Argument, module: Module, literal: nodes.Node) -> bool:
    if module is not call.module:
        return False
    if queries.covers(argument, literal):
        return True
    *around, _ = nodes.ancestors(module.tree, literal.start, literal.end)
    scopes = [it for it in around if isinstance(it, nodes.Tree | nodes.Function)]
    statement = next((it for it in reversed(around) if isinstance(it, nodes.Assign | nodes.Return)), None)
    if type(statement) is nodes.Assign and type(target := statement.targets[0]) is nodes.Name:
        holder, scope = target.id, scopes[-1]
    elif type(statement) is nodes.Return and type(function := scopes[-1]) is nodes.Function:
        holder, scope = function.name, scopes[-2]
    else:
        return False
    uses = module.index.uses(holder, scope)
    return bool(uses) and all(_names_something(module, nodes.ancestors(scope, use.start, use.end)) for use in uses)


def _names_something(module: Module, around: list[nodes.Node]) -> bool:
    """Whether the innermost node is assigned to, is a dict's key, or is in a name or a `get_layer`."""
    return any(
        (type(outer) is nodes.Argument and outer.keyword == "name")
        or (type(outer) is nodes.Call and module.index.name_of(outer.function).endswith("get_layer"))
        or (type(outer) is nodes.DictDisplay and inner in outer.keys)
        or (type(outer) is nodes.Assign and inner in outer.targets and type(inner) is nodes.Name)
        for outer, inner in zip(around, around[1:], strict=False)
    )


def _replacing(module: Module, node: nodes.Node) -> tuple[Edit, ...]:
    if edits.is_atom(node) or type(node) in (nodes.Text, nodes.Literal):
        return (edits.insert(module, node.end, _REPLACED),)
    return edits.surround(module, node, "(", f"){_REPLACED}")


def _keys(module: Module) -> Iterator[nodes.Literal]:
    """Strings with a slash that stand where a layer's name would be looked up."""
    for literal in (literal for literal, value in module.index.strings().items() if "/" in value):
        parent, *_ = around = module.index.around(literal)
        if (
            (type(parent) is nodes.DictDisplay and literal in parent.keys)
            or (type(parent) is nodes.Subscript and literal in parent.indices)
            or (type(parent) is nodes.Argument and parent.keyword == "monitor")
            or any(_is_name_test(module, it) for it in around)
        ):
            yield literal
