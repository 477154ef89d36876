"""What a file imports, binds, names and holds. Rules and models ask this, so layout and comments decide nothing."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any, TypeVar

from tfmigrate.syntax import nodes
from tfmigrate.syntax.outline import Outline, decorator_name

N = TypeVar("N", bound=nodes.Node)

EVERYTHING = "?"
"""Among what was asked: anything in the file."""
NEARBY_TEXT = "?text"
"""Among what was asked: the text up to the definitions that were used, and a little beyond."""
QUESTIONS = re.compile(r"\?(paths|reassigned|texts|words|(binds|defines|mentions):.+)")
"""Among what was asked: the answer of that member for the whole file."""
_BINDERS = (
    *(nodes.Assign, nodes.AugmentedAssign, nodes.Declare, nodes.Walrus),
    *(nodes.Clause, nodes.Handler, nodes.Loop, nodes.Parameter, nodes.With),
)


class Index:
    """Each part is worked out when it is first asked for. `within` narrows a question to one node."""

    def __init__(self, tree: nodes.Tree) -> None:
        self.tree = tree
        self.outline = Outline(tree)
        self.asked: set[str] = set()
        """The top-level names that were looked up, and the questions about the whole file. The engine resets it."""
        self._kinds: dict[nodes.Node, defaultdict[type, list[Any]]] = {}
        self._sorted: dict[tuple[nodes.Node, type], list[Any]] = {}
        self._by_name: dict[tuple[nodes.Node | None, type], defaultdict[str, list[Any]]] = {}
        self._exits: dict[nodes.Node, list[nodes.Branch]] = {}
        self._words: dict[nodes.Node, frozenset[str]] = {}

    def forget_nodes(self) -> None:
        """Free the lists of nodes, which take more memory than the tree."""
        self._kinds, self._sorted, self._by_name = {}, {}, {}

    def answer(self, asked: str) -> object:
        """To one of the QUESTIONS, in a form that is the same in every process."""
        question, _, name = asked.removeprefix("?").partition(":")
        member = getattr(self, question)
        found = member(name) if name else member() if callable(member) else member
        return found if name else sorted(found.items() if isinstance(found, dict) else found)

    def of(self, kind: type[N], within: nodes.Node | None = None) -> list[N]:
        """The nodes of one kind, in the order of the file; of two that start together, the outer one first."""
        key = self._scope(within, EVERYTHING), kind
        if key not in self._sorted:
            self._sorted[key] = sorted(self._by_kind(key[0])[kind], key=lambda node: (node.start, -node.end))
        return self._sorted[key]

    def around(self, node: nodes.Node) -> list[nodes.Node]:
        """The nodes that enclose this one, innermost first."""
        path = nodes.ancestors(self.tree, node.start, node.end)
        return path[: path.index(node) if node in path else None][::-1]

    def function_around(self, node: nodes.Node) -> nodes.Function | None:
        return next((it for it in self.around(node) if type(it) is nodes.Function), None)

    def statement_around(self, node: nodes.Node) -> nodes.Node:
        """The innermost statement that holds an expression. A lambda's body is none."""
        return next(it for it in self.around(node) if it in self._statements)

    def at(self, span: nodes.Node) -> nodes.Node:
        """The innermost node that covers a span."""
        return nodes.ancestors(self.tree, span.start, span.end)[-1]

    def are_exclusive(self, first: nodes.Node, second: nodes.Node) -> bool:
        """Whether they lie in different branches of one `if`."""
        mine, theirs = ([node, *self.around(node)][::-1] for node in (first, second))
        for shared, one, other in zip(mine, mine[1:], theirs[1:], strict=False):
            if one is not other:
                if type(shared) is nodes.Conditional:
                    return shared.test is not one and shared.test is not other
                return type(shared) is nodes.If and nodes.Branch in (type(one), type(other))
        return False

    def conditions(self, node: nodes.Node) -> Iterator[tuple[nodes.Node, bool]]:
        """The tests in the node's function that came out a certain way wherever the node runs."""
        around = self.around(node)
        for outer, inner in zip(around, [node, *around], strict=False):
            for test, holds in (*_tests_before(outer, inner), *self._early_exits(outer, inner)):
                yield from nodes.implied_by(test, holds)
            if type(outer) is nodes.Function:
                break

    def parent(self, node: nodes.Node) -> nodes.Node:
        return next(iter(self.around(node)), self.tree)

    def call_of(self, node: nodes.Node) -> nodes.Call | None:
        """The call whose callee this expression is."""
        parent = self.parent(node)
        return parent if type(parent) is nodes.Call and parent.function is node else None

    def subscript_of(self, node: nodes.Node) -> nodes.Subscript | None:
        """The subscript that indexes this expression."""
        parent = self.parent(node)
        return parent if type(parent) is nodes.Subscript and parent.base is node else None

    def calls(self, *names: str, within: nodes.Node | None = None) -> list[nodes.Call]:
        """The calls of functions or methods with one of these last names."""
        named = self._named(nodes.Call, within, lambda call: self.name_of(call.function))
        return sorted([it for name in set(names) for it in named[name]], key=lambda node: (node.start, -node.end))

    def uses(self, name: str, within: nodes.Node | None = None) -> list[nodes.Name]:
        """Where a variable of this name is read or assigned."""
        return self._named(nodes.Name, within, lambda node: node.id)[name]

    def strings(self, within: nodes.Node | None = None) -> dict[nodes.Literal, str]:
        return {node: node.value for node in self.of(nodes.Literal, within) if type(node.value) is str}

    def texts(self) -> Counter[str]:
        """How often each string occurs."""
        self.asked.add("?texts")
        return self._texts

    def assigns_attribute(self, name: str, within: nodes.Node) -> bool:
        targets = [target for statement in self.of(nodes.Assign, within) for target in statement.targets]
        return any(type(target) is nodes.Attribute and target.name == name for target in targets)

    def is_own_decorator(self, decorator: nodes.Expression) -> bool:
        self.asked.add(name := decorator_name(decorator))
        return name in self.outline.functions

    @property
    def reassigned(self) -> frozenset[str]:
        """Attributes assigned outside `__init__`, and names declared global: their first value may not last."""
        self.asked.add("?reassigned")
        return self.tree.reassigned

    def binds(self, name: str) -> bool:
        """Whether any scope of the file does."""
        self.asked.add(f"?binds:{name}")
        return name in self._own_names or name in self.imported

    def mentions(self, name: str) -> bool:
        """Whether the file binds or reads a variable of this name."""
        self.asked.add(f"?mentions:{name}")
        return name in self._names or name in self._own_names or name in self.imported

    def defines(self, name: str) -> bool:
        """Whether it has such a function or class, at any depth."""
        self.asked.add(f"?defines:{name}")
        return name in self._definitions

    @cached_property
    def imported(self) -> dict[str, list[str]]:
        """The paths that each name is imported from; those of stars under `*`."""
        found: dict[str, list[str]] = {}
        for statement in self._statements:
            if type(statement) is nodes.Import:
                for alias in statement.names:
                    found.setdefault(statement.bound_name(alias), []).append(statement.bound_path(alias))
        return found

    def imports(self, module: str) -> bool:
        """Whether the file imports this module, or anything in it."""
        return any(f"{path}.".startswith(f"{module}.") for paths in self.imported.values() for path in paths)

    def path_of(self, node: nodes.Node) -> str:
        """A dotted expression with its import spelled out, such as `numpy.prod`; "" for any other expression."""
        root, dot, rest = nodes.dotted(node).partition(".")
        return self.imported.get(root, (root,))[0] + dot + rest

    def name_of(self, node: nodes.Node) -> str:
        """The last name of an expression, whatever it was imported as."""
        return node.name if type(node) is nodes.Attribute else self.path_of(node).rpartition(".")[2]

    def paths(self, within: nodes.Node | None = None) -> set[str]:
        """The `path_of` each dotted expression and of its beginnings, and what is imported."""
        kinds = self._by_kind(self._scope(within, "?paths"))
        imported = {node.bound_path(alias) for node in kinds[nodes.Import] for alias in node.names}
        return imported.union(map(self.path_of, kinds[nodes.Name]), map(self.path_of, kinds[nodes.Attribute]))

    def words(self, within: nodes.Node | None = None) -> frozenset[str]:
        """The names of attributes, imports and definitions that the code uses. Its own variables are left out."""
        scope = self._scope(within, "?words")
        if scope not in self._words:
            kinds = self._by_kind(scope)
            free = {it.id for it in kinds[nodes.Name]}.difference(self._variables(scope))
            paths = [path for name in free for path in self.imported.get(name, (name,))]
            paths += [part for it in kinds[nodes.Import] for part in (it.module or "", *(of.name for of in it.names))]
            attributes = frozenset([it.name for it in kinds[nodes.Attribute]])
            self._words[scope] = attributes.union(".".join(paths).split(".") if paths else ())
        return self._words[scope]

    def is_only_imported(self, name: str) -> bool:
        self.asked.add(EVERYTHING)
        return name not in self._own_names

    def references(self, name: str) -> list[tuple[nodes.Node, str]] | None:
        """Each dotted expression that starts with an imported name, and the rest of it; None if it has other meanings.

        Code that the analysis prunes as another version's counts too: it must not lose its import.
        """
        if not self.is_only_imported(name):
            return None
        found = []
        for use in self.uses(name):
            whole: nodes.Node = use
            for outer in self.around(use):
                if type(outer) is not nodes.Attribute:
                    break
                whole = outer
            found.append((whole, nodes.dotted(whole).removeprefix(name)))
        return found

    def _early_exits(self, outer: nodes.Node, inner: nodes.Node) -> Iterator[tuple[nodes.Expression, bool]]:
        block = nodes.block_of(outer, inner)
        if block and block[0] not in self._exits:
            leaving = (takewhile(lambda it: _leaves(it.body[-1]), it.branches) for it in block if type(it) is nodes.If)
            self._exits[block[0]] = [branch for branches in leaving for branch in branches]
        for branch in takewhile(lambda it: it.end <= inner.start, self._exits[block[0]] if block else ()):
            yield branch.test, False

    def _scope(self, within: nodes.Node | None, question: str) -> nodes.Node:
        if within is None or within is self.tree:
            self.asked.add(question)
        return within or self.tree

    def _by_kind(self, within: nodes.Node) -> defaultdict[type, list[Any]]:
        if within not in self._kinds:
            kinds = self._kinds[within] = defaultdict(list)
            for node in nodes.walk(within):
                kinds[type(node)].append(node)
        return self._kinds[within]

    def _variables(self, within: nodes.Node) -> list[str]:
        kinds = self._by_kind(within)
        return [name for kind in _BINDERS for node in kinds[kind] for name in nodes.names_bound_by(node)]

    def _named(self, kind: type[N], within: nodes.Node | None, name_of: Callable[[N], str]) -> dict[str, list[N]]:
        found, key = self.of(kind, within), (within, kind)
        if key not in self._by_name:
            self._by_name[key] = defaultdict(list)
            for node in found:
                self._by_name[key][name_of(node)].append(node)
        return self._by_name[key]

    @cached_property
    def _definitions(self) -> frozenset[str]:
        return frozenset(it.name for it in self._statements if isinstance(it, nodes.Function | nodes.Class))

    @cached_property
    def _texts(self) -> Counter[str]:
        return Counter(it.value for it in self._by_kind(self.tree)[nodes.Literal] if type(it.value) is str)

    @cached_property
    def _own_names(self) -> frozenset[str]:
        """Those that it binds other than by importing."""
        kinds = self._by_kind(self.tree)
        return frozenset([*self._variables(self.tree), *(it.name for it in kinds[nodes.Function] + kinds[nodes.Class])])

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset([it.id for it in self._by_kind(self.tree)[nodes.Name]])

    @cached_property
    def _statements(self) -> dict[nodes.Node, None]:
        """Far fewer than all nodes, which matters for the many modules that are only imported."""
        return dict.fromkeys(_statements_in(self.tree))


def _statements_in(block: nodes.Node) -> Iterator[nodes.Node]:
    for field in ("body", "branches", "handlers", "orelse", "final"):
        for statement in getattr(block, field, ()):
            yield statement
            if isinstance(statement, nodes.Block):
                yield from _statements_in(statement)


def _tests_before(outer: nodes.Node, inner: nodes.Node) -> Iterator[tuple[nodes.Expression, bool]]:
    if isinstance(outer, nodes.Branch | nodes.Conditional) and inner is not outer.test:
        yield outer.test, inner is not getattr(outer, "orelse", None)
    elif type(outer) is nodes.If:
        yield from ((it.test, False) for it in outer.branches if it.end <= inner.start)
    elif type(outer) is nodes.Chain and outer.kind == "logical" and len(set(outer.operators)) == 1:
        yield from ((it, outer.operators[0] == "and") for it in outer.operands if it.end <= inner.start)
    elif type(outer) is nodes.Comprehension and inner in (outer.key, outer.value):
        yield from ((test, True) for clause in outer.clauses for test in clause.conditions)


def _leaves(last: nodes.Statement) -> bool:
    return type(last) is nodes.Return or (type(last) is nodes.Simple and last.keyword in ("raise", "continue", "break"))
