"""Write styled lines to a stream. All text passes through `printable`, and none is read as markup."""

from __future__ import annotations

import io
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TextIO

from tfmigrate.base.text import printable

Line = list[tuple[str, str]]
"""Pieces of text, each with a rich style or with "" for none."""

_NARROWEST = 40
_WORD = re.compile(r"\s*(?:`[^`]{1,30}`\S*|\S+)|\s+")


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_interactive = stream.isatty()
        self.width = _width(stream)
        """None where lines are not to be wrapped."""
        is_capable = self.is_interactive and os.environ.get("TERM") != "dumb"
        is_forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        self.has_colour = (is_capable or is_forced) and not os.environ.get("NO_COLOR")
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    @property
    def is_file(self) -> bool:
        try:
            return stat.S_ISREG(os.fstat(self.stream.fileno()).st_mode)
        except OSError:
            return False

    def print(self, lines: Iterable[Line]) -> None:
        self.write("".join(self._rendered(line) + "\n" for line in lines))

    def print_wrapped(self, lines: Iterable[Line]) -> None:
        self.print(part for line in lines for part in wrapped(line, self.width, _indentation(line) + 2))

    def error(self, message: str) -> None:
        self.print_wrapped([[("error", "bold red"), (f": {message}", "")]])

    def note(self, message: str) -> None:
        self.print_wrapped([[("note", "bold cyan"), (f": {message}", "")]])

    def write(self, text: str) -> None:
        """Write text that is already harmless."""
        self._deliver(lambda: self.stream.write(text))

    def write_bytes(self, data: bytes) -> None:
        self._deliver(lambda: self.stream.buffer.write(data))

    def _deliver(self, write: Callable[[], int]) -> None:
        try:
            write()
            self.stream.flush()
        except OSError as error:
            # What is still buffered must go somewhere, or Python complains about it at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
            if not isinstance(error, BrokenPipeError):
                raise OSError(f"the output cannot be written: {error.strerror}") from error

    def _rendered(self, line: Line) -> str:
        if not self.has_colour:
            return printable("".join(text for text, _ in line))
        return "".join(_painter(style)(printable(text)) if style else printable(text) for text, style in line)


def wrapped(line: Line, width: int | None, indent: int) -> Iterator[Line]:
    """Break a line between words. A word that is too long, such as a path, stays whole so that it can be clicked."""
    if width is None or sum(columns(text) for text, _ in line) <= width:
        yield line
        return
    current: Line = []
    used = 0
    for text, style in line:
        run = ""
        for word in _WORD.findall(text):
            size = columns(word)
            if used + size > width and used > indent and word[0].isspace():
                yield [*current, (run, style)]
                current, run, used = [(" " * indent, "")], word.lstrip(), indent + columns(word.lstrip())
            else:
                run, used = run + word, used + size
        current.append((run, style))
    yield current


def columns(text: str) -> int:
    """How wide the text is once printed."""
    text = printable(text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _indentation(line: Line) -> int:
    return len(line[0][0]) - len(line[0][0].lstrip()) if line else 0


def _width(stream: TextIO) -> int | None:
    if os.environ.get("COLUMNS", "").isdecimal():
        return max(int(os.environ["COLUMNS"]), _NARROWEST)
    try:
        return max(os.get_terminal_size(stream.fileno()).columns or 80, _NARROWEST)
    except (OSError, ValueError):
        return None


@cache
def _painter(style: str) -> Callable[[str], str]:
    from rich.color import ColorSystem
    from rich.style import Style

    return partial(Style.parse(style).render, color_system=ColorSystem.STANDARD)
