"""Turn source into the compact form, refusing what would crash or stall the parser."""

from __future__ import annotations

import ast
import re
import warnings

from tfmigrate.base.errors import SourceError
from tfmigrate.syntax import nodes, quick_libcst

DEEPEST_BRACKETS = 200  # Python's own limit
LONGEST_CHAIN = 2000

STRING = (
    r"""'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''|\"\"\"[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*\"\"\""""
    r"""|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\""""
)
STRING_OR_COMMENT = re.compile(rf"\#[^\n]*|{STRING}|\\\n", re.DOTALL)
_JOINING_WORD = re.compile(rb"\b(?:and|or|not|if|lambda|await)\b")
_STRUCTURE = b"()[]{},;\n+-*/%@&|^~<>."
_NOT_STRUCTURE = bytes(set(range(256)) - set(_STRUCTURE))
_CLAUSE = re.compile(r"^([ \t]*)(el)?if\b", re.MULTILINE)
_LONGEST_HARMLESS_STRING = 400


def parse(code: str) -> nodes.Tree:
    libcst = quick_libcst.load()
    from tfmigrate.syntax.lower_statements import lower

    _check_nesting(code)
    try:
        module = quick_libcst.parse_module(code)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError) as error:
        raise SourceError(_explain(code) or f"libcst cannot parse it: {str(error).splitlines()[0]}") from error
    return lower(module, code)


def new_error(before: str, after: str) -> str | None:
    """libcst accepts a little more than Python does, so an edit must satisfy Python too, if the file did."""
    return error if (error := _explain(after)) and not _explain(before) else None


def syntax_error(code: str) -> str | None:
    """Where no tree is needed. Python's parser is far quicker, but knows no newer syntax."""
    try:
        _check_nesting(code)
        if _explain(code):
            parse(code)
    except SourceError as error:
        return str(error)
    return None


def _explain(code: str) -> str | None:
    """What the running Python has against the code. Its messages are better than libcst's."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
    except SyntaxError as error:
        is_old = re.match(r"Missing parentheses in call to|multiple exception types|leading zeros", error.msg)
        return f"syntax error on line {error.lineno}: {error.msg}" + " (this looks like Python 2)" * bool(is_old)
    except (RecursionError, MemoryError):
        return "too deeply nested for Python's parser"
    return None


def _skeleton(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] in "#\\":
        return ""
    is_formatted = (
        len(text) > _LONGEST_HARMLESS_STRING and "f" in found.string[max(found.start() - 2, 0) : found.start()].lower()
    )
    return "(" + ",".join(re.findall(r"\{[^{}]*\}", text)) + ")" if is_formatted else "+"


def _check_nesting(code: str) -> None:
    """libcst recurses on the machine stack, and takes quadratic time, over brackets and chains of operators."""
    structure = _JOINING_WORD.sub(b"+", STRING_OR_COMMENT.sub(_skeleton, code).encode(errors="replace"))
    outer: list[int] = []
    links = 0
    for character in structure.translate(None, _NOT_STRUCTURE):
        if character in b"([{":
            outer.append(links := links + 1)
            if len(outer) > DEEPEST_BRACKETS:
                raise SourceError(f"brackets are nested more than {DEEPEST_BRACKETS} deep")
        elif character in b")]}":
            links = outer.pop() if outer else 0
        elif character in b",;" or (character == 10 and not outer):
            links = outer[-1] if outer else 0
        elif character != 10:
            links += 1
        if links > 4 * LONGEST_CHAIN:  # a link such as `+ f(x.y)` counts several times
            raise SourceError(f"an expression is too long: the limit is about {LONGEST_CHAIN:,} operators")
    if code.count("elif") > LONGEST_CHAIN:
        lengths: dict[str, int] = {}
        for indent, is_link in _CLAUSE.findall(code):
            lengths[indent] = lengths.get(indent, 0) + 1 if is_link else 0
            if lengths[indent] > LONGEST_CHAIN:
                raise SourceError(f"an if statement has more than {LONGEST_CHAIN:,} elif clauses")
