"""The edits that rules build fixes from.

A rule never spells an import. It writes a placeholder such as `TF` into its text, and the engine puts in whatever
name the file has for it, adding an import if there is none.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes.fix import Edit, Extent
from tfmigrate.syntax import nodes

PLACEHOLDER = re.compile("\0([^\0]+)\0")


def imported(path: str) -> str:
    """A placeholder for a module, or a name in one, such as `tensorflow` or `operator`."""
    return f"\0{path}\0"


def defined(name: str) -> str:
    """A placeholder for a function that `Fix.definitions` adds to the file."""
    return f"\0def {name}\0"


TF = imported("tensorflow")
KERAS = imported("keras")
"""The file's own `keras` or `tf.keras`."""
AS_LAYER = imported("wrapper as_layer")
SLICEABLE = imported("wrapper sliceable")


def replace(module: Module, where: Extent, text: str) -> Edit:
    return Edit(module.path, where.start, where.end, text)


def replace_between(module: Module, start: int, end: int, text: str) -> Edit:
    return Edit(module.path, start, end, text)


def insert(module: Module, offset: int, text: str) -> Edit:
    return Edit(module.path, offset, offset, text)


def surround(module: Module, where: Extent, before: str, after: str) -> tuple[Edit, Edit]:
    opening = Edit(module.path, where.start, where.start, before, len(module.code) + 1 - where.end)
    return opening, Edit(module.path, where.end, where.end, after, -1 - where.start)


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
    while re.search(rf"(?<![\w.]){name}\b", module.code):
        number += 1
        name = f"{wanted}_{number}"
    return name


def shadows(module: Module, builtin: str) -> bool:
    """Whether the file binds the name of a built-in function to something else, in any scope."""
    places = [
        found.span() for found in re.finditer(rf"{builtin}\b(?![(\[.])|def {builtin}\b|class {builtin}\b", module.code)
    ]
    around = (node for start, end in places for node in nodes.ancestors(module.tree, start, end))
    return any(builtin in nodes.names_bound_by(node) for node in around)


def line_start(code: str, offset: int) -> int:
    return code.rfind("\n", 0, offset) + 1


def line_end(code: str, offset: int) -> int:
    found = code.find("\n", offset)
    return len(code) if found < 0 else found


def indentation(code: str, offset: int) -> str:
    line = code[line_start(code, offset) : offset]
    return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]


def starts_line(code: str, offset: int) -> bool:
    return not code[line_start(code, offset) : offset].strip()


def ends_line(code: str, offset: int) -> bool:
    return code[offset : line_end(code, offset)].lstrip()[:1] in ("", "#")


def insert_before(module: Module, statement: nodes.Node, *lines: str) -> Edit:
    """Put simple statements, or a decorator, ahead of a statement."""
    code = module.code
    separator = "\n" + indentation(code, statement.start) if starts_line(code, statement.start) else "; "
    return insert(module, statement.start, "".join(line + separator for line in lines))


def insert_after(module: Module, statement: nodes.Node, *lines: str) -> Edit:
    """Put simple statements after a statement, and after any comment on its line."""
    code = module.code
    if starts_line(code, statement.start) and ends_line(code, statement.end):
        separator, offset = "\n" + indentation(code, statement.start), line_end(code, statement.end)
    else:
        separator, offset = "; ", statement.end
    return insert(module, offset, "".join(separator + line for line in lines))


def remove_statement(module: Module, statement: nodes.Node) -> Edit:
    """Remove a statement that has others beside it in its block. A comment on its line stays."""
    code = module.code
    start, end = line_start(code, statement.start), line_end(code, statement.end)
    if not starts_line(code, statement.start) or not ends_line(code, statement.end):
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
    separator = "\n" + indentation(module.code, last.start) if starts_line(module.code, last.start) else " "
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
        if starts_line(code, start) and code.startswith("\n", end):
            start, end = line_start(code, start), end + 1
        elif is_trailing and index and "#" not in code[call.arguments[index - 1].end : start] and kept:
            start, end = call.arguments[index - 1].end, argument.end
        edits.append(Edit(module.path, max([start, *(edit.end for edit in edits)]), end, ""))
    return edits


def unwrap(module: Module, call: nodes.Call, inner: nodes.Expression) -> tuple[Edit, ...]:
    """Replace a call by one of its arguments, keeping the parentheses where they may be needed."""
    around = module.code[call.start : inner.start] + module.code[inner.end : call.end]
    path = nodes.ancestors(module.tree, call.start, call.end)
    parent = path[path.index(call) - 1] if call in path else None
    stands_alone = type(parent) in (nodes.Assign, nodes.Return, nodes.Argument, nodes.Display, nodes.Slice)
    is_one_line = "\n" not in module.text(call)
    if (
        (is_atom(inner) or stands_alone)
        and "#" not in around
        and (
            is_one_line
            or is_atom(inner)
            and "\n" not in around
            and type(inner) is nodes.Call
            and inner.opening < line_end(module.code, inner.start)
        )
    ):
        return Edit(module.path, call.start, inner.start, ""), Edit(module.path, inner.end, call.end, "")
    argument = next(argument for argument in call.arguments if argument.value is inner)
    others = remove_arguments(module, call, [other for other in call.arguments if other is not argument])
    comma = re.compile(r"\s*,").match(module.code, argument.end) if argument is call.arguments[-1] else None
    edits = [Edit(module.path, call.start, call.opening, ""), *others]
    if argument.keyword:
        edits.append(Edit(module.path, argument.start, module.code.index("=", argument.start) + 1, ""))
    return (*edits, *([Edit(module.path, comma.end() - 1, comma.end(), "")] if comma else []))
