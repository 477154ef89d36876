"""Find the name that a file has for an import at some place, or add the import under a name that shadows nothing."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from msgspec import Struct

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import has_own_lines, line_start
from tfmigrate.syntax import nodes

_CUSTOMARY = {"tensorflow": "tf", "numpy": "np"}
_FRAMEWORK = re.compile(r"(tensorflow|keras|tf_keras)\b")


class _Added(Struct):
    first_use: int
    names: dict[str, str] = {}
    """The file's name for each imported one."""

    @property
    def aliases(self) -> list[str]:
        return [it if it == name else f"{it} as {name}" for it, name in sorted(self.names.items())]


class Names:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._added: dict[tuple[tuple[str, ...], nodes.Node | None], _Added] = {}
        """By the modules that are imported from, or else the one that is imported, and the import to stand beside."""
        self._bindings: dict[nodes.Node, dict[str, list[tuple[nodes.Node, str | None]]]] = {}

    def visible(self, paths: tuple[str, ...], offset: int) -> str | None:
        """A name that refers to one of these import paths at the offset."""
        scopes = self._scopes(offset)
        hidden: set[str] = set()
        for scope in reversed(scopes):
            for name, bindings in self._bound_in(scope).items():
                is_import = all(path in paths for _, path in bindings)
                if is_import and name not in hidden and (scope is not scopes[-1] or bindings[0][0].end <= offset):
                    return name
            hidden.update(self._bound_in(scope))
        return None

    def require(self, path: str, offset: int) -> str:
        """An expression for `tensorflow`, `operator`, `tensorflow.keras.backend` and the like."""
        equivalents = (path, "tensorflow.compat.v2") if path == "tensorflow" else (path,)
        if name := self.visible(equivalents, offset):
            return name
        parent, _, last = path.rpartition(".")
        return f"{self.require(parent, offset)}.{last}" if parent else self._add((path,), path, offset)

    def take(self, spellings: tuple[str, ...], name: str, offset: int) -> str:
        """A name from a module that has one spelling, or one inside a package and one beside a script."""
        return self.visible(tuple(f"{it}.{name}" for it in spellings), offset) or self._add(spellings, name, offset)

    def _add(self, modules: tuple[str, ...], name: str, offset: int) -> str:
        added = self._added.setdefault((modules, self._lazy_import(offset)), _Added(offset))
        added.first_use = min(added.first_use, offset)
        return added.names.setdefault(name, self.unused(_CUSTOMARY.get(name, name)))

    def unused(self, wanted: str) -> str:
        return edits.fresh_name(self.module, wanted)

    def import_edits(self) -> list[Edit]:
        """The edits that add the imports. Those for one place are joined in one edit."""
        placed: dict[int, list[str]] = {}
        statements = []
        for (modules, anchor), added in self._added.items():
            if present := self._imports_from(modules, added.first_use):
                for edit in (_joining(self.module, it, alias) for it in present for alias in added.aliases):
                    placed.setdefault(edit.start, []).append(edit.text)
            else:
                statements.append((_statement(modules, added), anchor, added.first_use))
        for statement, anchor, offset in sorted(statements, key=lambda it: (not it[0].startswith("import"), it[0])):
            edit = self._place(statement, anchor, offset)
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
            if node.module in modules and is_support_module(node.module) and node.end <= offset
            if self._scopes(node.start)[-1] in self._scopes(offset) and node.names[0].name != "*"
        }
        return list(found.values()) if len(found) == len(modules) else []

    def _place(self, statement: str, anchor: nodes.Node | None, offset: int) -> Edit:
        module, lines = self.module, statement.split("\n")
        if anchor:
            return edits.insert_after(module, anchor, *lines)
        earlier = [it for it in module.tree.body if it.end <= offset]
        imports = [
            it for it in earlier if type(it) is nodes.Import and it.module != "__future__" and has_own_lines(module, it)
        ]
        root = statement.split()[1]
        if imports and root in sys.stdlib_module_names:
            standard = [it for it in imports if self._root(it) in sys.stdlib_module_names]
            if before := [it for it in standard if it.module is None and self._root(it) < root]:
                return edits.insert_after(module, before[-1], statement)
            first = (standard or imports)[0]
            return edits.insert(module, first.start, statement + ("\n" if standard else "\n\n"))
        framework = [it for it in imports if _FRAMEWORK.match(self._root(it))]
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
            last = self._end_of_block(imports, framework)
            is_same_group = statement.startswith("import ") or (self._root(last) == package and len(lines) == 1)
            return edits.insert_after(module, last, *([] if is_same_group else [""]), *lines)
        following = next(it for it in module.tree.body if not _is_preamble(it))
        return edits.insert(module, self.above_comments(following.start), statement + "\n\n")

    def _end_of_block(self, imports: list[nodes.Import], framework: list[nodes.Import]) -> nodes.Import:
        """The last import in the block with TensorFlow's, so that settings made before it still apply."""
        body = self.module.tree.body
        index = body.index((framework or imports)[0 if framework else -1])
        while index + 1 < len(body) and body[index + 1] in imports:
            index += 1
        return body[index]  # type: ignore[return-value]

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

    def first_framework_import(self) -> nodes.Node | None:
        return next(
            (it for it in self.module.tree.body if type(it) is nodes.Import and _FRAMEWORK.match(self._root(it))), None
        )

    def _lazy_import(self, offset: int) -> nodes.Node | None:
        """The import to stand beside, where TensorFlow is optional or imported only inside a function."""
        tree = self.module.tree
        if (first := self.first_framework_import()) and first.end <= offset:
            return None
        for scope in reversed(self._scopes(offset)):
            found = {
                node
                for bindings in self._bound_in(scope).values()
                for node, path in bindings
                if path and _FRAMEWORK.match(path)
            }
            parents = {nodes.ancestors(tree, node.start, node.end)[-2] for node in found if type(node) is nodes.Import}
            # With imports in several branches, no one of them is sure to run.
            if len(parents) == 1 and (earlier := [node for node in found if node.end <= offset]):
                parent = parents.pop()
                if type(parent) is not nodes.Branch or parent.start <= offset < parent.end:
                    return max(earlier, key=lambda node: node.start)
            if found:
                break
        return None

    def _scopes(self, offset: int) -> list[nodes.Node]:
        path = nodes.ancestors(self.module.tree, offset, offset)
        scopes = [
            node
            for node in path
            if type(node) in (nodes.Tree, nodes.Comprehension)
            or (isinstance(node, nodes.Function | nodes.Class) and offset >= node.header_end)
        ]
        return [scope for scope in scopes if type(scope) is not nodes.Class or scope is scopes[-1]]

    def _bound_in(self, scope: nodes.Node) -> dict[str, list[tuple[nodes.Node, str | None]]]:
        """Each name that a scope binds: where, and to which import path if it is an import."""
        if scope not in self._bindings:
            found = self._bindings[scope] = {}
            for name, node, path in sorted(_bindings(scope), key=lambda binding: binding[1].start):
                found.setdefault(name, []).append((node, path))
        return self._bindings[scope]


def _statement(modules: tuple[str, ...], added: _Added) -> str:
    aliases = ", ".join(added.aliases)
    if modules[0] in added.names:
        return f"import {aliases}"
    first, *second = [f"from {it} import {aliases}" for it in modules]
    return f"if __package__:\n    {first}\nelse:\n    {second[0]}" if second else first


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
