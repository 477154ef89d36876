"""One side's code: importing it, keeping the other side's out, and naming places in it."""

from __future__ import annotations

import difflib
import functools
import importlib
import importlib.util
import inspect
import linecache
import os
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from ....base.checksum import digest
from ..project_files import PAYLOAD, path_in_project
from .errors import describe
from .job import Job
from .verdict import CannotRun, Failure, Place

_IMPORT_FOLDERS = ("", "src")
# This package and the standard library, either of which may happen to lie under a side's folder.
_NOT_THE_USERS = (str(PAYLOAD), os.path.dirname(os.__file__))


class Project:
    def __init__(self, job: Job) -> None:
        self._job, self._root, self._other_root = job, Path(job.root), Path(job.other_root)
        self._borrowed: dict[str, Path] = {}
        self._builder_module = ""

    def enter(self) -> None:
        sys.dont_write_bytecode = True
        os.chdir(self._root)
        inherited = [entry for entry in sys.path if entry not in ("", self._job.scratch)]
        sys.path[:] = [str(self._root / folder) for folder in _IMPORT_FOLDERS]
        # An editable install or PYTHONPATH leads to one side's code, whichever side is running.
        for entry in [*self._job.python_path, *inherited]:
            foreign = self._on_other_side(entry)
            sys.path.append(str(self._root / foreign) if foreign else entry)
        sys.meta_path.insert(sys.meta_path.index(PathFinder) + 1, self)  # Ahead of editable installs.

    def load_builder(self, builder: str) -> Any:
        self._builder_module, _, function = builder.partition(":")
        for folder in _IMPORT_FOLDERS:  # A script imports its neighbours by their bare names.
            scripts = self._root.joinpath(folder, *self._builder_module.split(".")[:-1])
            if not (scripts / "__init__.py").exists() and str(scripts) not in sys.path:
                sys.path.append(str(scripts))
        try:
            module = importlib.import_module(self._builder_module)
        except ModuleNotFoundError as error:
            if not self._leads_to_builder(error.name or ""):
                raise
            raise CannotRun(f"no module {self._builder_module} in the old or the new folder, nor in src/") from error
        try:
            return functools.reduce(getattr, function.split("."), module)
        except AttributeError as error:
            advice = "A builder that is new belongs in a new module, which then serves both sides"
            raise CannotRun(f"{self._builder_module} has no {function!r} on this side. {advice}") from error

    def find_spec(self, name: str, path: object = None, target: ModuleType | None = None) -> ModuleSpec | None:
        """The import of last resort: a builder's module that only the other side has, run as if it were here."""
        if not self._leads_to_builder(name):
            return None
        for folder in _IMPORT_FOLDERS:
            stem = Path(folder, *name.split("."))
            for file in (stem / "__init__.py", stem.with_suffix(".py")):
                if (self._other_root / file).is_file():
                    here = str(self._root / file)
                    self._borrowed[here] = self._other_root / file
                    return importlib.util.spec_from_file_location(
                        name, here, loader=_BorrowingLoader(name, here, self._other_root / file)
                    )
            if (self._other_root / stem).is_dir():
                return ModuleSpec(name, None, is_package=True)
        return None

    def loaded_files(self) -> dict[str, str]:
        """The digest of each file of this side that has been imported."""
        files = {}
        for module in list(sys.modules.values()):
            filename = vars(module).get("__file__") if isinstance(module, ModuleType) else None
            if not isinstance(filename, str):
                continue
            if foreign := self._on_other_side(filename):
                raise CannotRun(
                    f"{foreign} was imported from the other side's folder, {self._other_root}, which would compare "
                    "that code with itself. Is it missing on this side, or does the builder add it to sys.path?"
                )
            if path := self._own_path(filename):
                files[path] = digest(self._borrowed.get(filename, Path(filename)).read_bytes())
        if not files:
            raise CannotRun(f"the builder imported no code from {self._root}; it may be using an installed copy")
        return files

    def innermost_place(self, frame: FrameType | None) -> Place:
        """The nearest line of the project on the stack."""
        while frame:
            if self._is_written_by_user(frame.f_code.co_filename):
                return self._place(frame.f_code.co_filename, frame.f_lineno)
            frame = frame.f_back
        return Place(self._job.side, None, None)

    def place_of(self, function: Any) -> Place:
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code and self._is_written_by_user(code.co_filename):
            return self._place(code.co_filename, code.co_firstlineno)
        return Place(self._job.side, None, None)

    def counterpart(self, place: Place) -> Place | None:
        """This side's version of a line of the other side."""
        if not (place.path and place.line):
            return None
        filename = str(self._root / place.path)
        own = linecache.getlines(filename)
        other = linecache.getlines(str(self._other_root / place.path)) or own  # It may have been borrowed.
        for kind, start, end, own_start, own_end in difflib.SequenceMatcher(None, other, own).get_opcodes():
            if start < place.line <= end:
                if kind == "equal":
                    return self._place(filename, own_start + place.line - start)
                for line in difflib.get_close_matches(other[place.line - 1], own[own_start:own_end], n=1):
                    return self._place(filename, own.index(line, own_start) + 1)
        return None

    def failure(self, error: BaseException) -> Failure:
        raised = error.__cause__ if isinstance(error, CannotRun) and error.__cause__ else error
        frames = traceback.extract_tb(raised.__traceback__)
        places = [self._place(f.filename, f.lineno, f"in {f.name}") for f in frames if self._own_path(f.filename)]
        return Failure(self._job.side, describe(error), places)

    def _place(self, filename: str, line: int | None, note: str = "") -> Place:
        source = linecache.getline(filename, line or 0).strip()
        return Place(self._job.side, self._own_path(filename), line, note, source)

    def _is_written_by_user(self, filename: str) -> bool:
        """The generated op_layers module is only a go-between."""
        return bool(self._own_path(filename)) and not os.path.basename(filename).startswith("op_layers")

    def _leads_to_builder(self, name: str) -> bool:
        return f"{self._builder_module}.".startswith(f"{name}.")

    def _own_path(self, filename: str) -> str | None:
        if filename in self._borrowed:
            return Path(filename).relative_to(self._root).as_posix()
        return None if filename.startswith(_NOT_THE_USERS) else path_in_project(filename, self._root)

    def _on_other_side(self, filename: str) -> str | None:
        """The path on the other side. Where one folder holds the other, the inner one owns its files."""
        if filename in self._borrowed or filename.startswith(_NOT_THE_USERS):
            return None
        own, other = self._own_path(filename), path_in_project(filename, self._other_root)
        return other if other and (own is None or len(Path(other).parts) < len(Path(own).parts)) else None


class _BorrowingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, actual: Path) -> None:
        super().__init__(name, path)
        self._actual = actual

    def get_code(self, fullname: str | None) -> Any:
        # AutoGraph reads source through linecache, which keeps an entry that has no modification time.
        source = importlib.util.decode_source(self._actual.read_bytes())
        lines = [f"{line}\n" for line in source.split("\n")]
        linecache.cache[self.path] = (len(lines), None, lines, self.path)
        return self.source_to_code(source, self.path)
