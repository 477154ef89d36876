"""What the engine keeps about files and analyses, in memory and in the cache."""

from __future__ import annotations

from hashlib import blake2b

from msgspec import Struct

from tfmigrate.lint.findings import Companion, Finding, Step


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def short_key(text: str) -> int:
    return int.from_bytes(digest(text.encode(errors="surrogatepass"))[:7], "big") if text else 0


class Survey(Struct, array_like=True):
    """What is known of a file's text without analysing it."""

    digest: bytes
    imports: tuple[str, ...]
    mentions_tensorflow: bool
    selects_keras2: bool
    is_checked: bool = False
    """Its syntax was checked."""
    is_parsed: bool = False
    """Its compact form was made too."""
    error: str | None = None
    """Why it cannot be parsed."""


class Unit(Struct, array_like=True):
    """The outcome of analysing one root module. It holds for as long as all that it read is unchanged."""

    context: bytes
    """A digest of the settings and the list of files."""
    read: dict[str, bytes]
    """Each file that it read, with the stamp that the file had."""
    asked_keys: frozenset[str]
    known_keys: dict[str, tuple[Step, ...]]
    """Those of the keys asked for that were known to hold KerasTensors."""
    published_keys: dict[str, tuple[Step, ...]]
    findings: list[Finding]
    companions: list[Companion]
    settled: list[int]
    given_keras_tensors: list[int]
    """Functions, by `short_key`."""
    notices: list[tuple[str, str]]
    crashes: list[str]


class Index(Struct, array_like=True):
    surveys: dict[str, Survey] = {}
    units: dict[str, bytes] = {}
    """By root: its latest outcomes, as an encoded list. Each is decoded on its own, when it is needed."""
