"""Have AutoGraph convert a function, which takes a `tf.function`: its Python code then runs once, and never again."""

from __future__ import annotations

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Fact
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.analysis.domain.state import Module, Run
from tfmigrate.analysis.domain.values import (
    Function,
    Instance,
    Items,
    Method,
    Partial,
    StaticShape,
    Symbol,
    Table,
    Tensor,
    Traced,
    Value,
    Wrapped,
    leaves,
    options,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_SETTING, ANY_VALUE, Fix, same_sort
from tfmigrate.lint import queries
from tfmigrate.syntax import nodes

from ..shared import keras_models
from ..shared.graph_code import enclosing_function

_STATEFUL_METHODS = ("add_loss", "add_metric", "add_update", "add_weight")
_PURE_LIBRARIES = ("tf.", "keras.ops.", "keras.backend.", "keras.activations.", "keras.losses.", "math.", "np.")
_PURE_BUILTINS = frozenset(
    f"builtins.{name}"
    for name in "abs all any bool dict enumerate float int isinstance len list max min range reversed round sum super "
    "tuple zip".split()
)
_TITLE = "let AutoGraph convert the function"


def with_autograph(fact: Fact, operand: tuple[nodes.Node, Value]) -> Fix | None:
    """`operand` is the tensor that steers Python."""
    tracing = fact.context.tracing
    if tracing and tracing.call and tracing.call.syntax and not fact.context.in_keras:
        argument = tracing.call.argument(None, "autograph")
        if argument and argument.node and not tracing.autograph and not _raises(fact.statement):
            removal = edits.remove_arguments(tracing.call.module, tracing.call.syntax, [argument.node])
            return Fix(_TITLE, tuple(removal), needs=ANY_VALUE)
    function = enclosing_function(fact)
    if type(function) is not nodes.Function or not function.name or function.is_generator or _raises(fact.statement):
        return None
    if (tracing and not tracing.is_graph) or any(map(_leaks_tensors, nodes.walk(function))):
        return None
    owner = fact.frame.receiver
    has_weights = type(owner) is Instance and owner.role in queries.LAYERS and _makes_weights(owner)
    lines = [*[f"@{edits.support('once_built')}"] * has_weights, f"@{edits.TF}.function"]
    decorator = edits.insert_before(fact.module, nodes.Node(function.keyword, function.end), *lines)
    body = _Body(fact.frame.run)
    body.read(fact.module, function)
    caveat = body.doubt and f"its Python code then runs only once, and {body.doubt}"
    needs = same_sort("what steers it", operand)
    return Fix(
        f"{_TITLE}, with @tf.function",
        (decorator,),
        caveat or None,
        bool(caveat),
        needs=needs,
        freezes=frozenset(body.attributes),
    )


def _makes_weights(layer: Instance) -> bool:
    """Such a layer has to throw its first trace away; see TFM169."""
    inner = keras_models.parts_of(layer)[1:]
    return queries.method_of(layer.cls, "build") is not None or any(map(keras_models.has_weights, inner))


def _raises(statement: nodes.Node) -> bool:
    """A graph traces both sides of a branch, so a `raise` in either would always happen."""
    return any(type(node) is nodes.Simple and node.keyword == "raise" for node in nodes.walk(statement))


def _leaks_tensors(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Assign | nodes.AugmentedAssign):
        return any(type(target) is nodes.Attribute for target in _targets(node))
    return type(node) is nodes.Attribute and node.name in _STATEFUL_METHODS


def _targets(node: nodes.Assign | nodes.AugmentedAssign) -> tuple[nodes.Expression, ...]:
    return node.targets if isinstance(node, nodes.Assign) else (node.target,)


class _Body:
    """A function with all that it calls: the attributes that it reads, and why it may not be traced just once."""

    def __init__(self, run: Run) -> None:
        self.attributes: set[str] = set()
        self.doubt = ""
        self._seen: set[nodes.Function] = set()
        self._run = run

    def _values(self, node: nodes.Node) -> set[Value]:
        return {it for value in self._run.values_at.get(node, ()) for it in options(value)}

    def read(self, module: Module, function: nodes.Function) -> None:
        if function in self._seen:
            return
        self._seen.add(function)
        parts = [part for statement in function.body for part in nodes.walk(statement)]
        local = {name for part in (*function.parameters, *parts) for name in nodes.names_bound_by(part)}
        given = {parameter.name for parameter in function.parameters}
        for part in sorted(parts, key=lambda it: it.start):
            if doubt := self._doubt_about(module, part, local, local - given):
                self.doubt = self.doubt or f"{nodes.dotted(getattr(part, 'function', part)) or 'a line of it'} {doubt}"

    def _doubt_about(self, module: Module, node: nodes.Node, local: set[str], own: set[str]) -> str:
        if type(node) is nodes.Call:
            return "" if self._is_pure_call(module, node, own) else "may have an effect"
        if type(node) is nodes.Simple and node.keyword in ("global", "nonlocal", "del") or _leaks_tensors(node):
            return "has an effect"
        if isinstance(node, nodes.Assign | nodes.AugmentedAssign):
            changed = [it.base for it in _targets(node) if type(it) is nodes.Subscript]
            return "" if own.issuperset(map(nodes.dotted, changed)) else "has an effect"
        is_attribute = type(node) is nodes.Attribute and node.name not in ("shape", "dtype", "rank")
        if not is_attribute and (type(node) is not nodes.Name or node.id in local):
            return ""
        values = self._values(node)
        if type(node) is nodes.Attribute and not any(type(it) is Symbol for it in values):
            self.attributes.add(node.name)
        is_rebound = type(node) is nodes.Name and _is_rebound(module, node.id)
        return "may change between calls" if is_rebound or any(map(_is_mutable, values)) else ""

    def _is_pure_call(self, module: Module, call: nodes.Call, own: set[str]) -> bool:
        owner = call.function.base if type(call.function) is nodes.Attribute else call
        # What was never evaluated lies on a path that a decided test rules out, or it is not known.
        callees = self._values(call.function) or {symbol(module.index.path_of(call.function))}
        return all(self._is_pure(callee, nodes.dotted(owner) in own) for callee in callees)

    def _is_pure(self, callee: Value, is_of_own_variable: bool) -> bool:
        while type(callee) is Partial:
            callee = callee.callee
        if type(callee) is Function:
            self.read(callee.module, callee.node)
            return True
        if type(callee) is Instance and callee.role == "layer":
            self.attributes.add(ANY_SETTING)
            inner = queries.method_of(callee.cls, "call") or callee.store.get(keras_state.FUNCTION)
            return inner is None or self._is_pure(inner, False)
        if type(callee) is Method:
            receiver = callee.receiver
            return is_of_own_variable or type(receiver) in (Tensor, StaticShape) or _is_library_object(receiver)
        name = callee.name if type(callee) is Symbol else ""
        is_pure_library = name.startswith(_PURE_LIBRARIES) and not name.startswith(("np.random.", "np.load", "np.save"))
        return is_pure_library or name in _PURE_BUILTINS or type(callee) in (Traced, Wrapped)


def _is_library_object(value: Value) -> bool:
    return type(value) is Instance and value.cls is None and queries.library_of(value).startswith("tf.")


def _is_mutable(value: Value) -> bool:
    """A list of layers is a model's structure, and any other list or dict may be its state."""
    is_list = type(value) is Items and value.kind != "tuple"
    return (is_list or type(value) is Table) and any(type(leaf) is not Instance for leaf in leaves(value))


def _is_rebound(module: Module, name: str) -> bool:
    """Whether a variable from outside the function gets a second value."""
    binders = [
        it
        for kind in (nodes.Assign, nodes.AugmentedAssign, nodes.Loop)
        for it in module.index.of(kind)
        if name in nodes.names_bound_by(it)
    ]
    scopes = list(map(module.index.function_around, binders))
    is_looped = any(type(it) is nodes.Loop for node in binders for it in (node, *module.index.around(node)))
    return name in module.index.reassigned or is_looped or len(set(scopes)) < len(scopes)
