"""Decide where a project's support code lives, and how each file imports it.

The answer rests on the layout alone, never on which files are being fixed, so that a hook which fixes one file at a
time arrives at the same single copy.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from msgspec import Struct

from tfmigrate.analysis.domain.naming import is_support_module
from tfmigrate.analysis.domain.state import Module
from tfmigrate.source.layout import Layout
from tfmigrate.source.roots import packaging_of, project_root
from tfmigrate.syntax import nodes

_TEST_FOLDERS = frozenset({"test", "tests", "testing"})


class Home(Struct, frozen=True):
    folder: str
    prefixes: tuple[str, ...]
    """What stands before the module's name: one way, or one in a package and one for a script run by its path."""
    detour: tuple[str, ...] | None = None
    """The way from the file's folder to this one, if a script has to put it on `sys.path`."""
    after: nodes.Node | None = None
    """The import that shows this folder to be on `sys.path`."""


class Homes:
    def __init__(self, layout: Layout, users: Collection[str], copies: Collection[str]) -> None:
        """`users` are the modules that mention TensorFlow, and `copies` the folders that hold support code."""
        self._layout, self._users, self._copies = layout, users, copies
        self._root = cache(lambda folder: project_root(Path(folder)))
        self._packaging = cache(lambda root: packaging_of(root) if root else "")
        self._shared = cache(self._shared_folder)
        self._prefers_absolute = cache(layout.prefers_absolute_imports)
        self._is_package = cache(self._is_imported_as_package)

    def of(self, module: Module) -> Home | None:
        """None for a module that is installed on its own, and so has to hold the code itself."""
        path, root = module.path, self._root(os.path.dirname(module.path))
        folder, own = os.path.dirname(path), self._package_of(path)
        if home := self._in_use(module):
            return home
        if self._is_shipped_alone(path, root):
            return None
        shared = self._shared(root) or own or self._imported_package(module) or folder
        if own and own != shared and self._packaging(root) and not self._evidence(module, os.path.dirname(shared)):
            shared = own
        return self._spelled(module, next((it for it in (own, folder) if it in self._copies), None) or shared)

    def _in_use(self, module: Module) -> Home | None:
        """The copy that the file imports already."""
        imports = [it.module for it in module.index.of(nodes.Import) if it.module and is_support_module(it.module)]
        prefixes = sorted({name[: name.rfind(".") + 1] for name in imports}, reverse=True)[:2]
        for prefix in prefixes:
            package = prefix if not prefix.strip(".") else prefix.removesuffix(".")
            folder = self._layout.locate(module.path, package) if package else os.path.dirname(module.path)
            if folder in self._copies:
                return Home(folder or "", tuple(prefixes))
        return None

    def _is_imported_as_package(self, folder: str) -> bool:
        """An `__init__.py` in a folder from which modules are imported by their bare names is a stray."""
        layout = self._layout
        if not layout.is_package(folder) or not os.path.basename(folder).isidentifier():
            return False
        inside = [path for path in layout.imports if os.path.dirname(path) == folder]
        is_named = any(name.startswith(".") for path in inside for name in layout.imports[path]) or any(
            "." in name or path.endswith("__init__.py") for path in inside for name in layout.spellings_of(path)
        )
        return is_named or not any(
            layout.root_of(path, name) == folder for path in inside for name in layout.edges[path].values()
        )

    def _package_of(self, path: str) -> str | None:
        """The outermost regular package around the file; where the project is installed, any folder that is shipped."""
        packages = [str(it) for it in Path(path).parents if self._is_package(str(it))]
        root = self._root(os.path.dirname(path))
        if packages:
            inside = [it for it in packages if not root or Path(it).is_relative_to(root)]
            return (inside or packages)[-1 if inside else 0]
        if root and self._packaging(root):
            base = root / "src" if Path(path).is_relative_to(root / "src") else root
            parts = Path(path).relative_to(base).parts
            names = (*self._layout.imports.get(path, ()), *self._layout.spellings_of(path))
            if len(parts) > 1 and (base != root or any(it.startswith((".", f"{parts[0]}.")) for it in names)):
                return str(base / parts[0])
        return None

    def _shared_folder(self, root: Path | None) -> str | None:
        """The one folder for a project's copy. Without a project, or with several packages to ship, there is none."""
        users = [it for it in self._users if root and self._root(os.path.dirname(it)) == root]
        users = [it for it in users if root and _TEST_FOLDERS.isdisjoint(Path(it).relative_to(root).parts)] or users
        packages = {package for path in users if (package := self._package_of(path))}
        if len(packages) == 1:
            return packages.pop()
        if not users or (packages and self._packaging(root)):
            return None
        return os.path.commonpath([os.path.dirname(self._package_of(path) or path) for path in users])

    def _imported_package(self, module: Module) -> str | None:
        packages = {self._package_of(it) for it in self._layout.with_imported([module.path]) if it in self._users}
        return min((it for it in packages if it and self._evidence(module, os.path.dirname(it))), default=None)

    def _is_shipped_alone(self, path: str, root: Path | None) -> bool:
        packaging, file = self._packaging(root), Path(path)
        if not root or not packaging or file.parent not in (root, root / "src") or self._package_of(path):
            return False
        listed = re.findall(r"py[_-]modules\W*?=\s*(\[[^\]]*|(?:.*\n?)(?:[ \t]+.*\n?)*)", packaging)
        names = re.findall(r"""\b(?:name|module|include)\s*=\s*["']?([\w.-]+)""", packaging)
        is_named = file.stem in re.findall(r"\w+", " ".join(listed)) or file.stem in (
            it.replace("-", "_") for it in names
        )
        is_entry_point = file.stem in ("main", "__main__") and not _needs_package(self._layout, path)
        return is_named or (file.parent != root and not is_entry_point)

    def _spelled(self, module: Module, home: str) -> Home:
        path, layout = module.path, self._layout
        folder, is_script = os.path.dirname(path), _is_script(layout, module)
        detour = None if home == folder else Path(os.path.relpath(home, folder)).parts
        if self._package_of(os.path.join(home, "__init__.py")) == home:
            if named := self._naming(module, home):
                return named
            if not Path(path).is_relative_to(home):
                return Home(home, ("",), detour)
            dots = "." * len(Path(path).relative_to(home).parts)
            if is_script:
                return Home(home, (dots, ""), detour)
            is_absolute = layout.top_package(path) == home and self._prefers_absolute(home)
            is_relative = any(name.startswith(".") for name in layout.imports[path])
            return Home(home, (f"{os.path.basename(home)}." if is_absolute and not is_relative else dots,))
        if evidence := self._evidence(module, home):
            return Home(home, ("",), after=evidence[0])
        roots = {layout.root_of(importer, name) for importer, name in layout.importers_of(path)} - {None}
        own = self._package_of(path)
        if not is_script and (roots == {home} or (own and not roots and os.path.dirname(own) == home)):
            return Home(home, ("",))
        if detour:
            return Home(home, ("",), detour)
        is_top = Path(folder) == self._root(folder) or (self._root(folder) is None and roots <= {folder})
        return Home(home, ("",) if is_top and not layout.is_package(folder) or roots == {home} else (".", ""))

    def _naming(self, module: Module, package: str) -> Home | None:
        """Through the package's name, where the file imports from it so."""
        if any(name.startswith(".") for name in self._layout.imports[module.path]) and module.path.startswith(package):
            return None
        for root in Path(package).parents:
            name = ".".join(Path(package).relative_to(root).parts)
            if found := self._evidence(module, str(root), name):
                return Home(package, (f"{name}.",), after=found[0])
        return None

    def _evidence(self, module: Module, root: str, package: str = "") -> list[nodes.Import]:
        """The file's top-level imports of the project's code from a folder on `sys.path`."""
        layout = self._layout
        return [
            statement
            for statement in module.tree.body
            if type(statement) is nodes.Import
            for alias in statement.names
            for name in {statement.module or alias.name, statement.bound_path(alias)}
            if f"{name}.".startswith(f"{package}." if package else "")
            and layout.locate(module.path, name) in layout.files
            and layout.root_of(module.path, name) == root
        ]


def _needs_package(layout: Layout, path: str) -> bool:
    return path.endswith("__init__.py") or any(name.startswith(".") for name in layout.imports[path])


def _is_script(layout: Layout, module: Module) -> bool:
    """Whether the file may be run by its path, or be imported from its own folder."""
    path = module.path
    if _needs_package(layout, path):
        return False
    folder, spellings = os.path.dirname(path), layout.spellings_of(path)
    if Path(path).stem in spellings or folder in {layout.root_of(path, name) for name in layout.edges[path].values()}:
        return True
    tests = [it.branches[0].test for it in module.tree.body if type(it) is nodes.If]
    has_guard = any("__main__" in module.index.strings(test).values() for test in tests)
    return has_guard or (not spellings and any(_does_work(module, it) for it in module.tree.body))


def _does_work(module: Module, statement: nodes.Statement) -> bool:
    """Whether it builds a model, or runs the file's own code."""
    if isinstance(statement, nodes.Function | nodes.Class):
        return False
    names = [module.index.name_of(call.function) for call in module.index.of(nodes.Call, statement)]
    return any(
        name.endswith(("Model", "Sequential", "Input")) or name in module.index.outline.functions for name in names
    )
