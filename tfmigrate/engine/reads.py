"""Tell whether an edit changes what an analysis read of a file."""

from __future__ import annotations

from collections.abc import Collection

from tfmigrate.analysis.domain.state import Module
from tfmigrate.engine.records import Read, digest
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import EVERYTHING, NEARBY_TEXT, QUESTIONS


class Fingerprints:
    """For one version of a file."""

    def __init__(self, module: Module, stamp: bytes) -> None:
        self.module, self.stamp, self._code = module, stamp, module.code
        self._known: dict[tuple[str, bool], bytes] = {}
        self._parts: dict[str | nodes.Node, bytes] = {}
        settings = module.on_keras2, module.assumes_keras_tensors
        self._always = digest(ascii((settings, module.index.imported)).encode())

    def read(self, asked: Collection[str], is_pinned: bool) -> Read:
        if EVERYTHING in asked or self.module.recording:
            return Read(self.stamp)
        joined = " ".join(sorted(asked))
        return Read(self.stamp, joined, is_pinned, self._of(joined, is_pinned))

    def agrees_with(self, read: Read) -> bool:
        return not self.module.recording and read.fingerprint == self._of(read.asked, read.is_pinned)

    def _of(self, asked: str, is_pinned: bool) -> bytes:
        if (asked, is_pinned) not in self._known:
            outline, keys = self.module.index.outline, asked.split(" ")
            used = [*outline.immediate.values(), *(outline.deferred[it] for it in keys if it in outline.deferred)]
            used.sort(key=lambda it: it.start)
            parts = [self._always, *map(self._part, [*used, *filter(QUESTIONS.fullmatch, keys)])]
            if NEARBY_TEXT in keys:
                parts.append(self._text_through(used[-1].end if used else 0))
            parts.append(b"%d %r" % (len(outline.immediate), [it.start for it in used if is_pinned]))
            self._known[asked, is_pinned] = digest(b"".join(parts))
        return self._known[asked, is_pinned]

    def _text_through(self, offset: int) -> bytes:
        """With the first character of the next statement, up to which a builder may skip comments."""
        following = next((it.start for it in self.module.index.tree.body if it.start >= offset), len(self._code))
        return digest(self._code[: following + 1].encode(errors="surrogatepass"))

    def _part(self, part: str | nodes.Node) -> bytes:
        if part not in self._parts:
            index = self.module.index
            if isinstance(part, str):
                text = ascii(index.answer(part))
            else:
                text = f"{index.outline.place(part.start)[0]} {self._code[part.start : part.end]}"
            self._parts[part] = digest(text.encode(errors="surrogatepass"))
        return self._parts[part]
