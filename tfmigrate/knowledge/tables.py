"""The tables in this folder, each decoded into its type on first use. A table's comments explain its fields."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

T = TypeVar("T")


class Words(frozenset[str]):
    """Names that a table holds as one string."""


class TensorFlowNames(frozenset[str]):
    """As `Words`, written without their leading `tf.`."""


class Pairs(dict[str, str]):
    """A mapping that a table holds as one string of `KEY>VALUE` words."""


def _from_words(kind: type, text: str) -> object:
    if kind is Pairs:
        return Pairs(word.partition(">")[::2] for word in text.split())
    return kind("tf." * (kind is TensorFlowNames) + word for word in text.split())


def load(name: str, kind: type[T]) -> T:
    return msgspec.toml.decode(Path(__file__).with_name(f"{name}.toml").read_bytes(), type=kind, dec_hook=_from_words)


class Row(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Decoder(Row):
    parameter: str
    dtype: str | None = None
    rank: int | None = None
    dtype_position: int | None = None


class Counterparts(Row):
    same_as: Words
    reductions: Words
    renamed: Pairs


class Backend(Counterparts):
    not_ops: Words
    not_wrappable: Words


class Ops(Row):
    namespaces: TensorFlowNames
    not_ops: TensorFlowNames
    other_ops: TensorFlowNames
    not_wrappable: TensorFlowNames
    elementwise: TensorFlowNames
    broadcasting: TensorFlowNames
    comparisons: TensorFlowNames
    reductions: TensorFlowNames
    same_dtype: TensorFlowNames
    single: TensorFlowNames
    raw_activations: Words
    axis_positions: dict[str, int]
    scalar_only: dict[str, Decoder]
    aliases: dict[str, str]
    internal_modules: dict[str, str]
    default_axes: dict[str, int]
    backend: Backend
    keras_ops: Counterparts


@cache
def ops() -> Ops:
    return load("ops", Ops)


@cache
def tensorflow_names() -> dict[str, Words]:
    return load("tensorflow_names", dict[str, Words])


class NumpyForms(Row):
    widening: Words
    forms: dict[str, str]


@cache
def numpy_forms() -> NumpyForms:
    return load("numpy_forms", NumpyForms)


class KerasChanges(Row):
    moved: Pairs
    removed: Words
    import_only: Words
    added: Words
    reordered: Pairs


class KerasPublic(Row):
    both: dict[str, Words]
    keras_only: dict[str, Words]
    tf_only: dict[str, Words]
    changes: KerasChanges

    def names_in(self, namespace: str) -> frozenset[str]:
        return frozenset(name for it in (self.both, self.keras_only, self.tf_only) for name in it.get(namespace, ()))


@cache
def keras_public() -> KerasPublic:
    return load("keras_public", KerasPublic)


class PrivateModules(Row):
    keras2: Words
    gone: Words
    bundled: Words


class PrivateNames(Row):
    lost: Words
    exported: Pairs
    bundled: Words


class KerasPrivate(Row):
    modules: PrivateModules
    names: PrivateNames


@cache
def keras_private() -> KerasPrivate:
    return load("keras_private", KerasPrivate)


class Bundled(Row):
    working: Words
    helpers: Words


class KerasSuccessors(Row):
    modules: dict[str, str]
    equivalents: dict[str, str]
    ports: dict[str, str]
    advice: dict[str, str]
    bundled: Bundled


@cache
def keras_successors() -> KerasSuccessors:
    return load("keras_successors", KerasSuccessors)


class AddonEquivalent(Row):
    path: str
    most_positional: int
    arguments: dict[str, str] = {}


class Addons(Row):
    equivalents: dict[str, AddonEquivalent]
    ports: dict[str, Pairs]
    advice: dict[str, str]


@cache
def addons() -> Addons:
    return load("addons", Addons)


class LegacyLibrary(Row):
    title: str
    objects: dict[str, Literal["layer", "model", "optimizer", "callback"]] = {}
    takes: str = ""
    needs_variable: bool = False
    sets_variable: bool = False
    requires: str = ""
    otherwise: str = ""


@cache
def legacy_libraries() -> dict[str, LegacyLibrary]:
    return load("legacy_libraries", dict[str, LegacyLibrary])


class RemovedArguments(Row):
    of: str
    example: str
    drop: Words = Words()
    unless: dict[str, str] = {}
    rename: dict[str, str] = {}
    by_position: dict[str, int] = {}
    result_type: Words = Words()
    known: Words = Words()
    advice: str = "remove it"
    caveat: str | None = None

    @property
    def keywords(self) -> frozenset[str]:
        return self.drop.union(self.result_type, self.unless, self.rename, self.by_position)

    def was_ignored(self, keyword: str | None) -> bool:
        return keyword in self.drop or bool(keyword and self.known and keyword not in self.known)


class KerasArguments(Row):
    telling: Words
    unset: Words
    kept: dict[str, Words]
    restored: dict[str, Words]
    ported: dict[str, Words]
    changed: dict[str, str]
    removed: list[RemovedArguments]
    defaults: dict[str, dict[str, tuple[int, str]]]
    weights: dict[str, str]
    attributes: dict[str, dict[str, str]]
    members: dict[str, Words]


@cache
def keras_arguments() -> KerasArguments:
    return load("keras_arguments", KerasArguments)


class KerasTraining(Row):
    scores: Words
    errors: Words
    losses: Words
    index_arguments: dict[str, tuple[int, str]]
    variable_arguments: dict[str, tuple[int, str]]
    variable_members: Words
    beside_numbers: dict[str, list[int]]


@cache
def keras_training() -> KerasTraining:
    return load("keras_training", KerasTraining)


class Difference(Row):
    of: str
    says: str
    advice: str
    on: str = ".*"
    when: dict[str, str] = {}
    where: str = ""
    since: tuple[int, ...] = ()
    may_work: bool = False
    caveat: str | None = None
    error: str = ""
    port: str = ""
    wrap: str = ""
    via: str = ""
    write: dict[str, str] = {}
    drop: list[str] = []
    rename: dict[str, str] = {}
    convert: dict[str, str] = {}


class KerasDifferences(Row):
    changed: list[Difference]
    refused: list[Difference]
    names: dict[str, dict[str, str]]


@cache
def keras_differences() -> KerasDifferences:
    return load("keras_differences", KerasDifferences)


class NumpyRemovals(Row):
    ported: Words
    renamed: Pairs
    rewritten: dict[str, str]
    advice: dict[str, str]
    methods: Words

    @property
    def names(self) -> frozenset[str]:
        return self.ported.union(self.renamed, self.rewritten, self.advice)


@cache
def numpy_removals() -> NumpyRemovals:
    return load("numpy_removals", NumpyRemovals)
