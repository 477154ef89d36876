"""Find the name that a file has for an import at some place, or add the import under a name that shadows nothing."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from msgspec import Struct

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.analysis.domain.state import Library, Module
from tfmigrate.base.errors import SourceError
from tfmigrate.fixes import edits
from tfmigrate.fixes.anchors import FRAMEWORK, Anchor, Anchors
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.homes import Home
from tfmigrate.fixes.text import has_own_lines, line_start, starts_line
from tfmigrate.syntax import nodes

_CUSTOMARY = {"tensorflow": "tf", "numpy": "np"}


class _Added(Struct):
    first_use: int
    anchor: Anchor | None
    """None for the usual place among the imports at the top."""
    after: nodes.Node | None = None
    detour: str = ""
    """A line that makes the module importable for a script."""
    names: dict[str, str] = {}
    """The file's name for each imported one."""

    @property
    def aliases(self) -> list[str]:
        return [it if it == name else f"{it} as {name}" for it, name in sorted(self.names.items())]

    def statement(self, modules: tuple[str, ...]) -> str:
        aliases = ", ".join(self.aliases)
        if modules[0] in self.names:
            return f"import {aliases}"
        *in_package, plain = [f"from {it} import {aliases}" for it in modules]
        lines = [*filter(None, [self.detour]), plain]
        return (
            "\n    ".join([f"if __package__:\n    {in_package[0]}\nelse:", *lines]) if in_package else "\n".join(lines)
        )


class Names:
    def __init__(self, module: Module, library: Library) -> None:
        self.module = module
        self._anchors = Anchors(module, library)
        self._added: dict[tuple[tuple[str, ...], nodes.Node | None], _Added] = {}
        """By the modules that are imported from, or else the one that is imported, and the scope that gets it."""
        self._freed: set[str] = set()
        self._bound_in = cache(_bound_in)
        self._imported_in = cache(lambda scope: {name: it for name, it in self._bound_in(scope).items() if it[0][1]})

    def visible(self, paths: tuple[str, ...], offset: int) -> str | None:
        """A name that refers to one of these import paths at the offset."""
        scopes = self._scopes(offset)
        for depth, scope in reversed(list(enumerate(scopes, 1))):
            for name, bindings in self._imported_in(scope).items():
                if all(path in paths for _, path in bindings) and (
                    scope is not scopes[-1] or bindings[0][0].end <= offset
                ):
                    if not any(name in self._bound_in(inner) for inner in scopes[depth:]):
                        return name
        return None

    def require(self, path: str, offset: int) -> str:
        """An expression for `tensorflow`, `operator`, `tensorflow.keras.backend` and the like."""
        equivalents = (path, "tensorflow.compat.v2") if path == "tensorflow" else (path,)
        if name := self.visible(equivalents, offset):
            return name
        parent, _, last = path.rpartition(".")
        return f"{self.require(parent, offset)}.{last}" if parent else self._add((path,), path, offset)

    def take(self, home: Home, stem: str, name: str, offset: int) -> str:
        """A name from the support module."""
        spellings = tuple(prefix + stem for prefix in home.prefixes)
        if found := self.visible(tuple(f"{it}.{name}" for it in spellings), offset):
            return found
        added = self._import(spellings, offset)
        if home.after and home.after.end <= offset:
            added.after = home.after
        if home.detour and not self._imports_from(spellings, offset):
            added.detour = self._detour(home.detour, added.anchor.statement.start if added.anchor else offset)
        return added.names.setdefault(name, self.unused(name))

    def _detour(self, way: tuple[str, ...], offset: int) -> str:
        folder = f"{self.require('pathlib.Path', offset)}(__file__).resolve().parents[{way.count('..')}]"
        rest = "".join(f' / "{part}"' for part in way if part != "..")
        return f"{self.require('sys', offset)}.path.append(str({folder}{rest}))"

    def _add(self, modules: tuple[str, ...], name: str, offset: int) -> str:
        return self._import(modules, offset).names.setdefault(name, self.unused(_CUSTOMARY.get(name, name)))

    def _import(self, modules: tuple[str, ...], offset: int) -> _Added:
        anchor = None if modules[0] in sys.stdlib_module_names else self.anchor(offset)
        if anchor and anchor.statement.end <= offset and self._is_framework(anchor.statement):
            anchor = None
        holder = anchor and (anchor.statement if anchor.is_after else self.scope_at(anchor.statement.start))
        added = self._added.setdefault((modules, holder), _Added(offset, anchor))
        if offset < added.first_use:
            added.first_use, added.anchor = offset, anchor
        return added

    def anchor(self, offset: int) -> Anchor:
        return self._anchors.at(offset)

    def scope_at(self, offset: int) -> nodes.Node:
        return self._scopes(offset)[-1]

    def is_in_reach(self, binding: nodes.Node, offset: int) -> bool:
        """Whether what a statement binds can be used at the offset."""
        scope = self.scope_at(binding.start)
        return scope in self._scopes(offset) and (binding.end <= offset or scope is not self.scope_at(offset))

    def _is_framework(self, statement: nodes.Node) -> bool:
        """Whether it is one of the imports at the top of the file, and loads TensorFlow itself."""
        is_import = type(statement) is nodes.Import and bool(FRAMEWORK.match(self._root(statement)))
        return is_import and statement in self.module.tree.body and has_own_lines(self.module, statement)

    def beside(self, anchor: Anchor, lines: Sequence[str], offset: int) -> Edit:
        """A block needs lines of its own, and so moves on towards the offset until it finds them."""
        module, statement = self.module, anchor.statement
        is_block = any(line.endswith(":") for line in lines)
        if anchor.is_after and (not is_block or has_own_lines(module, statement)):
            return edits.insert_after(module, statement, *lines)
        if anchor.is_after:
            around = nodes.ancestors(module.tree, offset, offset + 1)
            statement = next((it for it in around if it.start >= statement.end), statement)
        if is_block and not starts_line(module, statement.start):
            raise SourceError("its import of the support code needs a line of its own: split the statements there")
        return edits.insert_before(module, statement, *lines)

    def free(self, changes: Sequence[Edit]) -> None:
        """Let new imports take the names whose only imports these edits remove."""
        index, removals = self.module.index, [it for it in changes if it.text in ("", "pass")]
        for statement in index.of(nodes.Import):
            for alias in statement.names:
                name = statement.bound_name(alias)
                if any(it.start <= alias.start < it.end for it in removals) and len(index.imported[name]) == 1:
                    self._freed.update([name] * (index.is_only_imported(name)))

    def unused(self, wanted: str) -> str:
        return wanted if wanted in self._freed else edits.fresh_name(self.module, wanted)

    def import_edits(self) -> list[Edit]:
        """The edits that add the imports. Those for one place are joined in one edit."""
        placed: dict[int, list[str]] = {}
        statements = []
        for (modules, _), added in self._added.items():
            if present := self._imports_from(modules, added.first_use):
                for edit in (_joining(self.module, it, alias) for it in present for alias in added.aliases):
                    placed.setdefault(edit.start, []).append(edit.text)
            else:
                statements.append((added.statement(modules), added))
        for statement, added in sorted(statements, key=lambda it: (not it[0].startswith("import"), it[0])):
            lines, offset = statement.split("\n"), added.first_use
            edit = self.beside(added.anchor, lines, offset) if added.anchor else self._place(statement, offset)
            if added.after and edit.start < added.after.start:
                edit = self.beside(Anchor(added.after, True), lines, offset)
            placed.setdefault(edit.start, []).append(edit.text)
        return [
            edits.insert(
                self.module,
                offset,
                texts[0] + "".join(text.replace("\n\n", "\n", 1) if "\n\n" in texts[0] else text for text in texts[1:]),
            )
            for offset, texts in placed.items()
        ]

    def _imports_from(self, modules: tuple[str, ...], offset: int) -> list[nodes.Import]:
        """The statements that take support code from these modules ahead of the offset, if there is one for each."""
        found = {
            node.module: node
            for node in self.module.index.of(nodes.Import)
            if node.module in modules and is_support_module(node.module)
            if self.is_in_reach(node, offset) and node.names[0].name != "*"
        }
        return list(found.values()) if len(found) == len(modules) else []

    def _place(self, statement: str, offset: int) -> Edit:
        module, lines = self.module, statement.split("\n")
        earlier = [it for it in module.tree.body if it.end <= offset]
        imports = [
            it for it in earlier if type(it) is nodes.Import and it.module != "__future__" and has_own_lines(module, it)
        ]
        root = lines[-1].split()[1]
        if imports and root in sys.stdlib_module_names:
            standard = [it for it in imports if self._root(it) in sys.stdlib_module_names]
            if before := [it for it in standard if it.module is None and self._root(it) < root]:
                return edits.insert_after(module, before[-1], statement)
            first = (standard or imports)[0]
            return edits.insert(module, first.start, statement + ("\n" if standard else "\n\n"))
        framework = [it for it in imports if FRAMEWORK.match(self._root(it))]
        if root == "tf_keras" and (plain := [it for it in framework if it.module is None]):
            return edits.insert_after(module, plain[-1], statement)
        if framework and statement.startswith("import "):
            return edits.insert_before(module, framework[0], statement)
        # Imports from the same package show where it can be imported, even after changes to `sys.path`.
        package = root.partition(".")[0]
        kin = [
            it
            for it in imports
            if self._root(it) == package and len(lines) == 1 and (not framework or it.start > framework[0].start)
        ]
        if kin:
            before = [it for it in kin if it.module is None or it.module < root]
            return (
                edits.insert_after(module, before[-1], statement)
                if before
                else edits.insert_before(module, kin[0], statement)
            )
        if imports:
            last = self.end_of_imports(framework[0] if framework else imports[-1])
            is_same_group = statement.startswith("import ") or (
                type(last) is nodes.Import and self._root(last) == package and len(lines) == 1
            )
            return edits.insert_after(module, last, *([] if is_same_group else [""]), *lines)
        following = next(it for it in module.tree.body if not _is_preamble(it))
        return edits.insert(module, self.above_comments(following.start), statement + "\n\n")

    def end_of_imports(self, first: nodes.Node) -> nodes.Node:
        """The last of the imports that directly follow a top-level statement."""
        body: Sequence[nodes.Node] = self.module.tree.body
        following = body[body.index(first) + 1 :]
        return [first, *takewhile(lambda it: type(it) is nodes.Import and has_own_lines(self.module, it), following)][
            -1
        ]

    def above_comments(self, offset: int) -> int:
        """The start of the offset's line, or of the comments right above it, short of a file's opening comments."""
        code = self.module.code
        start = first = line_start(self.module, offset)
        while start and code.startswith("#", previous := line_start(self.module, start - 1)):
            start = previous
        return start or first

    @staticmethod
    def _root(statement: nodes.Import) -> str:
        return (statement.module or statement.names[0].name).partition(".")[0]

    def _scopes(self, offset: int) -> list[nodes.Node]:
        path = nodes.ancestors(self.module.tree, offset, offset)
        scopes = [
            node
            for node in path
            if type(node) in (nodes.Tree, nodes.Comprehension)
            or (isinstance(node, nodes.Function | nodes.Class) and offset >= node.header_end)
        ]
        return [scope for scope in scopes if type(scope) is not nodes.Class or scope is scopes[-1]]


def _bound_in(scope: nodes.Node) -> dict[str, list[tuple[nodes.Node, str | None]]]:
    """Each name that a scope binds: where, and to which import path if it is an import."""
    found: dict[str, list[tuple[nodes.Node, str | None]]] = {}
    for name, node, path in sorted(_bindings(scope), key=lambda binding: binding[1].start):
        found.setdefault(name, []).append((node, path))
    return found


def _joining(module: Module, statement: nodes.Import, alias: str) -> Edit:
    if following := next((it for it in statement.names if it.name > alias), None):
        return edits.insert(module, following.start, f"{alias}, ")
    return edits.insert(module, statement.names[-1].end, f", {alias}")


def _is_preamble(statement: nodes.Node) -> bool:
    is_docstring = type(statement) is nodes.Evaluate and type(statement.value) in (nodes.Literal, nodes.Text)
    return is_docstring or (type(statement) is nodes.Import and statement.module == "__future__")


def _bindings(scope: nodes.Node) -> Iterator[tuple[str, nodes.Node, str | None]]:
    pending = list(nodes.children(scope))
    while pending:
        node = pending.pop()
        # `tf = None` in the handler of an optional import does not make it another thing.
        is_placeholder = type(node) is nodes.Assign and type(node.value) is nodes.Literal and node.value.value is None
        if type(node) is nodes.Import:
            yield from ((node.bound_name(alias), node, node.bound_path(alias)) for alias in node.names)
        elif not (is_placeholder and type(scope) is nodes.Tree):
            yield from ((name, node, None) for name in nodes.names_bound_by(node))
        if not isinstance(node, nodes.Function | nodes.Class | nodes.Comprehension):
            pending.extend(nodes.children(node))
