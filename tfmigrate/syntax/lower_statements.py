"""Lower libcst statements to the compact form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import libcst as cst

from tfmigrate.syntax import nodes
from tfmigrate.syntax.lower_expressions import OPERATORS, ExpressionLowering

Body = tuple[nodes.Statement, ...]


def lower(module: cst.Module, code: str) -> nodes.Tree:
    lowering = _StatementLowering(code)
    body = lowering.statements(module.body)
    return nodes.Tree(0, len(code), body, frozenset(lowering.reassigned))


class _StatementLowering(ExpressionLowering):
    statement_handlers: ClassVar[dict[type, Callable[[Any, Any], nodes.Statement]]]

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.reassigned: set[str] = set()
        self.assigned: list[str] = []
        self.function_name = ""

    def statements(self, statements: Sequence[cst.CSTNode]) -> Body:
        found: list[nodes.Statement] = []
        for statement in statements:
            for part in statement.body if type(statement) is cst.SimpleStatementLine else (statement,):
                found.append(self.statement_handlers[type(part)](self, part))
        return tuple(found)

    def _suite(self, suite: cst.BaseSuite) -> tuple[int, Body]:
        """The end of the header, and the statements under it."""
        return self.take(":") + 1, self.statements(suite.body)

    def _clause(self, keyword: str, node: cst.Else | cst.Finally | None) -> Body:
        if node is None:
            return ()
        self.take(keyword)
        return self._suite(node.body)[1]

    def _opening(self, node: cst.FunctionDef | cst.For | cst.With, keyword: str) -> int:
        start = self.take("async") if node.asynchronous else None
        keyword_start = self.take(keyword)
        return keyword_start if start is None else start

    def _target(self, node: cst.BaseExpression) -> nodes.Expression:
        target = self.expression(node)
        self._note_binding(target)
        return target

    def _note_binding(self, target: nodes.Expression) -> None:
        if type(target) is nodes.Name:
            self.assigned.append(target.id)
        elif type(target) is nodes.Attribute and self.function_name != "__init__":
            self.reassigned.add(target.name)
        elif type(target) is nodes.Display:
            for item in target.items:
                self._note_binding(item)

    def _as_name(self, node: cst.AsName | None) -> nodes.Expression | None:
        if node is None:
            return None
        self.take("as")
        return self._target(node.name)

    def _evaluate(self, node: cst.Expr) -> nodes.Statement:
        value = self.expression(node.value)
        return nodes.Evaluate(self.outer_start, self.position, value)

    def _assign(self, node: cst.Assign) -> nodes.Statement:
        targets = [self._target(node.targets[0].target)]
        start = self.outer_start
        targets.extend(self._target(target.target) for target in node.targets[1:])
        value = self.expression(node.value)
        return nodes.Assign(start, self.position, tuple(targets), value)

    def _annotated_assign(self, node: cst.AnnAssign) -> nodes.Statement:
        target = self._target(node.target)
        start = self.outer_start
        self.expression(node.annotation.annotation)
        if value := self.optional(node.value):
            return nodes.Assign(start, self.position, (target,), value)
        return nodes.Declare(start, self.position, target)

    def _augmented_assign(self, node: cst.AugAssign) -> nodes.Statement:
        target = self._target(node.target)
        start, operator = self.outer_start, OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
        self.take(operator)
        value = self.expression(node.value)
        return nodes.AugmentedAssign(start, self.position, target, operator, value)

    def _return(self, node: cst.Return) -> nodes.Statement:
        start = self.take("return")
        value = self.optional(node.value)
        return nodes.Return(start, self.position, value)

    def _simple(self, node: Any) -> nodes.Statement:
        keyword: Any = type(node).__name__.lower()
        start = self.take(keyword)
        values = self.skim(node) if keyword not in ("pass", "break", "continue") else ()
        if keyword == "global":
            self.reassigned.update(name.name.value for name in node.names)
        return nodes.Simple(start, self.position, keyword, tuple(values))

    def _raise(self, node: cst.Raise) -> nodes.Statement:
        start = self.take("raise")
        error = self.optional(node.exc)
        if node.cause:
            self.take("from")
            self.expression(node.cause.item)
        return nodes.Simple(start, self.position, "raise", (error,) if error else ())

    def _type_alias(self, node: cst.TypeAlias) -> nodes.Statement:
        start = self.take("type")
        name, *_ = self.skim(node)
        return nodes.Declare(start, self.position, name)

    def _dotted(self, node: cst.BaseExpression) -> tuple[int, str]:
        if isinstance(node, cst.Attribute):
            start, base = self._dotted(node.value)
            self.take(node.attr.value)
            return start, f"{base}.{node.attr.value}"
        assert isinstance(node, cst.Name)
        return self.take(node.value), node.value

    def _aliases(self, names: Sequence[cst.ImportAlias] | cst.ImportStar) -> tuple[nodes.Alias, ...]:
        if isinstance(names, cst.ImportStar):
            return (nodes.Alias(self.take("*"), self.position, "*", None),)
        aliases = []
        for alias in names:
            start, name = self._dotted(alias.name)
            asname = self._as_name(alias.asname)
            aliases.append(nodes.Alias(start, self.position, name, asname.id if type(asname) is nodes.Name else None))
        return tuple(aliases)

    def _import(self, node: cst.Import) -> nodes.Statement:
        start = self.take("import")
        names = self._aliases(node.names)
        return nodes.Import(start, self.position, None, names)

    def _import_from(self, node: cst.ImportFrom) -> nodes.Statement:
        start = self.take("from")
        module = "." * len(node.relative) + (self._dotted(node.module)[1] if node.module else "")
        self.take("import")
        names = self._aliases(node.names)
        if node.rpar:
            self.take(")")
        return nodes.Import(start, self.position, module, names)

    def _if(self, node: cst.If) -> nodes.Statement:
        branches: list[nodes.Branch] = []
        link: cst.If | cst.Else | None = node
        while isinstance(link, cst.If):
            start = self.take("elif" if branches else "if")
            test = self.expression(link.test)
            header_end, body = self._suite(link.body)
            branches.append(nodes.Branch(start, self.position, header_end, test, body))
            link = link.orelse
        orelse = self._clause("else", link)
        return nodes.If(branches[0].start, self.position, branches[0].header_end, tuple(branches), orelse)

    def _match(self, node: cst.Match) -> nodes.Statement:
        """A `match` becomes an `if` whose tests are unknown."""
        start = self.take("match")
        subject = self.expression(node.subject)
        header_end = self.take(":") + 1
        branches = [
            nodes.Branch(start, header_end, header_end, nodes.Opaque(start, header_end, "other", (subject,)), ())
        ]
        for case in node.cases:
            case_start = self.take("case")
            captures = tuple(found for found in self.skim(case.pattern) if type(found) is nodes.Name)
            if case.guard:
                self.take("if")
            guard = self.optional(case.guard)
            test = nodes.Opaque(case_start, self.position, "other", (guard,) if guard else ())
            case_end, body = self._suite(case.body)
            declared = tuple(nodes.Declare(name.start, name.end, name) for name in captures)
            branches.append(nodes.Branch(case_start, self.position, case_end, test, declared + body))
        return nodes.If(start, self.position, header_end, tuple(branches), ())

    def _loop(self, node: cst.For | cst.While) -> nodes.Statement:
        if isinstance(node, cst.For):
            start, target = self._opening(node, "for"), self._target(node.target)
            self.take("in")
            subject = self.expression(node.iter)
        else:
            start, target, subject = self.take("while"), None, self.expression(node.test)
        mark = len(self.assigned)
        header_end, body = self._suite(node.body)
        assigned = tuple(dict.fromkeys(self.assigned[mark:]))
        orelse = self._clause("else", node.orelse)
        return nodes.Loop(start, self.position, header_end, target, subject, body, orelse, assigned)

    def _with(self, node: cst.With) -> nodes.Statement:
        start = self._opening(node, "with")
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        managers, targets = zip(
            *[(self.expression(item.item), self._as_name(item.asname)) for item in node.items], strict=True
        )
        header_end, body = self._suite(node.body)
        return nodes.With(start, self.position, header_end, managers, targets, body)

    def _try(self, node: cst.Try | cst.TryStar) -> nodes.Statement:
        start = self.take("try")
        header_end, body = self._suite(node.body)
        handlers = []
        for handler in node.handlers:
            handler_start = self.take("except")
            caught, target = self.optional(handler.type), self._as_name(handler.name)
            handler_end, handler_body = self._suite(handler.body)
            handlers.append(nodes.Handler(handler_start, self.position, handler_end, caught, target, handler_body))
        orelse, final = self._clause("else", node.orelse), self._clause("finally", node.finalbody)
        return nodes.Try(start, self.position, header_end, body, tuple(handlers), orelse, final)

    def _decorators(self, decorators: Sequence[cst.Decorator]) -> tuple[list[int], tuple[nodes.Expression, ...]]:
        found = [(self.take("@"), self.expression(decorator.decorator)) for decorator in decorators]
        return [start for start, _ in found], tuple(decorator for _, decorator in found)

    def _function(self, node: cst.FunctionDef) -> nodes.Statement:
        starts, decorators = self._decorators(node.decorators)
        keyword, name = self._opening(node, "def"), node.name.value
        self.take(name)
        if node.type_parameters:
            self.skim(node.type_parameters)
        self.take("(")
        parameters = self.parameters(node.params)
        self.take(")")
        returns = None
        if node.returns:
            self.take("->")
            returns = self.expression(node.returns.annotation)
        outer = self.function_name, self.saw_yield, self.assigned
        self.function_name, self.saw_yield, self.assigned = name, False, []
        header_end, body = self._suite(node.body)
        is_generator = self.saw_yield
        self.function_name, self.saw_yield, self.assigned = outer
        start = min([*starts, keyword])
        return nodes.Function(
            start, self.position, header_end, name, keyword, decorators, parameters, body, is_generator, returns
        )

    def _class(self, node: cst.ClassDef) -> nodes.Statement:
        starts, decorators = self._decorators(node.decorators)
        start, name_start = min([*starts, self.take("class")]), self.take(node.name.value)
        if node.type_parameters:
            self.skim(node.type_parameters)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        bases = tuple(self.argument(base) for base in (*node.bases, *node.keywords))
        header_end, body = self._suite(node.body)
        return nodes.Class(start, self.position, header_end, node.name.value, name_start, decorators, bases, body)

    statement_handlers = {
        cst.Expr: _evaluate,
        cst.Assign: _assign,
        cst.AnnAssign: _annotated_assign,
        cst.AugAssign: _augmented_assign,
        cst.Return: _return,
        cst.Raise: _raise,
        **dict.fromkeys((cst.Pass, cst.Break, cst.Continue, cst.Assert, cst.Del, cst.Global, cst.Nonlocal), _simple),
        cst.TypeAlias: _type_alias,
        cst.Import: _import,
        cst.ImportFrom: _import_from,
        cst.If: _if,
        cst.Match: _match,
        cst.For: _loop,
        cst.While: _loop,
        cst.With: _with,
        cst.Try: _try,
        cst.TryStar: _try,
        cst.FunctionDef: _function,
        cst.ClassDef: _class,
    }
