"""The edits that rules build fixes from.

A rule never spells an import. It writes a placeholder such as `TF` into its text, and the engine puts in whatever
name the file has for it, adding an import if there is none.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes.fix import Edit, Extent
from tfmigrate.fixes.text import (
    ends_line,
    gap_before,
    has_comment,
    has_own_lines,
    indentation,
    is_one_line,
    line_end,
    line_start,
    next_code,
    next_token,
    owner_of,
    source,
    starts_line,
)
from tfmigrate.syntax import nodes

PLACEHOLDER = re.compile("\0([^\0]+)\0")


def imported(path: str) -> str:
    """A placeholder for a module, or a name in one, such as `tensorflow` or `operator`."""
    return f"\0{path}\0"


def support(name: str) -> str:
    """A placeholder for a function or class of `tfmigrate/support/`, which the engine copies into the project."""
    return imported(f"support {name}")


TF = imported("tensorflow")
KERAS = imported("keras")
"""The file's own `keras` or `tf.keras`."""
AS_LAYER = support("as_layer")
SLICEABLE = support("sliceable")


def replace(module: Module, where: Extent, text: str) -> Edit:
    return Edit(module.path, where.start, where.end, text)


def replace_between(module: Module, start: int, end: int, text: str) -> Edit:
    return Edit(module.path, start, end, text)


def insert(module: Module, offset: int, text: str) -> Edit:
    return Edit(module.path, offset, offset, text)


def surround(module: Module, where: Extent, before: str, after: str) -> tuple[Edit, Edit]:
    opening = Edit(module.path, where.start, where.start, before, 2**31 - where.end)
    return opening, Edit(module.path, where.end, where.end, after, -1 - where.start)


def respell(module: Module, literal: Extent, old: str, new: str) -> Edit:
    """Change part of a string, and keep its quotes."""
    return replace(module, literal, source(module, literal).replace(old, new))


def change_ending(module: Module, literal: Extent, old: str, new: str) -> Edit | None:
    """Change how a string ends; None if it is not written with that ending."""
    inside = source(module, literal).rstrip("\"'")
    end = literal.start + len(inside)
    return replace_between(module, end - len(old), end, new) if inside.endswith(old) else None


def directory_of(module: Module, literal: Extent) -> str:
    """The string of a path up to its last slash, with the same quotes."""
    written = source(module, literal)
    return written[: written.rstrip("\"'/").rindex("/")] + written[len(written.rstrip("\"'")) :]


def operator_to_comma(module: Module, left: Extent, operator: str, right: Extent) -> Edit:
    """Part two operands as arguments, keeping the lines and comments between them."""
    gap = module.code[left.end : right.start]
    kept = re.sub(rf"(#[^\n]*)|{re.escape(operator)} *", lambda found: found[1] or "", gap) if "\n" in gap else " "
    return replace_between(module, left.end, right.start, "," + re.sub(r" +(?=\n)", "", kept))


def drop_keyword(module: Module, argument: nodes.Argument) -> list[Edit]:
    """Pass an argument by position. Parentheses around its value stay."""
    if not argument.keyword:
        return []
    return [replace_between(module, argument.start, next_code(module, next_token(module, "=", argument.start).end), "")]


def is_atom(node: nodes.Node) -> bool:
    """Whether the expression can stand before `.`, `[` or an operator without parentheses."""
    return type(node) in (nodes.Name, nodes.Attribute, nodes.Call, nodes.Subscript) or (
        type(node) is nodes.Display and node.kind == "list"
    )


def is_pure(node: nodes.Node) -> bool:
    """Whether the expression may be evaluated again, or not at all."""
    return not any(type(part) in (nodes.Call, nodes.Walrus, nodes.Opaque) for part in nodes.walk(node))


def fresh_name(module: Module, wanted: str) -> str:
    name, number = wanted, 1
    while module.index.mentions(name):
        number += 1
        name = f"{wanted}_{number}"
    return name


def insert_before(module: Module, statement: nodes.Node, *lines: str) -> Edit:
    """Put simple statements, or a decorator, ahead of a statement."""
    separator = gap_before(module, statement.start, "; ")
    return insert(module, statement.start, "".join(line + separator for line in lines))


def insert_after(module: Module, statement: nodes.Node, *lines: str) -> Edit:
    """Put simple statements after a statement, and after any comment on its line."""
    if has_own_lines(module, statement):
        separator, offset = "\n" + indentation(module, statement.start), line_end(module, statement.end)
    else:
        separator, offset = "; ", statement.end
    return insert(module, offset, "".join(separator + line for line in lines))


def remove_statement(module: Module, statement: nodes.Node) -> Edit:
    """Remove a statement that has others beside it in its block. A comment on its line stays."""
    code = module.code
    start, end = line_start(module, statement.start), line_end(module, statement.end)
    if not has_own_lines(module, statement):
        return replace(module, statement, "pass")
    comment = code[statement.end : end].lstrip()
    if comment:
        return Edit(module.path, statement.start, end - len(comment), "")
    return Edit(module.path, start, min(end + 1, len(code)), "")


def add_argument(module: Module, call: nodes.Call, text: str) -> Edit:
    """Add an argument after the last one; on a line of its own if that one has its own."""
    if not call.arguments:
        return insert(module, call.end - 1, text)
    last = call.arguments[-1]
    separator = gap_before(module, last.start)
    comma = re.compile(r"[ \t]*,[^\n]*(?=\n)").match(module.code, last.end, call.end)
    if comma and separator != " ":
        return insert(module, comma.end(), f"{separator}{text},")
    return insert(module, last.end, f",{separator}{text}")


def remove_arguments(module: Module, call: nodes.Call, removed: Sequence[nodes.Argument]) -> list[Edit]:
    """Remove arguments with their commas, keeping the comments between them."""
    code = module.code
    edits: list[Edit] = []
    kept = [argument for argument in call.arguments if argument not in removed]
    for index, argument in enumerate(call.arguments):
        if argument in kept:
            continue
        comma = re.compile(r"\s*,[ \t]*").match(code, argument.end)
        start, end = argument.start, comma.end() if comma else argument.end
        is_trailing = not kept or argument.start > kept[-1].start
        if starts_line(module, start) and code.startswith("\n", end):
            start, end = line_start(module, start), end + 1
        elif is_trailing and index and "#" not in code[call.arguments[index - 1].end : start] and kept:
            start, end = call.arguments[index - 1].end, argument.end
        edits.append(Edit(module.path, max([start, *(edit.end for edit in edits)]), end, ""))
    return edits


def unwrap(module: Module, call: nodes.Call, inner: nodes.Expression) -> tuple[Edit, ...]:
    """Replace a call by one of its arguments, keeping the parentheses where they may be needed."""
    around = module.code[call.start : inner.start] + module.code[inner.end : call.end]
    stands_alone = type(module.index.parent(call)) in (
        nodes.Assign,
        nodes.Return,
        nodes.Argument,
        nodes.Display,
        nodes.Slice,
    )
    if (
        (is_atom(inner) or stands_alone)
        and "#" not in around
        and (
            is_one_line(module, call)
            or is_atom(inner)
            and "\n" not in around
            and type(inner) is nodes.Call
            and inner.opening < line_end(module, inner.start)
        )
    ):
        return Edit(module.path, call.start, inner.start, ""), Edit(module.path, inner.end, call.end, "")
    argument = next(argument for argument in call.arguments if argument.value is inner)
    others = remove_arguments(module, call, [other for other in call.arguments if other is not argument])
    edits = [Edit(module.path, call.start, call.opening, ""), *others, *drop_keyword(module, argument)]
    return (*edits, *(without_trailing_comma(module, call) if argument is call.arguments[-1] else ()))


def without_trailing_comma(module: Module, call: nodes.Call) -> list[Edit]:
    """For parentheses that are to hold one expression, which a comma would make a tuple."""
    after = next_code(module, call.arguments[-1].end)
    return [Edit(module.path, after, after + 1, "")] if module.code[after] == "," else []


def wrap(module: Module, where: Extent, piece: str, *more: str) -> tuple[Edit, Edit]:
    """Pass an expression through a function of the support code."""
    return surround(module, where, f"{support(piece)}(", "".join(f", {it}" for it in more) + ")")


def list_to_tuple(module: Module, display: nodes.Display) -> tuple[Edit, Edit]:
    needs_comma = len(display.items) == 1 and "," not in module.code[display.items[0].end : display.end]
    start, end = display.start, display.end
    return Edit(module.path, start, start + 1, "("), Edit(module.path, end - 1, end, "," * needs_comma + ")")


def as_function(module: Module, member: nodes.Node | None, function: str) -> tuple[Edit, ...]:
    """`owner.member(x)` as `function(owner, x)`, and a member that is not called as `function(owner)`."""
    if type(member) is not nodes.Attribute:
        return ()
    owner, call = owner_of(module, member), module.index.call_of(member)
    if type(member.base) is nodes.Call and nodes.dotted(member.base.function) == "super":
        return ()
    end = call.opening + 1 if call else member.end
    if has_comment(module, nodes.Node(owner.end, end)):
        return ()
    joint = ")" if not call else "" if not call.arguments else "," if ends_line(module, end) else ", "
    return surround(module, call or member, f"{function}(", "")[0], replace_between(module, owner.end, end, joint)


def decorate(module: Module, function: nodes.Function, piece: str) -> Edit:
    return insert_before(module, function, f"@{support(piece)}")


def rebind(module: Module, function: nodes.Function, parameter: str, value: str) -> tuple[Edit, ...]:
    """Give a parameter another value at the start of the body, after its docstring; in a lambda, at each use."""
    if not function.name:
        return tuple(replace(module, it, value) for it in module.index.uses(parameter, function))
    first, line = function.body[0], f"{parameter} = {value}"
    is_documented = type(first) is nodes.Evaluate and type(first.value) in (nodes.Literal, nodes.Text)
    return (insert_after(module, first, line) if is_documented else insert_before(module, first, line),)


def add_parameter(module: Module, function: nodes.Function, text: str) -> Edit:
    """Add one with a default, ahead of any `**`."""
    named = [it for it in function.parameters if it.kind != "**"]
    return insert(module, named[-1].end, f",{gap_before(module, named[-1].start)}{text}")
