"""What the analysis knows about a value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import Struct, field

from tfmigrate.analysis.domain.shapes import Dim, Shape, Size
from tfmigrate.syntax import nodes

if TYPE_CHECKING:
    from tfmigrate.analysis.domain.facts import Call
    from tfmigrate.analysis.domain.state import Module, Scope, Store

NO_MARKS: frozenset[Hashable] = frozenset()


class Trail(Struct, eq=False):
    """The places that a value, or a way of running, came through; the latest first."""

    module: Module
    node: nodes.Node
    note: str
    previous: Trail | None = None
    is_observed: bool = False
    """It begins in a recorded run."""


class Value(Struct, eq=False):
    pass


class Unknown(Value):
    marks: frozenset[Hashable] = NO_MARKS
    """What the value was computed from: parameters of a function without known callers, or notable calls."""
    is_dynamic: bool = False
    """It was looked up by a computed name, as in a registry."""
    later: Callable[[], Value] | None = None
    """Works it out after all. That is put off until it is called with something that matters."""


UNKNOWN: Value = Unknown()
DYNAMIC: Value = Unknown(is_dynamic=True)


class Either(Value):
    options: tuple[Value, ...]


class Const(Value):
    """A Python constant; with the literal that it came from, if it is unchanged since."""

    value: Any
    module: Module | None = None
    node: nodes.Node | None = None


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)


class Python(Value):
    """A Python number or string whose value is not known."""

    type: Literal["int", "float", "bool", "str"]
    size: Size | None = None
    parts: tuple[Value, ...] = ()
    """What a string was joined from; for a size that may be a whole shape instead, that shape."""
    module: Module | None = None
    node: nodes.Node | None = None


class Symbol(Value):
    """Something from outside the project."""

    path: str
    """As imported: `tensorflow.keras.backend.sum`, `tensorflow.math.exp`."""
    name: str
    """One name for all its aliases: `keras.backend.sum`, `tf.exp`, `np.mean`, `builtins.len`."""
    is_keras2: bool = False
    members: dict[str, Value] = {}
    """Its attributes, as they are met."""


class Kind(Enum):
    KERAS = "KerasTensor"
    KERAS2 = "Keras 2 KerasTensor"
    SYMBOLIC = "symbolic tensor"
    EAGER = "tensor"
    VARIABLE = "variable"
    NUMPY = "NumPy array"

    __hash__ = object.__hash__  # Enum's own is written in Python


class Tensor(Value):
    kind: Kind
    dtype: str | None = None
    known_shape: Shape | None = None
    trail: Trail | None = None
    is_likely: bool = False
    """The kind is inferred from how the code reads, not proven."""
    may_be_nest: bool = False
    """It may be a list or dict of such tensors instead."""
    marks: frozenset[Hashable] = NO_MARKS
    content: Dim | Shape | None = None
    """The value of an integer scalar or vector, as sizes."""
    is_readable: bool | None = False
    """Whether TensorFlow can turn it into a Python number while tracing, as it can a static `tf.shape(x)[0]`."""
    layout: Literal["dense", "sparse", "ragged"] = "dense"
    batched_by: Call | None = None
    """The `Dataset.batch` call that gave it its first axis."""
    stands_for: Call | None = None
    """The `int()`, `len()` or such whose result this is, or was computed from with Python numbers alone."""
    producer: Call | None = None
    negates: Tensor | None = None

    @property
    def shape(self) -> Shape:
        return self.known_shape or Shape.unknown(True if self.kind is Kind.NUMPY else None, origin=self)

    @property
    def rank(self) -> int | None:
        return self.known_shape.rank if self.known_shape else None


class StaticShape(Value):
    """`x.shape`, or a slice of it."""

    shape: Shape
    is_tuple: bool = False
    """Keras 3 gives a tuple where Keras 2 gave a TensorShape."""
    is_likely: bool = False
    trail: Trail | None = None


class DType(Value):
    name: str | None
    is_string: bool = False
    """Keras 3 gives a string where Keras 2 gave a tf.DType."""
    is_likely: bool = False
    trail: Trail | None = None


class Contents(Value):
    """What a sequence holds: its items, or, when their number is unknown, what any of them may be."""

    items: tuple[Value, ...] | None
    element: Value = field(default_factory=lambda: UNKNOWN)


class Record(Value):
    """The type of a named tuple; with its class, if the project defines one."""

    fields: tuple[str, ...]
    cls: Class | None = None


class Items(Value):
    kind: Literal["list", "tuple", "set", "iterator"]
    store: Store
    module: Module | None = None
    node: nodes.Node | None = None
    record: Record | None = None

    @property
    def contents(self) -> Contents:
        contents: Contents = self.store[CONTENTS]  # type: ignore[assignment]
        return contents

    @property
    def items(self) -> tuple[Value, ...] | None:
        return self.contents.items

    @property
    def fields(self) -> tuple[str, ...]:
        return self.record.fields if self.record else ()


CONTENTS = ANY_KEY = ...


class Table(Value):
    """A dict. Entries under keys that are not constant are merged under ANY_KEY."""

    store: Store
    some_key: Value = field(default_factory=lambda: UNKNOWN)
    """One of the keys that are not constant."""


class Range(Value):
    """`range()` over a symbolic tensor."""

    call: Call
    bound: Tensor


class Function(Value):
    node: nodes.Function
    module: Module
    closure: Scope
    defaults: dict[str, Value]
    owner: Class | None = None
    binding: Literal["method", "staticmethod", "classmethod", "property"] = "method"
    is_converted: bool = False
    """It is defined in code that AutoGraph converted, so it is converted wherever it is called."""
    may_be_skipped: bool = False
    """A decorator may keep it from running, as a cache does."""
    may_run_eagerly: bool = False
    """A decorator may lift it out of a graph."""
    heir: str = ""
    """The subclass for which an inherited method is analysed. The callers of one say nothing of another."""

    @property
    def key(self) -> str:
        return self.module.key_of(self.node) + self.heir

    @property
    def label(self) -> str:
        return f"{self.node.name}()" if self.node.name else "a lambda"


IN_GRAPH = "#graph"
"""Added to a function's key for the guess that it is traced, as opposed to the guess that it builds a model."""


class Tracing(Struct, eq=False):
    """The options of a `tf.function`."""

    trail: Trail
    autograph: bool = True
    xla: bool = False
    signature: tuple[Value, ...] | None = None
    call: Call | None = None
    is_graph: bool = True
    """False for `do_not_convert`, which only turns AutoGraph off."""
    is_eager: bool = False
    """True for `py_function` as a decorator."""


class Traced(Value):
    """`tf.function(...)`: around a callable or, without one, waiting to be used as a decorator."""

    tracing: Tracing
    callee: Value | None


class Partial(Value):
    """A callable with some arguments given: `functools.partial`, or a bound method."""

    callee: Value
    positional: tuple[Value, ...]
    keywords: dict[str, Value] = {}


class Wrapped(Value):
    """`as_layer(op)` or `sliceable(x)` from the generated module."""

    inner: Value


class Method(Value):
    """An attribute that a library defines, such as `tensor.numpy` or `model.fit`."""

    receiver: Value
    name: str


Role = Literal["layer", "model", "optimizer", "metric", "loss", "callback", "module", "other"]


class Class(Value):
    node: nodes.Class
    module: Module
    bases: tuple[Value, ...]
    scope: Scope
    lineage: tuple[Class, ...] = ()
    """The project's own classes in lookup order, this one first."""
    library: Symbol | None = None
    """The nearest base class from outside the project."""
    role: Role = "other"
    record: Record | None = None


class Instance(Value):
    cls: Class | None
    library: Symbol | None
    role: Role
    store: Store
    """Attributes by name, and what library models remember under keys that are no identifiers."""
    created: Call | None = None
    initialize: Callable[..., Value] | None = None
    """Runs its `__init__`, if that has been put off."""


class Super(Value):
    instance: Value
    after: Class


class ModuleRef(Value):
    """A module or package of the project; `location` is its path without `.py` or `__init__.py`."""

    location: str


class Lazy(Value):
    """A name that is imported from another module of the project, and resolved when it is first used."""

    module: ModuleRef
    name: str


class Deferred(Value):
    """A definition in an imported module, which is run when it is first used."""

    name: str
    statement: nodes.Statement
    module: Module


class Dataset(Value):
    element: Value
    step: Call | None = None
    previous: Dataset | None = None
    is_likely: bool = False
    is_iterator: bool = False


V = TypeVar("V", bound=Value)


def worked_out(value: Value) -> Value:
    while type(value) is Unknown and value.later:
        value = value.later()
    return value


def options(value: Value) -> tuple[Value, ...]:
    return value.options if type(value) is Either else (value,)


def option(value: Value | None, kind: type[V]) -> V | None:
    """The first thing of this kind that the value may be."""
    if isinstance(value, kind):
        return value
    if type(value) is Either:
        return next((found for found in value.options if isinstance(found, kind)), None)
    return None


def leaves(value: Value, depth: int = 4) -> Iterator[Value]:
    """Everything that the value may be or hold, through lists, tuples and dicts."""
    parts: Any
    if type(value) is Either:
        parts = value.options
    elif type(value) is Items:
        contents = value.contents
        parts = (contents.element,) if contents.items is None else contents.items
    elif type(value) is Table:
        parts = value.store.values()
    else:
        yield value
        return
    for part in parts if depth else ():
        if type(part) in NESTING:
            yield from leaves(part, depth - 1)
        else:
            yield part


NESTING = (Either, Items, Table)


def tensors_in(*values: Value) -> list[Tensor]:
    found = []
    for value in values:
        if type(value) is Tensor:
            found.append(value)
        elif type(value) in NESTING:
            found.extend([leaf for leaf in leaves(value) if type(leaf) is Tensor])
    return found


def sure_tensors_in(*values: Value) -> list[Tensor]:
    """As `tensors_in`, without those that are only one of the things a value may be. None does not count as one."""
    found = []
    for value in values:
        choices = [choice for choice in options(value) if not is_none(choice)]
        if all(type(choice) is Tensor for choice in choices):
            found += tensors_in(*choices)
        elif len(choices) == 1 and type(only := choices[0]) is Items:
            parts = (only.contents.element,) if only.items is None else only.items
            found += sure_tensors_in(*[part for part in parts if part is not only])
    return found


def keras_tensor_in(*values: Value) -> Tensor | None:
    """A KerasTensor among the values; a proven one if there is any."""
    found = [tensor for tensor in tensors_in(*values) if tensor.kind is Kind.KERAS]
    return min(found, key=lambda tensor: tensor.is_likely) if found else None


def marks_of(value: Value) -> frozenset[Hashable]:
    if type(value) is Tensor or type(value) is Unknown:
        return value.marks
    if type(value) in NESTING:
        return NO_MARKS.union(*[leaf.marks for leaf in leaves(value) if type(leaf) is Tensor or type(leaf) is Unknown])
    return NO_MARKS


def is_symbolic(value: Value | None) -> bool:
    return type(value) is Tensor and value.kind is Kind.SYMBOLIC


def constant(value: Value | None, default: Any = None) -> Any:
    """The Python value of a constant, or of a list or tuple of constants; else the default."""
    if type(value) is Const:
        return value.value
    if type(value) is Items and value.items is not None and all(type(item) is Const for item in value.items):
        return (tuple if value.kind == "tuple" else list)(constant(item) for item in value.items)
    return default


def integer(value: Value | None) -> int | None:
    return value.value if type(value) is Const and type(value.value) is int else None


def is_none(value: Value | None) -> bool:
    """Whether an argument is None or was left out."""
    return value is None or (type(value) is Const and value.value is None)
