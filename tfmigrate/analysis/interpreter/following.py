"""Which calls are worth following.

Every function is also analysed from its own module. So a call into another module is followed only for what that
cannot show: the faults that its arguments or its way of running cause there, and a result that may matter here.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Argument
from tfmigrate.analysis.domain.lattice import signature
from tfmigrate.analysis.domain.state import Frame, Run
from tfmigrate.analysis.domain.values import (
    Const,
    Dataset,
    Function,
    Instance,
    Kind,
    Partial,
    StaticShape,
    Tensor,
    Value,
    leaves,
)
from tfmigrate.syntax import nodes

_MOST_GRAPH_HOPS = 3
_MOST_IDLE_HOPS = 2
_MOST_SIGNATURES = 40
_FREE_RUNS, _FREE_FOREIGN_RUNS = 16, 2
_MOST_CLOSURES = 4
_LONGEST_FORWARDER = 45
"""In nodes."""
_LONGEST_FLAG = 5
"""In statements."""
_MAKES_SOMETHING = re.compile(
    r"(Input|Model)$|Sequential|Dataset|Sparse|optimizers|callbacks|load_model|applications|to_categorical|^outputs?$"
)
TRACING_NAMES = frozenset("function while_loop scan foldl foldr map interleave".split())
"""Code that names one of these may trace a function."""
_TELLING_ROLES = ("model", "optimizer", "metric")
_KERAS_ENTRY_POINTS = ("call", "build", "update_state")


def carries_something(values: Sequence[Value]) -> bool:
    """Whether the values can cause a fault at any distance."""
    for value in values:
        for leaf in leaves(value):
            if type(leaf) is Tensor:
                if leaf.kind is Kind.KERAS or leaf.batched_by or leaf.stands_for or leaf.layout == "sparse":
                    return True
            elif type(leaf) is Dataset:
                return True
    return False


def is_worth_following(frame: Frame, function: Function, values: Sequence[Value], hops: int) -> bool:
    if function.module is frame.run.root or carries_something(values):
        return True
    node, context = function.node, frame.context
    if function.owner and node.name in _KERAS_ENTRY_POINTS and function.owner.role != "other":
        return hops <= 1 and context.is_certain
    if not values and len(node.body) <= _LONGEST_FLAG:
        return True  # it may say which Keras this is, and so which code runs
    if context.is_graph:
        return hops <= _MOST_GRAPH_HOPS
    if hops <= _MOST_GRAPH_HOPS and not frame.run.root.is_test and hands_on_code(values):
        return True
    if hops > _MOST_IDLE_HOPS - frame.run.root.is_test:
        return False
    if (node.name == "__init__" or node.is_generator) and hops == 1 and not frame.run.root.is_test:
        return True
    given = values[bool(function.owner) :]
    if any(type(value) is StaticShape and value.is_tuple for value in given):
        return True
    if has_name_or_path(given) or any(type(value) is Instance and value.role in _TELLING_ROLES for value in given):
        return True
    if node not in function.module.telling:
        is_short = len(node.body) <= 3 and sum(1 for it in node.body for _ in nodes.walk(it)) < _LONGEST_FORWARDER
        function.module.telling[node] = is_short or any(map(_MAKES_SOMETHING.search, function.module.index.words(node)))
    return function.module.telling[node]


def hands_on_code(values: Sequence[Value], depth: int = 1) -> bool:
    """Whether a function that computes on tensors goes along, which the other side may trace."""
    for value in values:
        function = value.callee if type(value) is Partial else value
        if type(function) is Function and function.module.index.imports("tensorflow"):
            return True
        if depth and type(value) is Instance and value.cls and value.created and value.role in ("other", "module"):
            if hands_on_code(value.created.values, 0):
                return True
    return False


def has_name_or_path(values: Sequence[Value]) -> bool:
    """Keras 3 is stricter about layer names and file names, and those are repaired where they are written."""
    return any(map(strings.path_parts, values))


def summary_key(frame: Frame, function: Function, arguments: Sequence[Argument]) -> tuple[Hashable, bool]:
    """What calls that show the same faults share, and whether their strings had to be left out of it."""
    run, context = frame.run, frame.context
    way = (function.node, context.mode, context.autograph, context.is_certain, context.mapped_by, context.loop)
    guards = (context.is_guarded, context.caught, context.in_keras, context.xla)
    closure = function.closure if function.closure.parent else None
    kinds = tuple([(argument.keyword, signature(argument.value)) for argument in arguments])
    texts = tuple([it.value.value for it in arguments if type(it.value) is Const and type(it.value.value) is str])
    key = (way, guards, closure, kinds, texts)
    if key in run.summaries:
        return key, False
    run.variety[function.node] += 1
    if run.variety[function.node] <= _MOST_SIGNATURES:
        return key, False
    if run.variety[function.node] <= 2 * _MOST_SIGNATURES:
        return (way[:4], kinds), True
    return (way[:4], carries_something([argument.value for argument in arguments])), True


def runs_anyway(run: Run, function: Function) -> bool:
    """A function's first calls are all followed, so that in most code no call's place decides what is known of it."""
    run.variety["runs", function.node] += 1
    return run.variety["runs", function.node] <= (_FREE_RUNS if function.module is run.root else _FREE_FOREIGN_RUNS)


def is_new_closure(run: Run, function: Function) -> bool:
    """Whether the function has not been defined over such values before."""
    key = signature(function)
    if key in run.seen or run.variety["closures", function.node] >= _MOST_CLOSURES:
        return False
    run.seen.update((key, function.node))
    run.variety["closures", function.node] += 1
    return True
