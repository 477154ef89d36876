"""The compact form: a syntax tree without whitespace, in which every node knows its offsets.

Nodes are plain data, so they are cached as MessagePack. Chains that libcst nests (`a + b + c`, `elif`) are flat here,
which keeps the depth of a tree close to the depth of its brackets. An expression's span leaves out the parentheses
around it, except for a tuple's or a generator's own.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from itertools import takewhile
from operator import attrgetter
from typing import Any, TypeAlias
from typing import Literal as OneOf

import msgspec

_FEW = 16
_LAYOUT = ("start", "end", "opening", "extents", "header_end", "is_called")


class Node(msgspec.Struct, array_like=True, tag=True, eq=False, gc=False):
    start: int
    end: int


class Name(Node):
    id: str


class Literal(Node):
    value: bool | int | float | str | None


class Text(Node):
    """An f-string, adjacent strings, or a string too long to keep (no parts)."""

    parts: tuple[Expression, ...]


class Attribute(Node):
    base: Expression
    name: str
    is_called: bool = False


class Argument(Node):
    keyword: str | None
    star: str
    value: Expression


class Call(Node):
    function: Expression
    arguments: tuple[Argument, ...]
    opening: int
    """The offset of the opening parenthesis."""


class Slice(Node):
    lower: Expression | None
    upper: Expression | None
    step: Expression | None


class Subscript(Node):
    base: Expression
    indices: tuple[Expression, ...]
    opening: int


class Chain(Node):
    """Operands joined by operators and evaluated from the left."""

    kind: OneOf["arithmetic", "comparison", "logical"]
    operands: tuple[Expression, ...]
    operators: tuple[str, ...]
    extents: tuple[tuple[int, int], ...]
    """Each operand's span with its parentheses."""


class Unary(Node):
    operator: str
    operand: Expression


class Conditional(Node):
    body: Expression
    test: Expression
    orelse: Expression


class Starred(Node):
    value: Expression


class Display(Node):
    kind: OneOf["list", "tuple", "set"]
    items: tuple[Expression, ...]


class DictDisplay(Node):
    keys: tuple[Expression | None, ...]
    """None stands for `**`."""
    values: tuple[Expression, ...]


class Clause(Node):
    target: Expression
    iterable: Expression
    conditions: tuple[Expression, ...]


class Comprehension(Node):
    key: Expression | None
    value: Expression
    clauses: tuple[Clause, ...]
    is_generator: bool


class Walrus(Node):
    target: Expression
    value: Expression


class Opaque(Node):
    """An expression whose value is not modelled, though its children still run."""

    kind: OneOf["ellipsis", "bytes", "yield", "other"]
    children: tuple[Expression, ...] = ()


class Parameter(Node):
    name: str
    kind: OneOf["positional", "keyword", "*", "**"]
    annotation: Expression | None
    default: Expression | None


class Block(Node):
    """A compound statement."""

    header_end: int
    """The offset just past the header's colon."""


class Function(Block):
    """A `def` statement, or a lambda, whose name is empty."""

    name: str
    keyword: int
    """The offset of `def` or `lambda`; `start` is that of the first decorator."""
    decorators: tuple[Expression, ...]
    parameters: tuple[Parameter, ...]
    body: tuple[Statement, ...]
    is_generator: bool
    returns: Expression | None = None


class Class(Block):
    name: str
    name_start: int
    decorators: tuple[Expression, ...]
    bases: tuple[Argument, ...]
    body: tuple[Statement, ...]


class Evaluate(Node):
    value: Expression


class Assign(Node):
    targets: tuple[Expression, ...]
    value: Expression


class Declare(Node):
    """An annotation without a value."""

    target: Expression


class AugmentedAssign(Node):
    target: Expression
    operator: str
    value: Expression


class Return(Node):
    value: Expression | None


class Simple(Node):
    keyword: OneOf["pass", "break", "continue", "raise", "assert", "del", "global", "nonlocal"]
    values: tuple[Expression, ...] = ()


class Branch(Block):
    test: Expression
    body: tuple[Statement, ...]


class If(Block):
    branches: tuple[Branch, ...]
    orelse: tuple[Statement, ...]


class Loop(Block):
    """`for target in subject`, or `while subject` when there is no target."""

    target: Expression | None
    subject: Expression
    body: tuple[Statement, ...]
    orelse: tuple[Statement, ...]
    assigned: tuple[str, ...]
    """The names that the body binds."""


class With(Block):
    managers: tuple[Expression, ...]
    targets: tuple[Expression | None, ...]
    body: tuple[Statement, ...]


class Handler(Block):
    caught: Expression | None
    target: Expression | None
    body: tuple[Statement, ...]


class Try(Block):
    body: tuple[Statement, ...]
    handlers: tuple[Handler, ...]
    orelse: tuple[Statement, ...]
    final: tuple[Statement, ...]


class Alias(Node):
    name: str
    asname: str | None


class Import(Node):
    """`import names`, or `from module import names` when `module` is set; relative ones keep their dots."""

    module: str | None
    names: tuple[Alias, ...]

    def bound_name(self, alias: Alias) -> str:
        return alias.asname or alias.name.partition(".")[0]

    def bound_path(self, alias: Alias) -> str:
        """The dotted path of what the bound name refers to."""
        if self.module is None:
            return alias.name if alias.asname else self.bound_name(alias)
        return self.module + ("" if self.module.endswith(".") else ".") + alias.name


class Tree(Node):
    body: tuple[Statement, ...]
    reassigned: frozenset[str]


Expression: TypeAlias = (
    Name
    | Literal
    | Text
    | Attribute
    | Call
    | Slice
    | Subscript
    | Chain
    | Unary
    | Conditional
    | Starred
    | Display
    | DictDisplay
    | Comprehension
    | Walrus
    | Opaque
    | Function
)
Statement: TypeAlias = (
    Function | Class | Evaluate | Assign | Declare | AugmentedAssign | Return | Simple | If | Loop | With | Try | Import
)


def _getter_of_parts(kind: Any) -> Callable[[Node], Any] | None:
    fields = [
        name
        for base in reversed(kind.__mro__)
        for name, declared in vars(base).get("__annotations__", {}).items()
        if _HOLDS_NODES.search(declared)
    ]
    return attrgetter(*fields) if fields else None


_HOLDS_NODES = re.compile("Expression|Statement|Argument|Parameter|Clause|Branch|Handler|Alias")
_PARTS = {kind: _getter_of_parts(kind) for kind in [Node, *Node.__subclasses__(), *Block.__subclasses__()]}


def children(node: Node) -> Iterator[Node]:
    for field in msgspec.structs.astuple(node)[2:]:
        if isinstance(field, Node):
            yield field
        elif isinstance(field, tuple):
            yield from (item for item in field if isinstance(item, Node))


def walk(node: Node) -> list[Node]:
    """The node and everything below it, in no particular order."""
    found: list[Node] = []
    pending: list[Any] = [node]
    while pending:
        item = pending.pop()
        if type(item) is tuple:
            pending += item
        elif item is not None:
            found.append(item)
            if parts := _PARTS[type(item)]:
                pending.append(parts(item))
    return found


def dotted(node: Node) -> str:
    """`a.b.c` for that expression; "" for one that is not made of names alone."""
    if type(node) is Attribute:
        base = dotted(node.base)
        return base and f"{base}.{node.name}"
    return node.id if type(node) is Name else ""


def place_name(node: Node) -> str:
    """As `dotted`, with subscripts by a name or a constant too: `cache["keys"]`."""
    if type(node) is Subscript and len(node.indices) == 1:
        base, index = place_name(node.base), node.indices[0]
        key = json.dumps(index.value) if type(index) is Literal and type(index.value) in (str, int) else dotted(index)
        return base and key and f"{base}[{key}]"
    if type(node) is Attribute:
        base = place_name(node.base)
        return base and f"{base}.{node.name}"
    return dotted(node)


def is_literal(node: Node | None, value: object) -> bool:
    return type(node) is Literal and node.value == value


def outline(part: object) -> Hashable:
    """What is equal for two expressions that differ only in layout."""
    if isinstance(part, Node):
        fields = [getattr(part, field) for field in part.__struct_fields__ if field not in _LAYOUT]
        return type(part), *map(outline, fields)
    return tuple(map(outline, part)) if type(part) is tuple else repr(part)


def ancestors(root: Node, start: int, end: int) -> list[Node]:
    """The nodes that cover a span, outermost first."""
    path = [root]
    while inner := _child_over(path[-1], start, end):
        path.append(inner)
    return path


def _child_over(node: Node, start: int, end: int) -> Node | None:
    fields = parts(node) if (parts := _PARTS[type(node)]) else ()
    for field in fields if type(fields) is tuple and type(node) is not Tree else (fields,):
        candidates = field if type(field) is tuple else (field,)
        if len(candidates) > _FEW and isinstance(node, Tree | Block) and type(node) is not With:
            index = bisect_left(candidates, end, key=lambda statement: statement.end)
            candidates = candidates[index : index + 1]
        for child in candidates:
            if child and child.start <= start and end <= child.end:
                return child  # type: ignore[no-any-return]
    return None


def names_bound_by(node: Node) -> Iterator[str]:
    """The names that the node itself binds, not counting the statements inside it."""
    if isinstance(node, Function | Class | Parameter):
        yield node.name
    elif isinstance(node, Import):
        yield from map(node.bound_name, node.names)
    else:
        targets = [getattr(node, "target", None), *getattr(node, "targets", ())]
        while targets:
            target = targets.pop()
            if isinstance(target, Name):
                yield target.id
            elif isinstance(target, Display | Starred):
                targets.extend(children(target))


def block_of(outer: Node, inner: Node) -> tuple[Statement, ...]:
    """The statement's own block of the node around it."""
    for block in (getattr(outer, field, ()) for field in ("body", "orelse", "final")):
        if type(block) is tuple:
            first = bisect_left(block, inner.start, key=lambda it: it.start)
            if inner in block[first : first + 1]:
                return block
    return ()


def statements_before(outer: Node, inner: Node) -> Iterator[Statement]:
    return takewhile(lambda it: it is not inner, block_of(outer, inner))


def implied_by(test: Expression, holds: bool) -> Iterator[tuple[Expression, bool]]:
    """The parts of a test whose outcomes follow from that of the whole."""
    if type(test) is Unary and test.operator == "not":
        yield from implied_by(test.operand, not holds)
    elif type(test) is Chain and set(test.operators) == {"and" if holds else "or"}:
        for operand in test.operands:
            yield from implied_by(operand, holds)
    else:
        yield test, holds
