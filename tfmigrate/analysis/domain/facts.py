"""What the analysis saw happen. Rules read these facts, and each file's index.

A line that runs in several ways gives one fact for each.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import wraps
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

from msgspec import Struct, field

from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.shapes import Dim
from tfmigrate.analysis.domain.values import UNKNOWN, Class, Function, Instance, Method, Role, Symbol, Tensor, Value
from tfmigrate.syntax import nodes

if TYPE_CHECKING:
    from tfmigrate.analysis.domain.state import Context, Frame, Module


class Fact(Struct, eq=False):
    frame: Frame
    context: Context
    statement: nodes.Node
    entry: Function | None
    """The function without known callers whose analysis led here."""
    node: nodes.Node

    @property
    def module(self) -> Module:
        return self.frame.module


class Argument(Struct, eq=False):
    keyword: str | None
    value: Value
    node: nodes.Argument | None = None
    """None where it is not written in this call, as with `*args` or a `functools.partial`."""


class Call(Fact):
    """A call of anything. `node` is no `nodes.Call` where a library makes the call, as `Dataset.map` does."""

    callee: Value
    arguments: list[Argument]
    is_open: bool = False
    """There may be further arguments, in a `*` or `**` whose contents are unknown."""
    is_wrapped: bool = False
    """It goes through `as_layer`."""
    is_indirect: bool = False
    """The callee is one of several that the expression may be."""
    result: Value = field(default_factory=lambda: UNKNOWN)

    @property
    def name(self) -> str:
        """The library function or class that is called, or ""."""
        return self.callee.name if type(self.callee) is Symbol else ""

    @property
    def method(self) -> str:
        """The name of the library method that is called, or ""."""
        return self.callee.name if type(self.callee) is Method else ""

    @property
    def receiver(self) -> Value:
        return self.callee.receiver if type(self.callee) is Method else UNKNOWN

    @property
    def syntax(self) -> nodes.Call | None:
        return self.node if type(self.node) is nodes.Call else None

    @property
    def callee_node(self) -> nodes.Expression | None:
        return self.node.function if type(self.node) is nodes.Call else None

    @property
    def positional(self) -> list[Value]:
        return [argument.value for argument in self.arguments if argument.keyword is None]

    @property
    def keywords(self) -> dict[str, Value]:
        return {argument.keyword: argument.value for argument in self.arguments if argument.keyword}

    @property
    def values(self) -> list[Value]:
        return [argument.value for argument in self.arguments]

    def argument(self, position: int | None, *keywords: str) -> Argument | None:
        """The argument given at this position or under one of these keywords."""
        index = 0
        for argument in self.arguments:
            if argument.keyword is None:
                if index == position:
                    return argument
                index += 1
            elif argument.keyword in keywords:
                return argument
        return None

    def value(self, position: int | None, *keywords: str) -> Value | None:
        argument = self.argument(position, *keywords)
        return argument.value if argument else None

    def node_of(self, position: int | None, *keywords: str) -> nodes.Node:
        """Where an argument is written; the call itself if it is not."""
        argument = self.argument(position, *keywords)
        return argument.node.value if argument and argument.node else self.node

    def first(self) -> Value:
        """The first argument, however it is given."""
        return self.arguments[0].value if self.arguments else UNKNOWN


class SymbolUse(Fact):
    """A watched library's symbol that is named: by a whole dotted expression, or by an import's alias."""

    symbol: Symbol


class AttributeRead(Fact):
    """An attribute of a tensor, shape, dtype or library object is read, or its method is looked up."""

    base: Value
    name: str
    result: Value


class AttributeWrite(Fact):
    """An attribute of a library object, or of a subclass of one, is assigned."""

    base: Value
    name: str
    value: Value


class Operand(Struct, eq=False):
    value: Value
    start: int
    end: int
    node: nodes.Node | None
    """None for the earlier part of a chain, such as `a + b` in `a + b + c`."""


class Operation(Fact):
    """A binary operator with a tensor, shape or dtype on either side."""

    operator: str
    left: Operand
    right: Operand


class Indexing(Fact):
    """A subscript with a tensor in its index."""

    base: Value
    indices: list[Value]
    """Every index and slice bound."""


Use = Literal["if", "while", "ifexp", "logic", "assert", "filter", "for", "unpack", "comprehension", "format"]


class PythonUse(Fact):
    """Python needs the value of a tensor: to branch, to iterate or to format it."""

    value: Value
    how: Use
    count: int | None = None
    """The number of names that it is unpacked into."""


class ClassDefinition(Fact):
    cls: Class


class Result(Fact):
    """`node` is an expression that a generator yields, or that a method returns which Keras asks for data or logs."""

    value: Value


class Step(Fact):
    """Inside a graph loop, at any depth of calls, a value is assigned to `node`, or returned by it."""

    value: Value


class Overwrite(Fact):
    """A graph loop replaces a tensor in an object from outside it, which it does not carry."""

    loop: GraphLoop
    container: Value


class LoopState(Struct, eq=False):
    """What a graph loop carries from round to round under one name: a tensor, or a nest of them."""

    name: str
    start: Value
    before: Value
    """As the first round gets it, but a copy that the body does not change."""
    target: nodes.Expression | None = None
    entered: Value | None = None
    """What the body is given."""
    invariants: Value | None = None


class LoopVariable(Struct, eq=False):
    """One tensor of a loop's state."""

    state: LoopState
    path: tuple[Hashable, ...]
    before: Tensor
    after: Tensor
    invariant: Value | None
    result: Tensor | None = None


class GraphLoop(Fact):
    """A loop that becomes one `while` op: by AutoGraph, or as a call of `tf.while_loop` or its kin."""

    began: int
    """The analysis clock when it began; containers born earlier live outside it."""
    first_call: int
    """`Facts.count` when the body began."""
    first_visit: int
    call: Call | None = None
    states: list[LoopState] = []
    variables: list[LoopVariable] = []
    steps: list[Step] = []
    last_call: int = 0
    options: Call | None = None
    """Its `set_loop_options` call."""
    relaxes_shapes: bool = False
    """A loop directly over a dataset finds its own shape invariants."""


class StaticRead(Struct):
    """Code relies on a static size."""

    dim: Dim
    count: int
    """`Facts.count` at the time."""
    is_explicit: bool
    """It is `x.shape[i]`, rather than a layer or op that may need the size."""


_SOME_SIZE = Dim.unknown()
F = TypeVar("F", bound=Fact)
R = TypeVar("R")
P = ParamSpec("P")


class Facts:
    """Everything seen in one run, by kind."""

    def __init__(self, root: Module, prefers_keras_ops: bool) -> None:
        self.root, self.prefers_keras_ops = root, prefers_keras_ops
        self.timeline: list[Call | AttributeWrite] = []
        """What is done to objects of the libraries, in order: their calls, their methods' calls and assignments."""
        self.static_reads: list[StaticRead] = []
        self.using_batch_axis: set[Call | None] = set()
        """Dataset steps whose function indexes or measures a batch of scalars, which one element would not allow."""
        self.draws: list[Call] = []
        """Python's and NumPy's random draws that a trace freezes."""
        self.top: Frame | None = None
        """That of the root's body."""
        self.has_keras2 = False
        """Whether something that only Keras 2 has, or works with, was named while the target is Keras 3."""
        self._by_type: defaultdict[type[Fact], list[Fact]] = defaultdict(list)
        self._calls: defaultdict[str, list[Call]] = defaultdict(list)
        self._methods: defaultdict[str, list[Call]] = defaultdict(list)
        self._groups: dict[Hashable, tuple[dict[Hashable, list[Any]], int]] = {}
        self.derived: dict[Hashable, Any] = {}

    @property
    def count(self) -> int:
        """The number of calls so far."""
        return len(self._by_type[Call])

    def note_static_read(self, *dims: Dim, is_explicit: bool = False) -> None:
        """Code relies on these static sizes; without any, on sizes that the analysis cannot name."""
        self.static_reads.extend([StaticRead(dim, self.count, is_explicit) for dim in dims or (_SOME_SIZE,)])

    def add(self, fact: Fact) -> None:
        self._by_type[type(fact)].append(fact)
        if type(fact) is AttributeWrite:
            self.timeline.append(fact)

    def add_call(self, call: Call) -> None:
        self._by_type[Call].append(call)
        callee, is_on_object = call.callee, type(call.callee) is Instance
        if type(callee) is Symbol:
            self._calls[callee.name].append(call)
            is_on_object = callee.name.startswith(SUPPORT)
        elif type(callee) is Method:
            self._methods[callee.name].append(call)
            is_on_object = type(callee.receiver) is Instance
        if is_on_object:
            self.timeline.append(call)

    def without(self, is_left_out: Callable[[Fact], bool]) -> Facts:
        left_out = {fact for facts in self._by_type.values() for fact in filter(is_left_out, facts)}
        if not left_out:
            return self
        kept = copy.copy(self)
        kept.timeline, kept._groups, kept.derived = [it for it in self.timeline if it not in left_out], {}, {}
        for name in ("_by_type", "_calls", "_methods"):
            staying = {key: [it for it in facts if it not in left_out] for key, facts in vars(self)[name].items()}
            vars(kept)[name] = defaultdict(list, staying)
        return kept

    def of(self, kind: type[F]) -> list[F]:
        """All facts of one kind, in the order in which they happened."""
        return self._by_type[kind]  # type: ignore[return-value]

    def where(self, kind: type[F], key: str | Callable[[F], Hashable], value: Hashable) -> Sequence[F]:
        """The facts for which an attribute or a function has this value. Unlike a search, it may be used in a loop."""
        facts, (groups, known) = self.of(kind), self._groups.get((kind, key), ({}, 0))
        if known < len(facts):
            key_of = attrgetter(key) if isinstance(key, str) else key
            for fact in facts[known:]:
                groups.setdefault(key_of(fact), []).append(fact)
            self._groups[kind, key] = groups, len(facts)
        return groups.get(value, ())

    def calls_on(self, receiver: Value | None, *methods: str) -> list[Call]:
        return [call for call in self.where(Call, "receiver", receiver) if call.method in methods]

    def calls_to(self, *names: str) -> Iterator[Call]:
        for name in names:
            yield from self._calls.get(name, ())

    def calls_under(self, *prefixes: str) -> Iterator[Call]:
        """Calls of library symbols whose names start with one of the prefixes."""
        return chain.from_iterable([calls for name, calls in self._calls.items() if name.startswith(prefixes)])

    def method_calls(self, *names: str, on: tuple[Role, ...] = ()) -> Iterator[Call]:
        """Calls of library methods; with `on`, only on objects with one of those roles."""
        for name in names:
            for call in self._methods.get(name, ()):
                receiver = call.receiver
                if not on or (type(receiver) is Instance and receiver.role in on):
                    yield call


def once(derive: Callable[Concatenate[Facts, P], R]) -> Callable[Concatenate[Facts, P], R]:
    """Keep what a function derives from a finished run's facts, so that a rule may ask for it in a loop."""

    @wraps(derive)
    def kept(facts: Facts, /, *arguments: P.args, **_: P.kwargs) -> R:
        if (key := (derive, arguments)) not in facts.derived:
            facts.derived[key] = derive(facts, *arguments, **_)
        return facts.derived[key]  # type: ignore[no-any-return]

    return kept
