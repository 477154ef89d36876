"""What the engine keeps about files and analyses, in memory and in the cache."""

from __future__ import annotations

from enum import IntEnum
from hashlib import sha256

from msgspec import Raw, Struct

from tfmigrate.fixes.fix import Need
from tfmigrate.lint.findings import Companion, Finding, Site, Step

MOVES = ""


def digest(*parts: bytes | memoryview) -> bytes:
    hashed = sha256()
    for part in parts:
        hashed.update(part)
    return hashed.digest()[:16]


def short_key(text: str) -> int:
    return int.from_bytes(digest(text.encode(errors="surrogatepass"))[:7], "big") if text else 0


def claim(code: str, site: Site, need: Need) -> int:
    """A key for the statement that a rule's need holds at a site."""
    return short_key(repr((code, site, need.operands)))


class Keras3Use(IntEnum):
    NONE = 0
    IN_FUNCTION = 1
    ON_IMPORT = 2


class Reach(Struct, array_like=True):
    """What an analysis ran, for judging fixes. Functions go by `short_key`, and a module's body is the entry 0."""

    statements: dict[str, bytes]
    """By file, definition and entry: the offsets of the statements that ran. Encoded, since few are ever needed."""
    met: set[tuple[int, int]]
    """Each `claim`, with an entry in all of whose runs it holds."""
    entries: dict[int, list[int]]
    """Each entry, with what a call of it that was not read would be noted under."""
    called: list[int]
    unread: list[int]
    assigned: frozenset[str]
    """The attributes that the root changes."""


class Survey(Struct, array_like=True):
    """What is known of a file's text without analysing it."""

    digest: bytes
    imports: tuple[str, ...]
    mentions_tensorflow: bool
    mentions_keras: bool
    """Or a library that needs Keras 2."""
    may_need_keras3: bool
    selects_keras2: bool
    has_wrapper: bool
    """It holds the wrapper layer, or imports support code."""
    is_checked: bool = False
    """Its syntax was checked."""
    is_parsed: bool = False
    """Its compact form was made too."""
    error: str | None = None
    """Why it cannot be parsed."""


class Read(Struct, array_like=True, gc=False):
    """What an analysis read of one file."""

    stamp: bytes
    """The latest version of the file for which the analysis is known to hold."""
    asked: str = ""
    """The top-level names that it looked up and its questions about the file, joined by spaces."""
    is_pinned: bool = False
    """The outcome holds offsets into the file, so the definitions may not move."""
    fingerprint: bytes = b""
    """Of those definitions and answers; empty if any edit counts."""


class Unit(Struct, array_like=True):
    """The outcome of analysing one root module. It holds for as long as all that it read is unchanged."""

    context: bytes
    """A digest of the settings."""
    read: dict[str, Read]
    module_names: frozenset[str]
    """The names in all imports that it looked up, failed ones too."""
    meaning: int
    """What the project has under those names."""
    imports_wrapper: bool | None
    """The answer for the root, if it was asked for."""
    asked_keys: frozenset[str]
    known_keys: dict[str, tuple[Step, ...]]
    """Those of the keys asked for that were known to hold KerasTensors."""
    published_keys: dict[str, tuple[Step, ...]]
    findings: list[Finding]
    involved: frozenset[str]
    """The files of its findings and their evidence, and MOVES if one asks for a move to tf_keras."""
    companions: list[Companion]
    settled: list[int]
    given_keras_tensors: list[int]
    """Functions, by `short_key`."""
    reach: Reach
    keras3_use: Keras3Use
    probes_version: bool
    notices: list[tuple[str, str]]
    crashes: list[str]


class Verdict(Struct, array_like=True):
    """What a check comes to, before any finding is suppressed."""

    findings: list[Finding] = []
    native: frozenset[str] = frozenset()
    """The files that cannot have run on Keras 2."""
    problems: set[tuple[str, str]] = set()
    notices: set[tuple[str, str]] = set()


class Index(Struct, array_like=True):
    surveys: dict[str, Survey] = {}
    units: dict[str, Raw] = {}
    """By root: its latest outcomes, as an encoded list. Each is decoded on its own, when it is needed."""
