"""Python's built-in functions, and the few standard library functions that carry values."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, partial

from tfmigrate.analysis.domain import strings, tensors, versions
from tfmigrate.analysis.domain.facts import Call, Operand
from tfmigrate.analysis.domain.lattice import element_of, join, join_all
from tfmigrate.analysis.domain.naming import OPERATOR_FUNCTIONS, symbol
from tfmigrate.analysis.domain.shapes import SCALAR
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.truth import agreed, truth
from tfmigrate.analysis.domain.values import (
    DYNAMIC,
    UNKNOWN,
    Class,
    Const,
    Instance,
    Items,
    Kind,
    ModuleRef,
    Partial,
    Python,
    Range,
    StaticShape,
    Super,
    Symbol,
    Table,
    Tensor,
    Unknown,
    Value,
    integer,
    is_symbolic,
    options,
    tensors_in,
)
from tfmigrate.analysis.interpreter import attributes, calls, imports, iteration, operators, tensor_operators
from tfmigrate.analysis.interpreter.type_tests import TESTS
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.syntax import nodes

_SOME_TENSOR_TYPE = Symbol("tensorflow.Tensor", "tf.Tensor")
_SIGNS = {f"operator.{name}": sign for sign, name in OPERATOR_FUNCTIONS.items()}


@handles("builtins.int", "builtins.float")
def _number(frame: Frame, call: Call) -> Value:
    value, is_int = call.first(), call.name == "builtins.int"
    if type(value) is Tensor and value.kind is Kind.SYMBOLIC and (frame.context.autograph or not value.is_readable):
        keeps = value.dtype in (("int32", "int64") if is_int else ("float32", "float64"))
        dtype = value.dtype if keeps and not frame.context.autograph else "int32" if is_int else "float32"
        content = value.content if is_int else None
        return Tensor(
            Kind.SYMBOLIC,
            dtype,
            SCALAR,
            value.trail,
            is_likely=value.is_likely,
            content=content,
            stands_for=value.stands_for if value.is_likely else call,
            is_readable=value.is_readable,
        )
    if type(value) is Const and len(call.arguments) == 1:
        with suppress(TypeError, ValueError, OverflowError):
            return Const(int(value.value) if is_int else float(value.value))
    if is_int and type(value) is Python and value.type == "int":
        return value
    return Python("int" if is_int else "float")


@handles("builtins.len")
def _len(frame: Frame, call: Call) -> Value:
    value = call.first()
    if type(value) is Items and value.items:
        return Const(len(value.items))
    if type(value) is StaticShape and value.shape.rank is not None:
        return Const(value.shape.rank)
    if type(value) is Tensor and not value.may_be_nest:
        dim = tensors.shape_of(value).dim(0)
        if value.kind is Kind.SYMBOLIC and not dim.static:
            if dim.static is None and frame.context.autograph:
                return UNKNOWN
            return Tensor(
                Kind.SYMBOLIC, "int32", SCALAR, value.trail, content=dim, stands_for=call, is_readable=dim.static
            )
        return Python("int", dim.size)
    return Python("int")


@handles("builtins.range")
def _range(frame: Frame, call: Call) -> Value:
    for bound in call.positional:
        if (
            type(bound) is Tensor
            and bound.kind is Kind.SYMBOLIC
            and not bound.is_likely
            and (frame.context.autograph or not bound.is_readable)
        ):
            return Range(call, bound)
    bounds = [bound for bound in map(integer, call.positional) if bound is not None and abs(bound) < 2**31]
    if bounds and len(bounds) == len(call.arguments) <= 3 and 0 not in bounds[2:]:
        if 0 < len(numbers := range(*bounds)) <= iteration.LONGEST_UNROLLED:
            return frame.run.items("iterator", [Const(number) for number in numbers])
    return frame.run.items("iterator", None, Python("int"))


@handles("builtins.bool")
def _bool(frame: Frame, call: Call) -> Value:
    if is_symbolic(call.first()):
        return call.first()
    holds = truth(call.first())
    return Python("bool") if holds is None else Const(holds)


@handles("builtins.abs", "builtins.round")
def _abs(frame: Frame, call: Call) -> Value:
    value = call.first()
    return tensor_operators.unary(frame, "+", value) if type(value) is Tensor else UNKNOWN


@handles("builtins.min", "builtins.max", "builtins.sum")
def _fold(frame: Frame, call: Call) -> Value:
    is_pairwise = len(call.positional) > 1 and call.name != "builtins.sum"
    if not is_pairwise:
        iteration.contents_of(frame, call.first(), call.node_of(0), "comprehension")
    if source := tensors.dominant(tensors_in(*call.positional)):
        result = tensors.derived(frame, source, is_op=False)
        result.dtype = source.dtype
        if is_pairwise:
            result.known_shape, result.stands_for = SCALAR, source.stands_for
        return result
    return UNKNOWN


@handles("math.sqrt", "math.exp", "math.log", "math.ceil", "math.floor")
def _math(frame: Frame, call: Call) -> Value:
    value, is_whole = call.first(), call.name in ("math.ceil", "math.floor")
    if type(value) is Tensor and value.kind is Kind.SYMBOLIC and not value.is_readable:
        dtype = "int32" if is_whole else value.dtype if tensors.is_float(value.dtype) else "float32"
        return Tensor(
            Kind.SYMBOLIC, dtype, SCALAR, is_likely=value.is_likely, is_readable=value.is_readable, stands_for=call
        )
    return Python("int" if is_whole else "float")


@handles(*_SIGNS)
def _operator(frame: Frame, call: Call) -> Value:
    if len(call.positional) != 2:
        return UNKNOWN
    left, right = (Operand(value, call.node.start, call.node.end, None) for value in call.positional)
    return operators.apply(frame, call.node, _SIGNS[call.name], left, right)


@handles("builtins.getattr")
def _getattr(frame: Frame, call: Call) -> Value:
    base, name, default = call.first(), strings.text_of(call.value(1)), call.value(2)
    if name is None and type(base) is Symbol:
        return Symbol(f"{base.path}.?", f"{base.name}.computed_name", base.is_keras2)
    if name is None:
        _lose_members(frame, base)
        return Unknown(is_dynamic=True, later=cache(partial(_functions_named_like, frame, call)))
    if default is None:
        return attributes.read(frame, call.node, base, name)
    _note_probe(frame, base)
    is_there = TESTS["builtins.hasattr"](base, Const(name))
    context = frame.context
    frame.context = context.guarded()
    found = attributes.read(frame, call.node, base, name)
    frame.context = context
    return join(frame.run, found, default) if is_there is None else found if is_there else default


def _note_probe(frame: Frame, owner: Value) -> None:
    if type(owner) is Symbol and owner.name.startswith("keras"):
        versions.note_probe(frame)


def _functions_named_like(frame: Frame, call: Call) -> Value:
    """The methods or functions that `getattr(owner, f"_{kind}_block")` may give."""
    owner, name = call.first(), call.value(1)
    parts = name.parts if type(name) is Python and name.parts else (UNKNOWN,)
    prefix, suffix = (strings.text_of(part) or "" for part in (parts[0], parts[-1]))
    module = frame.run.library.module_at(owner.location) if type(owner) is ModuleRef else None
    bodies = (
        [it.node.body for it in owner.cls.lineage]
        if type(owner) is Instance and owner.cls
        else [module.tree.body]
        if module
        else []
    )
    defined = [it.name for body in bodies for it in body if type(it) is nodes.Function]
    matching = [
        it
        for it in dict.fromkeys(defined)
        if it.startswith(prefix) and it.endswith(suffix) and not it.startswith("__" if prefix else "_")
    ]
    return join_all(frame.run, [attributes.read(frame, call.node, owner, it) for it in matching])


@handles("builtins.setattr")
def _setattr(frame: Frame, call: Call) -> Value:
    if name := strings.text_of(call.value(1)):
        attributes.write(frame, call.node, call.first(), name, call.value(2) or UNKNOWN)
    return UNKNOWN


@handles("builtins.super")
def _super(frame: Frame, call: Call) -> Value:
    if len(call.positional) == 2 and type(cls := call.first()) is Class:
        return Super(call.positional[1], cls)
    owner = frame.function.owner if frame.function else None
    return Super(frame.receiver, owner) if owner and frame.receiver else UNKNOWN


@handles("builtins.type")
def _type(frame: Frame, call: Call) -> Value:
    value = call.first()
    if type(value) is Instance and value.created and value.cls:
        return value.cls
    if type(value) is Tensor and not value.may_be_nest and not value.is_likely and not value.stands_for:
        return symbol("numpy.ndarray") if value.kind is Kind.NUMPY else _SOME_TENSOR_TYPE
    if type(value) is Items and value.record:
        return value.record.cls or value.record
    if type(value) is Items and value.kind in ("list", "tuple"):
        return imports.builtin(value.kind)
    return imports.builtin(type(value.value).__name__) if type(value) is Const else UNKNOWN


@handles("builtins.eval", "builtins.globals", "builtins.locals", "builtins.vars")
def _computed(frame: Frame, call: Call) -> Value:
    if call.name == "builtins.vars" and call.arguments:
        _lose_members(frame, call.first())
    else:
        frame.run.coverage.unread[frame.module.path] = 1
    return DYNAMIC


@handles("importlib.import_module")
def _import_module(frame: Frame, call: Call) -> Value:
    name = strings.text_of(call.first())
    return imports.module_named(frame, name) if name else DYNAMIC


@handles("functools.partial")
def _partial(frame: Frame, call: Call) -> Value:
    return Partial(call.first(), tuple(call.positional[1:]), call.keywords)


@handles("functools.reduce")
def _reduce(frame: Frame, call: Call) -> Value:
    element = element_of(frame.run, iteration.contents_of(frame, call.value(1) or UNKNOWN))
    return calls.call_back(frame, call.node_of(0), call.first(), [call.value(2) or element, element])


@handles("builtins.staticmethod", "copy.copy", "copy.deepcopy", "tqdm.tqdm", "tqdm.auto.tqdm", "tqdm.notebook.tqdm")
def _same(frame: Frame, call: Call) -> Value:
    value = call.first()
    if type(value) is Items:
        return frame.run.like(value, value.items, value.contents.element)
    return frame.run.table(dict(value.store)) if type(value) is Table else value


@handles("typing.cast")
def _cast(frame: Frame, call: Call) -> Value:
    return join_all(frame.run, call.positional[1:])


@handles(*TESTS)
def _answer(frame: Frame, call: Call) -> Value:
    test, second = TESTS[call.name], call.value(1) or UNKNOWN
    if call.name == "builtins.hasattr":
        _note_probe(frame, call.first())
    answer = agreed({test(value, second) for value in options(call.first())})
    return UNKNOWN if answer is None else Const(answer)


def _lose_members(frame: Frame, owner: Value) -> None:
    """What a module or an object defines may be called by a computed name."""
    module = frame.run.library.module_at(owner.location) if type(owner) is ModuleRef else None
    if module:
        frame.run.coverage.unread[module.path] = 1
    for cls in owner.cls.lineage if type(owner) is Instance and owner.cls else ():
        frame.run.coverage.lose_sight(list(cls.scope.store.values()))
