"""Lower libcst expressions to the compact form.

libcst's position provider costs fifteen times its parser. Instead, a cursor moves through the source while the tree
is lowered: every word, literal, bracket and operator is taken in order, so that only spacing, comments and plain
punctuation lie between the cursor and the next token.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import libcst as cst

from tfmigrate.syntax import nodes

LONGEST_KEPT_STRING = 300
_LARGEST_KEPT_INTEGER = 2**63 - 1
_KEYWORD_VALUES = {"True": True, "False": False, "None": None}
_SPELLINGS = (
    "Add + Subtract - Multiply * Divide / FloorDivide // Modulo % Power ** MatrixMultiply @ LeftShift << "
    "RightShift >> BitOr | BitAnd & BitXor ^ Equal == NotEqual != LessThan < LessThanEqual <= GreaterThan > "
    "GreaterThanEqual >= In in Is is And and Or or Not not Minus - Plus + BitInvert ~"
).split()
OPERATORS = dict(zip(_SPELLINGS[::2], _SPELLINGS[1::2], strict=True)) | {"NotIn": "not in", "IsNot": "is not"}
_BRACKETS = {
    cst.LeftParen: "(",
    cst.RightParen: ")",
    cst.LeftSquareBracket: "[",
    cst.RightSquareBracket: "]",
    cst.LeftCurlyBrace: "{",
    cst.RightCurlyBrace: "}",
}
_DISPLAYS: dict[type, tuple[Literal["list", "set"], str, str]] = {
    cst.List: ("list", "[", "]"),
    cst.Set: ("set", "{", "}"),
}


class ExpressionLowering:
    handlers: ClassVar[dict[type, Callable[[Any, Any], nodes.Expression]]]

    def __init__(self, code: str) -> None:
        self.code = code
        self.position = 0
        self.outer_start = 0
        """Where the expression lowered last began, counting its parentheses."""
        self.saw_yield = False

    def take(self, token: str) -> int:
        """Move past the next token, and return where it starts."""
        code, position = self.code, self.position
        found = code.index(token, position)
        while found > position and (comment := code.find("#", position, found)) >= 0:
            position = code.index("\n", comment)
            found = code.index(token, position)
        self.position = found + len(token)
        return found

    def expression(self, node: cst.BaseExpression) -> nodes.Expression:
        handler = self.handlers.get(type(node)) or self.handlers[object]
        if not node.lpar:
            lowered = handler(self, node)
            self.outer_start = lowered.start
            return lowered
        openings = [self.take("(") for _ in node.lpar]
        lowered = handler(self, node)
        closings = [self.take(")") for _ in node.rpar]
        if type(node) in (cst.Tuple, cst.GeneratorExp):
            lowered.start, lowered.end = openings[-1], closings[0] + 1
        self.outer_start = openings[0]
        return lowered

    def optional(self, node: cst.BaseExpression | None) -> nodes.Expression | None:
        return None if node is None else self.expression(node)

    def skim(self, node: cst.CSTNode) -> list[nodes.Expression]:
        """Move past a construct that is not modelled, and return the expressions in it."""
        found = []
        for child in node.children:
            if isinstance(child, cst.BaseExpression):
                found.append(self.expression(child))
            elif bracket := _BRACKETS.get(type(child)):
                self.take(bracket)
            else:
                found.extend(self.skim(child))
        return found

    def operator(self, node: cst.CSTNode) -> str:
        spelling = OPERATORS[type(node).__name__]
        for word in spelling.split():
            self.take(word)
        return spelling

    def argument(self, node: cst.Arg) -> nodes.Argument:
        keyword = node.keyword.value if node.keyword else None
        prefix = keyword or node.star
        start = self.take(prefix) if prefix else None
        value = self.expression(node.value)
        return nodes.Argument(self.outer_start if start is None else start, self.position, keyword, node.star, value)

    def parameters(self, node: cst.Parameters) -> tuple[nodes.Parameter, ...]:
        found = [self._parameter(parameter, "positional") for parameter in (*node.posonly_params, *node.params)]
        if isinstance(node.star_arg, cst.Param):
            found.append(self._parameter(node.star_arg, "*"))
        found.extend(self._parameter(parameter, "keyword") for parameter in node.kwonly_params)
        if node.star_kwarg:
            found.append(self._parameter(node.star_kwarg, "**"))
        return tuple(found)

    def _parameter(self, node: cst.Param, kind: Literal["positional", "keyword", "*", "**"]) -> nodes.Parameter:
        start = self.take(node.name.value)
        annotation = self.expression(node.annotation.annotation) if node.annotation else None
        default = self.optional(node.default)
        return nodes.Parameter(start, self.position, node.name.value, kind, annotation, default)

    def _name(self, node: cst.Name) -> nodes.Expression:
        name = node.value
        start = self.take(name)
        if name in _KEYWORD_VALUES:
            return nodes.Literal(start, self.position, _KEYWORD_VALUES[name])
        return nodes.Name(start, self.position, name)

    def _number(self, node: cst.Integer | cst.Float | cst.Imaginary) -> nodes.Expression:
        start = self.take(node.value)
        if type(node) is cst.Float:
            return nodes.Literal(start, self.position, float(node.value))
        if type(node) is cst.Integer and len(node.value) < 70 and (value := int(node.value, 0)) < _LARGEST_KEPT_INTEGER:
            return nodes.Literal(start, self.position, value)
        return nodes.Opaque(start, self.position, "other")

    def _string(self, node: cst.SimpleString) -> nodes.Expression:
        start = self.take(node.value)
        if "b" in node.prefix:
            return nodes.Opaque(start, self.position, "bytes")
        if len(node.value) > LONGEST_KEPT_STRING or "\\u" in node.value.lower():  # which may not be valid UTF-8
            return nodes.Text(start, self.position, ())
        if "\\" not in node.value:
            return nodes.Literal(start, self.position, node.raw_value)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # invalid escapes are the user's business
            return nodes.Literal(start, self.position, ast.literal_eval(node.value))

    def _adjacent_strings(self, node: cst.ConcatenatedString) -> nodes.Expression:
        rest: cst.BaseExpression = node
        parts = []
        while isinstance(rest, cst.ConcatenatedString):
            parts.append(self.expression(rest.left))
            rest = rest.right
        parts.append(self.expression(rest))
        return nodes.Text(parts[0].start, self.position, tuple(parts))

    def _formatted_string(self, node: cst.FormattedString | cst.TemplatedString) -> nodes.Expression:
        start = self.take(node.start)
        parts = self._formatted_parts(node.parts)
        self.position = self.code.index(node.end, self.position) + len(node.end)
        return nodes.Text(start, self.position, tuple(parts))

    def _formatted_parts(self, parts: Sequence[Any]) -> list[nodes.Expression]:
        found: list[nodes.Expression] = []
        for part in parts:
            if isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
                start = self.position
                self.position += len(part.value)
                found.append(nodes.Literal(start, self.position, part.value))
                continue
            start = self.take("{")
            value = self.expression(part.expression)
            specification = []
            if part.format_spec is not None:
                self.take(":")
                specification = self._formatted_parts(part.format_spec)
            self.take("}")
            is_plain = part.format_spec is None and not part.conversion and not part.equal
            found.append(value if is_plain else nodes.Opaque(start, self.position, "other", (value, *specification)))
        return found

    def _attribute(self, node: cst.Attribute) -> nodes.Expression:
        base = self.expression(node.value)
        self.take(node.attr.value)
        return nodes.Attribute(self.outer_start, self.position, base, node.attr.value)

    def _call(self, node: cst.Call) -> nodes.Expression:
        function = self.expression(node.func)
        if type(function) is nodes.Attribute:
            function.is_called = True
        start, opening = self.outer_start, self.take("(")
        arguments = tuple([self.argument(argument) for argument in node.args])
        return nodes.Call(start, self.take(")") + 1, function, arguments, opening)

    def _subscript(self, node: cst.Subscript) -> nodes.Expression:
        base = self.expression(node.value)
        start, opening = self.outer_start, self.take("[")
        indices = tuple([self._index(element.slice) for element in node.slice])
        return nodes.Subscript(start, self.take("]") + 1, base, indices, opening)

    def _index(self, node: Any) -> nodes.Expression:
        if isinstance(node, cst.Index):
            return self._starred(node) if node.star else self.expression(node.value)
        lower = self.optional(node.lower)
        colon = self.take(":")
        start = self.outer_start if lower else colon
        upper = self.optional(node.upper)
        if isinstance(node.second_colon, cst.Colon):
            self.take(":")
        step = self.optional(node.step)
        return nodes.Slice(start, self.position, lower, upper, step)

    def _left_nested(self, node: cst.BinaryOperation | cst.BooleanOperation) -> nodes.Expression:
        links = [node]
        while type(links[-1].left) is type(node) and not links[-1].left.lpar:
            links.append(links[-1].left)
        kind: Literal["arithmetic", "logical"] = "arithmetic" if type(node) is cst.BinaryOperation else "logical"
        return self._chain(kind, links[-1].left, [(link.operator, link.right) for link in reversed(links)])

    def _comparison(self, node: cst.Comparison) -> nodes.Expression:
        return self._chain("comparison", node.left, [(link.operator, link.comparator) for link in node.comparisons])

    def _chain(
        self,
        kind: Literal["arithmetic", "comparison", "logical"],
        first: cst.BaseExpression,
        links: Sequence[tuple[cst.CSTNode, cst.BaseExpression]],
    ) -> nodes.Expression:
        operands, operators = [self.expression(first)], []
        extents = [(self.outer_start, self.position)]
        for operator, operand in links:
            operators.append(self.operator(operator))
            operands.append(self.expression(operand))
            extents.append((self.outer_start, self.position))
        return nodes.Chain(extents[0][0], self.position, kind, tuple(operands), tuple(operators), tuple(extents))

    def _unary(self, node: cst.UnaryOperation) -> nodes.Expression:
        operator = self.operator(node.operator)
        start = self.position - len(operator)
        operand = self.expression(node.expression)
        if operator == "-" and type(operand) is nodes.Literal and isinstance(operand.value, int | float):
            return nodes.Literal(start, self.position, -operand.value)
        return nodes.Unary(start, self.position, operator, operand)

    def _conditional(self, node: cst.IfExp) -> nodes.Expression:
        body = self.expression(node.body)
        start = self.outer_start
        self.take("if")
        test = self.expression(node.test)
        self.take("else")
        orelse = self.expression(node.orelse)
        return nodes.Conditional(start, self.position, body, test, orelse)

    def _starred(self, node: cst.StarredElement | cst.Index) -> nodes.Expression:
        start = self.take("*")
        value = self.expression(node.value)
        self.outer_start = start
        return nodes.Starred(start, self.position, value)

    def _element(self, node: cst.BaseElement) -> nodes.Expression:
        return self.expression(node if isinstance(node, cst.StarredElement) else node.value)

    def _tuple(self, node: cst.Tuple) -> nodes.Expression:
        start, items = self.position, []
        for element in node.elements:
            items.append(self._element(element))
            if len(items) == 1:
                start = self.outer_start
        if node.elements and isinstance(node.elements[-1].comma, cst.Comma):
            self.take(",")
        return nodes.Display(start, self.position, "tuple", tuple(items))

    def _display(self, node: cst.List | cst.Set) -> nodes.Expression:
        kind, opening, closing = _DISPLAYS[type(node)]
        start = self.take(opening)
        items = tuple([self._element(element) for element in node.elements])
        return nodes.Display(start, self.take(closing) + 1, kind, items)

    def _dict(self, node: cst.Dict) -> nodes.Expression:
        start = self.take("{")
        keys, values = [], []
        for element in node.elements:
            keys.append(self.expression(element.key) if isinstance(element, cst.DictElement) else None)
            values.append(self.expression(element.value))
        return nodes.DictDisplay(start, self.take("}") + 1, tuple(keys), tuple(values))

    def _comprehension(self, node: cst.ListComp | cst.SetComp | cst.DictComp | cst.GeneratorExp) -> nodes.Expression:
        brackets = "" if isinstance(node, cst.GeneratorExp) else "[]" if isinstance(node, cst.ListComp) else "{}"
        opening = self.take(brackets[0]) if brackets else None
        key = self.expression(node.key) if isinstance(node, cst.DictComp) else None
        value = self.expression(node.value if isinstance(node, cst.DictComp) else node.elt)
        start = self.outer_start if opening is None else opening
        clauses = self._clauses(node.for_in)
        if brackets:
            self.take(brackets[1])
        return nodes.Comprehension(start, self.position, key, value, clauses, not brackets)

    def _clauses(self, node: cst.CompFor | None) -> tuple[nodes.Clause, ...]:
        clauses = []
        while node:
            start = self.take("for")
            target = self.expression(node.target)
            self.take("in")
            iterable = self.expression(node.iter)
            conditions = []
            for condition in node.ifs:
                self.take("if")
                conditions.append(self.expression(condition.test))
            clauses.append(nodes.Clause(start, self.position, target, iterable, tuple(conditions)))
            node = node.inner_for_in
        return tuple(clauses)

    def _lambda(self, node: cst.Lambda) -> nodes.Expression:
        start = self.take("lambda")
        parameters = self.parameters(node.params)
        header_end = self.take(":") + 1
        value = self.expression(node.body)
        body = (nodes.Return(self.outer_start, self.position, value),)
        return nodes.Function(start, self.position, header_end, "", start, (), parameters, body, False)

    def _walrus(self, node: cst.NamedExpr) -> nodes.Expression:
        target, value = self.expression(node.target), self.expression(node.value)
        return nodes.Walrus(target.start, self.position, target, value)

    def _ellipsis(self, _: cst.Ellipsis) -> nodes.Expression:
        return nodes.Opaque(self.take("..."), self.position, "ellipsis")

    def _await(self, node: cst.Await) -> nodes.Expression:
        start = self.take("await")
        value = self.expression(node.expression)
        return nodes.Opaque(start, self.position, "other", (value,))

    def _yield(self, node: cst.Yield) -> nodes.Expression:
        start, self.saw_yield = self.take("yield"), True
        if isinstance(node.value, cst.From):
            self.take("from")
            source = self.expression(node.value.item)
            return nodes.Opaque(start, self.position, "other", (source,))
        value = self.optional(node.value)
        return nodes.Opaque(start, self.position, "yield", (value,) if value else ())

    def _other(self, node: Any) -> nodes.Expression:
        start = self.position
        found = self.skim(node.with_changes(lpar=(), rpar=()))
        return nodes.Opaque(start, self.position, "other", tuple(found))

    handlers = {
        cst.Name: _name,
        cst.Integer: _number,
        cst.Float: _number,
        cst.Imaginary: _number,
        cst.SimpleString: _string,
        cst.ConcatenatedString: _adjacent_strings,
        cst.FormattedString: _formatted_string,
        cst.TemplatedString: _formatted_string,
        cst.Attribute: _attribute,
        cst.Call: _call,
        cst.Subscript: _subscript,
        cst.BinaryOperation: _left_nested,
        cst.BooleanOperation: _left_nested,
        cst.Comparison: _comparison,
        cst.UnaryOperation: _unary,
        cst.IfExp: _conditional,
        cst.StarredElement: _starred,
        cst.Tuple: _tuple,
        cst.List: _display,
        cst.Set: _display,
        cst.Dict: _dict,
        cst.ListComp: _comprehension,
        cst.SetComp: _comprehension,
        cst.DictComp: _comprehension,
        cst.GeneratorExp: _comprehension,
        cst.Lambda: _lambda,
        cst.NamedExpr: _walrus,
        cst.Ellipsis: _ellipsis,
        cst.Await: _await,
        cst.Yield: _yield,
        object: _other,
    }
