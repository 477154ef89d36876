"""What later code does with a Python number that is, or is about to become, a tensor."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import AttributeRead, Call, Fact, Facts, Indexing, Operand, Operation, PythonUse
from tfmigrate.analysis.domain.values import Instance, Items, Kind, Range, Tensor, Unknown, Value, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Extent, Generality
from tfmigrate.fixes.text import has_backslash, source
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes

from ..shared.graph_code import enclosing_function, uses_of
from ._tensorflow_forms import has_form

_TAKE_TENSORS = frozenset(f"builtins.{name}" for name in "int float len range abs min max isinstance round".split())


class Use(Struct, frozen=True):
    """A use that does not work with a tensor as it did with a number."""

    fact: Fact
    where: Extent
    fault: str
    repair: tuple[Edit, ...] | None
    is_silent: bool = False
    is_certain: bool = True

    @property
    def generality(self) -> Generality:
        """A cast to another tensor's dtype is right for every caller."""
        return Generality.WIDE if any(".dtype" in edit.text for edit in self.repair or ()) else Generality.NARROW


def _origin(value: Value) -> Call | None:
    return value.stands_for if type(value) is Tensor else None


def uses_by_origin(facts: Facts) -> dict[Call, list[Use]]:
    found: defaultdict[Call, list[Use]] = defaultdict(list)
    # int() truncates, so what leads to it needs Python's precision.
    truncated = {
        _origin(call.first()) for call in facts.calls_to("builtins.int", "math.ceil", "math.floor", "builtins.round")
    }
    for operation in facts.of(Operation):
        for number, other in ((operation.left, operation.right), (operation.right, operation.left)):
            if origin := _origin(number.value):
                found[origin].extend(_in_operation(operation, operation.operator, number, other, origin in truncated))
    for call in facts.of(Call):
        if call.context.is_graph:
            for origin in {tensor.stands_for: None for tensor in tensors_in(*call.values) if tensor.stands_for}:
                found[origin].extend(_in_call(call, origin, origin in truncated))
    for use in facts.of(PythonUse):
        value = use.value.bound if type(use.value) is Range else use.value
        if origin := _origin(value):
            found[origin].extend(_in_python(use))
    for read in facts.of(AttributeRead):
        if (origin := _origin(read.base)) and read.name not in ("shape", "dtype"):
            found[origin].append(Use(read, read.node, f"has no {read.name}", None))
    for indexing in facts.of(Indexing):
        for origin in filter(None, map(_origin, indexing.indices)):
            if type(indexing.base) is not Tensor or indexing.base.kind is Kind.NUMPY:
                found[origin].append(
                    Use(indexing, indexing.node, "cannot index a Python sequence", None, is_certain=False)
                )
    return found


def _in_operation(fact: Fact, operator: str, number: Operand, other: Operand, is_precise: bool) -> Iterator[Use]:
    assert type(number.value) is Tensor
    whole = nodes.Node(min(number.start, other.start), max(number.end, other.end))
    value, own = other.value, number.value.dtype
    is_target = type(fact.node) is nodes.AugmentedAssign and number.start == fact.node.start

    def cast(dtype: str) -> tuple[Edit, ...] | None:
        if is_target:
            return None
        if number.node is not None and number.node.start > number.start:  # its parentheses serve the call
            return edits.surround(fact.module, nodes.Node(number.start, number.end - 1), f"{TF}.cast", f", {dtype}")
        return edits.surround(fact.module, number, f"{TF}.cast(", f", {dtype})")

    if type(value) is Items:
        if operator == "*":
            yield Use(
                fact, whole, "multiplies the items instead of repeating the list", _tile(fact, number, other), True
            )
    elif type(value) is Tensor and not value.stands_for and value.kind is not Kind.NUMPY:
        like = _dtype_source(fact, other.node)
        if value.dtype is None and own is not None and (like or operator == "/"):
            if operator not in ("//", "%") and value.content is None:
                yield Use(
                    fact,
                    whole,
                    "may have another dtype than this tensor",
                    cast(like or f"{TF}.float32"),
                    is_certain=False,
                )
        elif value.dtype and own and (value.dtype != own or (is_precise and tensors.is_float(own))):
            is_lossy = tensors.is_float(own) and not tensors.is_float(value.dtype)
            yield Use(
                fact,
                whole,
                f"cannot be combined with {value.dtype}",
                None if is_lossy else cast(like or f"{TF}.{value.dtype}"),
            )
    elif own and not tensors.is_float(own) and tensors.is_float(theirs := tensors.dtype_of(value)):
        dtype = theirs if type(value) is Tensor and value.stands_for else "float32"
        yield Use(fact, whole, "cannot be combined with a float", cast(f"{TF}.{'float64' if is_precise else dtype}"))


def _dtype_source(fact: Fact, node: nodes.Node | None) -> str | None:
    """`x.dtype` for a variable whose dtype the expression shares."""
    while node is not None and type(node) is not nodes.Name:
        if type(node) is nodes.Subscript:
            node = node.base
        elif type(node) is nodes.Chain and node.kind == "arithmetic" and "/" not in node.operators:
            node = node.operands[0]
        elif type(node) is nodes.Call and node.arguments and _keeps_dtype(fact.module.index.name_of(node.function)):
            node = node.arguments[0].value
        else:
            return None
    name = nodes.dotted(node) if node else ""
    return f"{name}.dtype" if type(fact.frame.scope.store.get(name)) in (Tensor, Unknown) else None


def _keeps_dtype(function: str) -> bool:
    name = f"tf.{function}"
    ops = tables.ops()
    is_kept = any(name in group for group in (ops.elementwise, ops.broadcasting, ops.reductions, ops.same_dtype))
    return is_kept and name != "tf.count_nonzero" and "div" not in name


def _tile(fact: Fact, number: Operand, items: Operand) -> tuple[Edit, ...] | None:
    """`tf.tile`, where the list only becomes a tensor: added to another list, it would be silently wrong."""
    is_pair = type(fact.node) is nodes.Chain and len(fact.node.operands) == 2
    if not is_pair or tensors.shape_of(items.value).rank != 1 or not _is_only_passed_on(fact, fact.node):
        return None
    tiled = f"{TF}.tile({source(fact.module, items)}, [{source(fact.module, number)}])"
    return (edits.replace(fact.module, fact.node, tiled),)


def _is_only_passed_on(fact: Fact, node: nodes.Node) -> bool:
    """Whether the expression is only returned or given to TensorFlow, directly or through one variable."""
    scope = enclosing_function(fact)
    path = nodes.ancestors(scope, node.start, node.end)[::-1]
    places = [path[path.index(node) :]] if node in path else []
    if (
        places
        and type(statement := places[0][1]) is nodes.Assign
        and type(target := statement.targets[0]) is nodes.Name
    ):
        places = [place for place in uses_of(fact, target.id) if place[0] is not target]
    consumers = {call.node for call in fact.frame.run.facts.calls_under("tf.")}
    outer = [next(it for it in place[1:] if type(it) not in (nodes.Argument, nodes.Display)) for place in places]
    return bool(outer) and all(type(it) is nodes.Return or it in consumers for it in outer)


def _as_string(use: PythonUse) -> tuple[Edit, ...] | None:
    """An f-string or `str()` of an integer, as string ops."""
    module, path = use.module, nodes.ancestors(use.statement, use.node.start, use.node.end)
    text = path[path.index(use.node) - 1] if use.node in path[1:] else None
    if type(use.value) is not Tensor or use.value.dtype != "int32":
        return None
    if type(use.node) is nodes.Call and nodes.dotted(use.node.function) == "str" and _is_only_passed_on(use, use.node):
        return (edits.replace(module, use.node.function, f"{TF}.strings.as_string"),)
    if type(text) is not nodes.Text or has_backslash(module, text) or not _is_only_passed_on(use, text):
        return None
    symbolic = {other.node for other in use.frame.run.facts.of(PythonUse) if other.statement is use.statement}
    parts = [
        json.dumps(str(part.value).replace("{{", "{").replace("}}", "}"), ensure_ascii=False)
        if type(part) is nodes.Literal
        else f"{f'{TF}.strings.as_string' if part in symbolic else 'str'}({source(use.module, part)})"
        for part in text.parts
    ]
    is_plain = all(type(part) not in (nodes.Opaque, nodes.Text) for part in text.parts)
    return (edits.replace(module, text, f"{TF}.strings.join([{', '.join(parts)}])"),) if is_plain else None


def _in_call(call: Call, origin: Call, is_precise: bool) -> Iterator[Use]:
    if call.name in tables.ops().broadcasting or call.name in tables.ops().comparisons:
        sides = [
            Operand(it.value, it.node.value.start, it.node.value.end, it.node.value)
            for it in call.arguments[:2]
            if it.node
        ]
        for number, other in (sides, sides[::-1]) if len(sides) == 2 else ():
            if _origin(number.value) is origin and type(other.value) is Tensor:
                yield from _in_operation(call, "*", number, other, is_precise)
    elif call.name == "builtins.print" and call.syntax:
        repair = None if call.keywords else (edits.replace(call.module, call.syntax.function, f"{TF}.print"),)
        yield Use(call, call.node, "is printed as a placeholder", repair, is_silent=True, is_certain=False)
    elif not (
        call.name.startswith("tf.")
        or call.name in _TAKE_TENSORS
        or has_form(call.name)
        or call.method in ("append", "format")
        or call.name == "builtins.str"
        or _goes_to_tensorflow(call)
    ):
        yield Use(call, call.node, "may not do where Python expects a number", None, is_certain=False)


def _goes_to_tensorflow(call: Call) -> bool:
    """Whether it calls a layer, or a method of a variable, a TensorArray or a Keras object."""
    owner = call.receiver if call.method else call.callee
    if type(owner) is Tensor:
        return owner.kind is Kind.VARIABLE
    return type(owner) is Instance and owner.library is not None and owner.library.name.startswith(("tf.", "keras."))


def _in_python(use: PythonUse) -> Iterator[Use]:
    if use.how == "format":
        is_message = type(use.statement) is nodes.Simple
        yield Use(
            use, use.node, "is formatted as a placeholder, not as its value", _as_string(use), True, not is_message
        )
    elif use.how == "comprehension" and type(use.value) is Range:
        yield Use(use, use.node, "cannot count a comprehension's items", None)
    elif not use.context.autograph or use.how in ("assert", "filter"):
        yield Use(use, use.node, "cannot steer Python code", (), is_certain=False)
