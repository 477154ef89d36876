"""How a file is laid out, for those who write edits that fit in. No finding may depend on this."""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes.fix import Extent
from tfmigrate.source.scanner import comments
from tfmigrate.syntax import nodes


def source(module: Module, where: Extent) -> str:
    """Text to copy into an edit."""
    return module.code[where.start : where.end]


def has_comment(module: Module, where: Extent) -> bool:
    """Whether an edit that replaces this would lose a comment."""
    return any(comments(source(module, where)))


def is_one_line(module: Module, where: Extent) -> bool:
    return "\n" not in source(module, where)


def has_backslash(module: Module, where: Extent) -> bool:
    return "\\" in source(module, where)


def line_start(module: Module, offset: int) -> int:
    return module.code.rfind("\n", 0, offset) + 1


def line_end(module: Module, offset: int) -> int:
    found = module.code.find("\n", offset)
    return len(module.code) if found < 0 else found


def indentation(module: Module, offset: int) -> str:
    line = module.code[line_start(module, offset) : offset]
    return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]


def starts_line(module: Module, offset: int) -> bool:
    return not module.code[line_start(module, offset) : offset].strip()


def ends_line(module: Module, offset: int) -> bool:
    return module.code[offset : line_end(module, offset)].lstrip()[:1] in ("", "#")


def has_own_lines(module: Module, where: Extent) -> bool:
    return starts_line(module, where.start) and ends_line(module, where.end)


def gap_before(module: Module, offset: int, inline: str = " ") -> str:
    """What keeps the code at the offset in its place when something is put ahead of it."""
    return "\n" + indentation(module, offset) if starts_line(module, offset) else inline


def next_token(module: Module, token: str, offset: int) -> nodes.Node:
    """Where a word or sign stands that has no node of its own."""
    start = module.code.index(token, offset)
    while (comment := module.code.find("#", offset, start)) >= 0:
        offset = line_end(module, comment)
        start = module.code.index(token, offset)
    return nodes.Node(start, start + len(token))


def next_code(module: Module, offset: int) -> int:
    """The offset past any spaces."""
    while module.code[offset : offset + 1] in (" ", "\t"):
        offset += 1
    return offset


def previous_token(module: Module, token: str, offset: int) -> nodes.Node:
    start = module.code.rindex(token, 0, offset)
    return nodes.Node(start, start + len(token))


def dot_of(module: Module, node: nodes.Attribute) -> int:
    return next_token(module, ".", node.base.end).start


def owner_of(module: Module, node: nodes.Attribute) -> nodes.Node:
    """What stands before the dot, with its parentheses."""
    end = node.base.end
    while (closing := module.code.find(")", end, dot_of(module, node))) >= 0 and node.base.start > node.start:
        is_comment = "#" in module.code[max(end, line_start(module, closing)) : closing]
        end = line_end(module, closing) if is_comment else closing + 1
    return nodes.Node(node.start, end)
