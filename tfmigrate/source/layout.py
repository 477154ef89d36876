"""Which file an import names, and which files import which. It needs no parsing."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property, reduce
from operator import xor

from tfmigrate.base.checksum import digest

_IMPORT = re.compile(r"(?:^|[;:])[ \t\f]*(?:from\b([\w. \t]+?))?\bimport\b[ \t]*(\([^)]*\)|[^\n;]*)", re.MULTILINE)
_ITEM = re.compile(r"(?:^|[(,])\s*(\w+(?: *\. *\w+)*)")
_NEVER_A_NEIGHBOUR = frozenset({"tensorflow", "keras", "tf_keras", "numpy", *sys.stdlib_module_names})
_MOST_CLOSURES = 100
_INIT = "__init__.py"


def scan_imports(code: str) -> tuple[str, ...]:
    """The dotted names that code without prose may import; `from a import b` gives `a` and `a.b`."""
    found: list[str] = []
    for module, names in _IMPORT.findall(code, 0, _end_of_imports(code)):
        prefix = module if module.strip()[-1:] in ("", ".") else f"{module}."
        found += [module] * bool(module) + [prefix + name for name in _ITEM.findall(names)]
    return tuple(dict.fromkeys("".join(name.split()) for name in found))


def _end_of_imports(code: str) -> int:
    """Most files import only at their top."""
    closing = code.find(")", code.rfind("import"))
    return code.find("\n", closing) % (len(code) + 1) if closing >= 0 else len(code)


class Layout:
    """A location is a module's path without `.py`, or a package's folder."""

    def __init__(self, imports: Mapping[str, tuple[str, ...]]) -> None:
        self.imports = imports
        self.files: dict[str, str] = {}
        self._folders: set[str] = set()
        for path in sorted(imports):
            folder, name = os.path.split(path)
            if name == _INIT:
                self.files[folder] = path
            elif name.endswith(".py"):
                self.files.setdefault(path[:-3], path)
            while folder not in self._folders:
                self._folders.add(folder)
                folder = os.path.dirname(folder)
        self._roots: dict[tuple[str, str], str | None] = {}
        self._closures: dict[tuple[frozenset[str], bool], frozenset[str]] = {}
        self._groups: dict[str, str] = {}
        self._located: dict[tuple[str, str], str | None] = {}

    def has(self, location: str) -> bool:
        return location in self.files or location in self._folders

    def is_package(self, folder: str) -> bool:
        return self.files.get(folder, "").endswith(_INIT)

    def top_package(self, path: str) -> str | None:
        """The outermost of the regular packages that directly enclose the file."""
        top, folder = None, os.path.dirname(path)
        while self.is_package(folder) and os.path.basename(folder).isidentifier():
            top, folder = folder, os.path.dirname(folder)
        return top

    def group_of(self, path: str) -> str:
        """The outermost package around the file, or its folder."""
        if (key := path.rpartition(os.sep)[0]) not in self._groups:
            group = folder = os.path.dirname(path)
            while (parent := os.path.dirname(folder)) != folder:
                group = folder if self.is_package(folder) else group
                folder = parent
            self._groups[key] = group
        return self._groups[key]

    def locate(self, importer: str, dotted: str) -> str | None:
        key = importer.rpartition(os.sep)[0], dotted
        if key not in self._located:
            self._located[key] = self._locate(importer, dotted)
        return self._located[key]

    def _locate(self, importer: str, dotted: str) -> str | None:
        name = dotted.lstrip(".")
        if name != dotted:
            root: str | None = importer
            for _ in range(len(dotted) - len(name)):
                root = os.path.dirname(root or "")
        else:
            root = self.root_of(importer, dotted)
        location = os.path.join(root, name.replace(".", os.sep)) if root and name else root
        return location if location and self.has(location) else None

    def meaning_of(self, names: Iterable[str]) -> int:
        """A number that changes if an import with one of these names in it may find something else."""
        return reduce(xor, filter(None, map(self._meanings.get, names)), 0)

    @cached_property
    def _meanings(self) -> dict[str, int]:
        found: dict[str, list[object]] = {}
        for location in sorted({*self.files, *self._folders}):
            parent, name = os.path.split(location)
            found.setdefault(name, []).append((location, self.files.get(location), self.is_package(parent)))
            if name in _NEVER_A_NEIGHBOUR and self.is_package(location):
                found[name] += sorted(filter(self.is_package, self._folders))
        return {name: int(digest(ascii(places).encode())[:15], 16) for name, places in found.items()}

    def root_of(self, importer: str, dotted: str) -> str | None:
        """The folder on `sys.path` through which an absolute import finds the project's code."""
        if (name := dotted.partition(".")[0]) not in self._meanings:
            return None
        key = os.path.dirname(importer), name
        if name and key not in self._roots:
            self._roots[key] = self._find_root(*key)
        return self._roots.get(key)

    def _find_root(self, folder: str, name: str) -> str | None:
        """The folder on `sys.path` that gives code in `folder` the top-level name."""
        if name in _NEVER_A_NEIGHBOUR:
            own = self.top_package(os.path.join(folder, _INIT))
            return os.path.dirname(own) if own and os.path.basename(own) == name else None
        chain = [folder]
        while (parent := os.path.dirname(chain[-1])) != chain[-1]:
            chain.append(parent)
        # A package's own folder is on the path only when a script in it is run, so it comes last.
        candidates = sorted(chain, key=self.is_package)
        found = next((root for root in candidates if os.path.join(root, name) in self.files), None)
        return (
            found
            or self._top_packages.get(name)
            or next((root for root in candidates if self.has(os.path.join(root, name))), None)
        )

    @cached_property
    def _top_packages(self) -> dict[str, str | None]:
        """The parent folder of each top-level package, or module under `src`, whose name is unique."""
        found: dict[str, str | None] = {}
        for location in self.files:
            parent, name = os.path.split(location)
            if not self.is_package(parent) and (self.is_package(location) or os.path.basename(parent) == "src"):
                found[name] = None if name in found else parent
        return found

    @cached_property
    def edges(self) -> dict[str, dict[str, str]]:
        """For each file, the project files that it imports, each with one of the names that it uses."""
        edges: dict[str, dict[str, str]] = {}
        for path, names in self.imports.items():
            found = edges[path] = {}
            for dotted in names:
                location = self.locate(path, dotted)
                if location and (target := self.files.get(location)):
                    found.setdefault(target, dotted)
        return edges

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        importers: dict[str, list[str]] = {}
        for path, targets in self.edges.items():
            for target in targets:
                importers.setdefault(target, []).append(path)
        return importers

    def with_importers(self, paths: Iterable[str]) -> frozenset[str]:
        return self._closure(frozenset(paths), True)

    def with_imported(self, paths: Iterable[str]) -> frozenset[str]:
        return self._closure(frozenset(paths), False)

    def _closure(self, paths: frozenset[str], goes_up: bool) -> frozenset[str]:
        """An editor's checks ask the same again and again."""
        if (paths, goes_up) not in self._closures:
            if len(self._closures) > _MOST_CLOSURES:
                self._closures.clear()
            neighbours, found, pending = self._importers if goes_up else self.edges, set(paths), list(paths)
            while pending:
                for neighbour in neighbours.get(pending.pop(), ()):
                    if neighbour not in found:
                        found.add(neighbour)
                        pending.append(neighbour)
            self._closures[paths, goes_up] = frozenset(found)
        return self._closures[paths, goes_up]

    def spellings_of(self, path: str) -> set[str]:
        """The names under which other files import this one."""
        return {name for _, name in self.importers_of(path)}

    def importers_of(self, path: str) -> list[tuple[str, str]]:
        """Each file that imports this one, with the name that it uses."""
        return [(importer, self.edges[importer][path]) for importer in self._importers.get(path, ())]

    def prefers_absolute_imports(self, package: str) -> bool:
        inside = [
            dotted
            for path, targets in self.edges.items()
            if path.startswith(package + os.sep)
            for dotted in targets.values()
        ]
        absolute = sum(dotted.partition(".")[0] == os.path.basename(package) for dotted in inside)
        return absolute > sum(dotted.startswith(".") for dotted in inside)
