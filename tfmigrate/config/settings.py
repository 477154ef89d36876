"""Combine `[tool.tfmigrate]` with the options of one run."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from tfmigrate.base.errors import UsageError, suggestion
from tfmigrate.base.text import relative
from tfmigrate.config import keras_version
from tfmigrate.config.globs import Glob, globs
from tfmigrate.config.selection import code_prefixes, is_selected
from tfmigrate.knowledge.releases import KERAS_2, NEWEST, Version
from tfmigrate.lint.results import Diagnostic, Severity

DEFAULT_BASELINE = "tfmigrate-baseline.json"
DEFAULT_CACHE = ".tfmigrate_cache"

T = TypeVar("T")
TableT = TypeVar("TableT", bound="Table")


class Table(msgspec.Struct, frozen=True, kw_only=True, rename="kebab"):
    """The keys of `[tool.tfmigrate]`. None stands for a key that is not set."""

    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    exclude: Sequence[str] | None = None
    extend_exclude: Sequence[str] = ()
    per_file_ignores: Mapping[str, Sequence[str]] | None = None
    force_exclude: bool | None = None
    respect_gitignore: bool | None = None
    keras_version: int | str | None = None
    keras_ops: bool | None = None
    target: Literal["keras3", "tf-keras"] | None = None
    assume_keras_tensors: Sequence[str] | None = None
    unsafe_fixes: bool | None = None
    fail_on: Severity | None = None
    baseline: str | None = None
    cache_dir: str | None = None


class Options(Table, frozen=True, kw_only=True):
    """What one run asks for. These override `[tool.tfmigrate]`, and their paths start at the working folder."""

    config: str | None = None
    isolated: bool = False
    no_baseline: bool = False
    no_cache: bool = False
    jobs: int = 1
    trace: str | None = None


@dataclass(frozen=True, eq=False)
class Settings:
    """What holds for the files under one `[tool.tfmigrate]`."""

    root: Path
    select: tuple[str, ...]
    ignore: tuple[str, ...]
    per_file_ignores: tuple[tuple[Glob, tuple[str, ...]], ...]
    exclude: tuple[Glob, ...]
    force_exclude: bool
    respect_gitignore: bool
    keras_version: Version | None
    """None leaves it to the project's pin."""
    keras_ops: bool
    to_tf_keras: bool
    assume_keras_tensors: tuple[Glob, ...]
    unsafe_fixes: bool
    fail_on: Severity
    baseline: Path
    requires_baseline: bool
    """A baseline that the user named must exist; the default one is used if it does."""
    cache_dir: Path | None

    def selects(self, code: str, path: Path) -> bool:
        return is_selected(code, self.select, self.ignore) and not any(
            code.startswith(prefixes) and glob.covers(path) for glob, prefixes in self.per_file_ignores
        )


class Configuration:
    """Gives each folder the settings of the nearest `pyproject.toml` that has any."""

    def __init__(self, options: Options, default_root: Path) -> None:
        self._options = options
        self._by_folder: dict[Path, Settings] = {}
        if options.config:
            file = Path(os.path.realpath(options.config))
            if (table := _read_table(file)) is None:
                raise UsageError(f"{relative(file)} has no [tool.tfmigrate] table")
            self._default = _combine(table, file, options)
        else:
            self._default = _combine(Table(), default_root / "pyproject.toml", options)

    def settings_for(self, folder: Path) -> Settings:
        if self._options.config or self._options.isolated:
            return self._default
        if folder not in self._by_folder:
            file = folder / "pyproject.toml"
            if os.path.isfile(file) and (table := _read_table(file)) is not None:
                self._by_folder[folder] = _combine(table, file, self._options)
            else:
                self._by_folder[folder] = self._default if folder == folder.parent else self.settings_for(folder.parent)
        return self._by_folder[folder]

    def fails_run(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.severity == "error" or self.settings_for(diagnostic.path.parent).fail_on == "warning"


def _read_table(file: Path) -> Table | None:
    try:
        data = file.read_bytes()
    except OSError as error:
        raise UsageError(f"{relative(file)} cannot be read: {error.strerror}") from error
    # Someone else's file may be a template that is no TOML at all.
    if b"tfmigrate" not in data:
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool")
    except ValueError as error:
        raise UsageError(f"{relative(file)} is not valid TOML: {error}") from error
    if not isinstance(tools, dict) or "tfmigrate" not in tools:
        return None
    return checked(tools["tfmigrate"], Table, relative(file), "tool.tfmigrate")


def checked(values: object, kind: type[TableT], origin: str, section: str) -> TableT:
    try:
        table = msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"{origin}: {str(error).replace('`$', f'`{section}')}") from error
    known = [field.encode_name for field in msgspec.structs.fields(kind)]
    for key in values if isinstance(values, dict) else ():
        if key not in known:
            hint = suggestion(key, known) or f"; the keys are {', '.join(known)}"
            raise UsageError(f"{origin}: unknown key `{key}` in [{section}]{hint}")
    return table


def _combine(table: Table, file: Path, options: Options) -> Settings:
    root, here = file.parent, Path.cwd()

    def patterns(given: Sequence[str] | None, configured: Sequence[str] | None) -> tuple[Glob, ...]:
        return globs(root, configured) if given is None else globs(here, given)

    def path(given: str | None, configured: str | None, default: str) -> Path:
        return Path(os.path.realpath(given or root / os.path.expanduser(configured or default)))

    select = code_prefixes(_first_set(table.select, default=["ALL"]), f"{relative(file)}: select")
    ignore = code_prefixes(table.ignore, f"{relative(file)}: ignore")
    if options.select is not None:
        # As in ruff: asking for a rule by flag starts afresh, so that it also brings back an ignored one.
        select, ignore = code_prefixes(options.select, "--select"), ()
    if options.per_file_ignores is None:
        per_file = _per_file_ignores(root, table.per_file_ignores or {}, f"{relative(file)}: per-file-ignores")
    else:
        per_file = _per_file_ignores(here, options.per_file_ignores, "--per-file-ignores")
    cache_dir = path(options.cache_dir or os.environ.get("TFMIGRATE_CACHE_DIR"), table.cache_dir, DEFAULT_CACHE)
    version = NEWEST if options.isolated else None
    if options.keras_version is not None:
        version = keras_version.named(options.keras_version, "--keras-version")
    elif table.keras_version is not None:
        version = keras_version.named(
            table.keras_version, f"{relative(file)}: the value at `tool.tfmigrate.keras-version`"
        )
    to_tf_keras = (options.target or table.target) == "tf-keras"
    settings = Settings(
        root=root,
        select=select,
        ignore=ignore + code_prefixes(options.ignore, "--ignore"),
        per_file_ignores=per_file,
        exclude=(
            *patterns(options.exclude, table.exclude),
            *globs(root, table.extend_exclude),
            *globs(here, options.extend_exclude),
        ),
        force_exclude=_first_set(options.force_exclude, table.force_exclude, default=False),
        respect_gitignore=_first_set(options.respect_gitignore, table.respect_gitignore, default=True),
        keras_version=KERAS_2 if to_tf_keras else version,
        to_tf_keras=to_tf_keras,
        keras_ops=_first_set(options.keras_ops, table.keras_ops, default=False),
        assume_keras_tensors=patterns(options.assume_keras_tensors, table.assume_keras_tensors),
        unsafe_fixes=_first_set(options.unsafe_fixes, table.unsafe_fixes, default=False),
        fail_on=options.fail_on or table.fail_on or "warning",
        baseline=path(options.baseline, table.baseline, DEFAULT_BASELINE),
        requires_baseline=bool(options.baseline or table.baseline),
        cache_dir=None if options.no_cache else cache_dir,
    )
    if settings.keras_ops and settings.keras_version and settings.keras_version[0] == 2:
        reason = "target is tf-keras" if to_tf_keras else "keras-version is 2"
        raise UsageError(f"keras-ops needs Keras 3, but {reason}")
    return settings


def _per_file_ignores(
    root: Path, selectors: Mapping[str, Sequence[str]], origin: str
) -> tuple[tuple[Glob, tuple[str, ...]], ...]:
    return tuple((Glob(root, pattern), code_prefixes(codes, origin)) for pattern, codes in selectors.items())


def _first_set(*values: T | None, default: T) -> T:
    return next((value for value in values if value is not None), default)
