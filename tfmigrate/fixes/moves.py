"""Move code up, with its line and comment where it has a line of its own."""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Extent
from tfmigrate.fixes.text import dot_of, ends_line, has_backslash, line_end, line_start, source, starts_line
from tfmigrate.syntax import nodes


def link_of(module: Module, call: nodes.Call) -> nodes.Node:
    """`.map(...)` of a method call."""
    assert type(call.function) is nodes.Attribute
    return nodes.Node(dot_of(module, call.function), call.end)


def move_lines(module: Module, moving: Extent, before: int) -> list[Edit]:
    """Move code that starts a line to above the line of an offset."""
    start = line_start(module, moving.start)
    if ends_line(module, moving.end):
        end = line_end(module, moving.end)
        removal = edits.replace_between(module, start - 1, end, "")
    else:
        end, removal = moving.end, edits.replace(module, moving, "")
    return [edits.insert(module, line_start(module, before), module.code[start:end] + "\n"), removal]


def move_link(module: Module, statement: nodes.Node, call: nodes.Call, before: int) -> list[Edit]:
    """Move a method call to another place in a chain of calls."""
    assert type(call.function) is nodes.Attribute
    link, subject = link_of(module, call), call.function.base
    if starts_line(module, link.start) and starts_line(module, before) and not has_backslash(module, statement):
        return move_lines(module, link, before)
    start = link.start if module.code[subject.end : link.start].strip(" \t\n\\") else subject.end
    return [edits.insert(module, before, source(module, link)), edits.replace_between(module, start, link.end, "")]
