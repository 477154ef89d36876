"""The state of one analysis: modules, scopes, frames and the way the current code runs."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.observed import Recording, Sighting
from tfmigrate.analysis.domain.values import (
    CONTENTS,
    FALSE,
    UNKNOWN,
    Class,
    Contents,
    Deferred,
    Function,
    Items,
    Partial,
    Record,
    Table,
    Traced,
    Tracing,
    Trail,
    Value,
    constant,
)
from tfmigrate.analysis.domain.visits import Coverage
from tfmigrate.source.edits import line_starts
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import EVERYTHING, NEARBY_TEXT, Index

if TYPE_CHECKING:
    from tfmigrate.analysis.domain.facts import Call, GraphLoop


SUPPORT_LOCATION = "<support> "


class Module:
    """A parsed file, shared by all analyses in a process. Its index notes what each of them reads of it."""

    def __init__(
        self,
        path: str,
        code: str,
        tree: nodes.Tree,
        on_keras2: bool = False,
        assumes_keras_tensors: bool = False,
        recording: Recording | None = None,
    ) -> None:
        self.path, self._code, self.index = path, code, Index(tree)
        self.on_keras2 = on_keras2
        """TF_USE_LEGACY_KERAS is set when it runs."""
        self.assumes_keras_tensors, self.recording = assumes_keras_tensors, recording or Recording()
        self.telling: dict[nodes.Function, bool] = {}
        """Whether each function's result may matter; filled as they are met."""
        self._keys: dict[nodes.Node, str] = {}

    @property
    def code(self) -> str:
        """For edit builders, which look around the nodes that they are given. Everything else asks the index."""
        self.index.asked.add(NEARBY_TEXT)
        return self._code

    @property
    def tree(self) -> nodes.Tree:
        self.index.asked.add(EVERYTHING)
        return self.index.tree

    def key_of(self, node: nodes.Node) -> str:
        """Names a function or class in all analyses, whatever is edited around it."""
        if node not in self._keys:
            self._keys[node] = "{}:{}+{}".format(self.path, *self.index.outline.place(node.start))
        return self._keys[node]

    @cached_property
    def deferred(self) -> dict[str, Deferred]:
        return {name: Deferred(name, it, self) for name, it in self.index.outline.deferred.items()}

    @cached_property
    def sightings(self) -> dict[int, list[Sighting]]:
        """By offset."""
        lines, found = self.code.split("\n"), dict[int, list[Sighting]]()
        for it in (it for it in sorted(self.recording.values, key=repr) if 0 < it.line <= len(lines)):
            column = len(lines[it.line - 1].encode()[: it.column].decode(errors="ignore"))
            found.setdefault(self._line_starts[it.line - 1] + column, []).append(it)
        return found

    @cached_property
    def is_on_tf_keras(self) -> bool:
        return self.on_keras2 or self.index.imports("tf_keras")

    def position(self, offset: int) -> tuple[int, int]:
        """The line from 1, and the column in bytes from 0, as Python's tracebacks count them."""
        code, line = self.code, bisect_right(self._line_starts, offset)
        return line, len(code[self._line_starts[line - 1] : offset].encode())

    @cached_property
    def _line_starts(self) -> list[int]:
        return line_starts(self._code)

    @property
    def is_support(self) -> bool:
        return self.path.startswith(SUPPORT_LOCATION)

    @cached_property
    def is_test(self) -> bool:
        name = self.path.replace("\\", "/").rpartition("/")[2]
        return name.startswith(("test_", "conftest")) or name.endswith("_test.py")


class Library(Protocol):
    """The project's files, as the analysis reaches them."""

    keras_release: tuple[int, ...]
    keras_ops: bool
    to_tf_keras: bool

    def module_at(self, location: str) -> Module | None: ...
    def has(self, location: str) -> bool: ...
    def locate(self, importer: str, dotted: str) -> str | None: ...
    def locate_support(self, piece: str) -> str | None: ...
    def imports_wrapper(self, path: str) -> bool: ...


class Models(Protocol):
    """What the interpreter asks about things from outside the project."""

    def call_library(self, frame: Frame, call: Call) -> Value: ...
    def support_piece(self, name: str, on_keras2: bool) -> Value | None: ...
    def attribute(self, frame: Frame, node: nodes.Node, base: Value, name: str) -> Value | None: ...


class Store(dict[Hashable, Value]):
    """Any mutable state: a scope's variables, an object's attributes, a container's contents."""

    __slots__ = ("born",)
    born: int


class Scope(Struct, eq=False):
    store: Store
    parent: Scope | None
    shared: dict[str, Scope] | None = None
    """Where the names declared global or nonlocal live."""
    stars: tuple[tuple[Value, bool], ...] = ()
    """The modules imported with `*`, and whether each is imported only on some path."""


class Mode(Enum):
    EAGER = "eager"
    GRAPH = "graph"
    UNKNOWN = "unknown"
    """No caller is known."""


class Context(Struct, eq=False):
    """How a piece of code runs."""

    mode: Mode
    autograph: bool = False
    trail: Trail | None = None
    is_certain: bool = True
    xla: bool = False
    in_keras: bool = False
    """Keras traces it; Keras 2 did so with AutoGraph, Keras 3 does not."""
    tracing: Tracing | None = None
    mapped_by: Call | None = None
    """The Dataset method that traces it."""
    loop: GraphLoop | None = None
    is_conditional: bool = False
    """It runs under a Python `if` whose outcome is unknown."""
    is_guarded: bool = False
    """It is one side of a fallback, such as `try: ... except ImportError`."""
    caught: frozenset[str] = frozenset()
    """The exceptions that a caller expects, or answers by taking another way."""

    @property
    def is_graph(self) -> bool:
        return self.mode is Mode.GRAPH

    def guarded(self) -> Context:
        return replace(self, is_guarded=True)

    def within(self, outer: Context) -> Context:
        """The guards around a call hold for what it runs, in whatever mode."""
        is_open = outer.caught or outer.is_guarded
        return replace(self, caught=outer.caught, is_guarded=outer.is_guarded) if is_open else self


EAGER = Context(Mode.EAGER)
UNCALLED = Context(Mode.UNKNOWN)


class Frame(Struct, eq=False):
    """One run of a function's, class's or module's body."""

    run: Run
    module: Module
    scope: Scope
    context: Context
    statement: nodes.Node
    function: Function | None = None
    caller: Frame | None = None
    depth: int = 0
    hops: int = 0
    """How many calls entered another module since the root's code last ran."""
    result: Value | None = None
    receiver: Value | None = None
    arguments: dict[str, Value] | None = None
    """What the parameters were at the start."""
    called_at: nodes.Node | None = None
    entered_in_graph: bool = False
    defining: Class | None = None
    """The class whose body this is."""

    @property
    def is_on_keras2(self) -> bool:
        return self.module.is_on_tf_keras or self.run.library.keras_release[0] == 2

    def trail(self, node: nodes.Node, note: str, previous: Trail | None = None) -> Trail:
        return Trail(self.module, node, note, previous)


Change = tuple[Store, Hashable, Value | None]
Watch = Callable[[Frame, nodes.Node, str | None, Value | None], None]
"""Is told of each statement that runs, and of each value that gets a name."""
RUNS_EAGERLY = "run_functions_eagerly"
FORK = Value()
"""Stands among the visits for a further way in which an expression ran."""


class Run:
    """The analysis of one root module, and of whatever its code reaches.

    Runs share nothing that can change, so their results depend only on the files and keys that they read. That is
    what lets them run in any order, in parallel, and from a cache.
    """

    def __init__(self, library: Library, models: Models, root: Module, known_keys: dict[str, Trail]) -> None:
        self.library = library
        self.models = models
        self.root = root
        self.facts = Facts(root, library.keras_ops)
        self.watch: Watch | None = None
        self.uses_recordings = False
        self.observed_objects: dict[Hashable, Value] = {}
        self.scopes: dict[str, Scope] = {}
        self.defined_late: dict[Deferred, Value] = {}
        self.patches: dict[str, Value] = {}
        """The lost names of Keras that the project has put back."""
        self.entry: Function | None = None
        """The function without known callers that is being analysed."""
        self.coverage = Coverage()
        self.visits = self.coverage.by_entry[None]
        self.probes_version = False
        """The root module asks which Keras it runs on."""
        self.pending: list[Callable[[], object]] = []
        self.defined: dict[Value, Context] = {}
        """The root module's functions and classes that have yet to be analysed on their own, and where they arose."""
        self.seen: set[Hashable] = set()
        self.has_run: set[nodes.Function] = set()
        self.summaries: dict[Hashable, Value] = {}
        self.variety: Counter[Hashable] = Counter()
        self.active: set[nodes.Function] = set()
        self.steps = 0
        self.loop_depth = 0
        self.graph_loops: list[GraphLoop] = []
        """Those whose bodies are running, outermost first."""
        self.notices: dict[tuple[str, int], str] = {}

        self.known_keys = known_keys
        """Dict keys (`[name`) and attributes (`.name`) under which the project keeps KerasTensors."""
        self.asked_keys: set[str] = set()
        self.published_keys: dict[str, Trail] = {}
        self.building_parameters: dict[str, Trail] = {}
        """The entry's parameters that turned out to be used as KerasTensors."""
        self.settled: set[str] = set()
        """Functions with a caller that shows how they run, so that no guess is needed."""
        self.given_keras_tensors: set[str] = set()

        self.journal: list[Change] = []
        self.clock = 0
        self.branch_began = 0
        self.settings = self.store()
        """TensorFlow's own, such as RUNS_EAGERLY."""
        self.settings[RUNS_EAGERLY] = FALSE

    @property
    def runs_eagerly(self) -> bool:
        return constant(self.settings[RUNS_EAGERLY]) is True

    def release(self) -> None:
        """Break the cycles that hold most of a run, which the collector would be slow to find."""
        vars(self.facts).clear()
        vars(self).clear()

    def enter(self, entry: Function | None) -> None:
        self.entry, self.visits = entry, self.coverage.by_entry[entry]

    def await_callers(self, node: nodes.Node, traced: Traced) -> None:
        """A `tf.function` may be called where the analysis cannot see, so it is also analysed on its own."""
        function = traced.callee
        while type(function) is Partial:
            function = function.callee
        key = (node, getattr(function, "node", None))
        if key not in self.seen:
            self.seen.add(key)
            self.defined[traced] = UNCALLED

    def fork(self, node: nodes.Node, ways: int) -> None:
        """Note that an expression runs in several ways at once, each with facts of its own."""
        self.visits.expressions += [(node, FORK)] * (ways - 1)

    @cached_property
    def values_at(self) -> dict[nodes.Node, set[Value]]:
        """What each expression was, over all entries of the finished run."""
        found = defaultdict(set)
        for node, value in (visit for visits in self.coverage.by_entry.values() for visit in visits.expressions):
            if value is not FORK:
                found[node].add(value)
        return found

    def store(self) -> Store:
        store = Store()
        store.born = self.clock
        return store

    def write(self, store: Store, key: Hashable, value: Value) -> None:
        """Change state, noting the old value if a branch that began after the store was made may have to undo it."""
        if store.born < self.branch_began:
            self.journal.append((store, key, store.get(key)))
        store[key] = value

    def items(
        self, kind: Literal["list", "tuple", "set", "iterator"], items: Sequence[Value] | None, element: Value = UNKNOWN
    ) -> Items:
        store = self.store()
        store[CONTENTS] = Contents(None, element) if items is None else Contents(tuple(items))
        return Items(kind, store)

    def like(self, model: Items, items: Sequence[Value] | None, element: Value = UNKNOWN) -> Items:
        """A sequence of the same type, with other contents."""
        made = self.items(model.kind, items, element)
        made.record = None if items is None else model.record
        return made

    def named_tuple(self, record: Record, given: Mapping[str, Value]) -> Items:
        made = self.items("tuple", [given.get(name, UNKNOWN) for name in record.fields])
        made.record = record
        return made

    def table(self, entries: Mapping[Any, Value]) -> Table:
        store = self.store()
        store.update(entries.items())
        return Table(store)

    def give_up(self, module: Module, node: nodes.Node, reason: str) -> None:
        self.notices.setdefault((module.path, node.start), reason)
