"""Write shape invariants that free just the sizes which change, or loosen those that are written."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Sequence

from tfmigrate.analysis.domain import nests, tensors
from tfmigrate.analysis.domain.facts import AttributeRead, Call, Fact, GraphLoop, LoopVariable
from tfmigrate.analysis.domain.state import Module
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    Const,
    Instance,
    Items,
    Kind,
    Python,
    Table,
    Tensor,
    Value,
    is_none,
    options,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import indentation, line_end, source, starts_line
from tfmigrate.syntax import nodes

from ._loop_repairs import Change, key_text, leaf_text

_LONGEST_LIST = 110
"""Placeholders are longer than the names that replace them."""
_Changes = dict[nests.Path, Change]


def relax(loop: GraphLoop, changes: Sequence[Change]) -> list[Edit] | None:
    """The edits for all the loop's variables at once."""
    loosened = [_loosen(change, changes) for change in changes if change.variable.invariant]
    fresh = [change for change in changes if not change.variable.invariant]
    if any(change.variable.state.invariants for change in fresh):
        return None
    added = (_add_argument(loop.call, fresh) if loop.call else _add_options(loop, fresh)) if fresh else []
    parts = [*loosened, added]
    return None if None in parts else [edit for part in parts for edit in part or ()]


def _add_options(loop: GraphLoop, changes: Sequence[Change]) -> list[Edit] | None:
    node, module, given_options = loop.node, loop.module, loop.options
    assert type(node) is nodes.Loop
    shapes = {
        state.name: _Writer(module).write(None, state.name, state.before, own)
        for state in loop.states
        if (own := {it.variable.path: it for it in changes if it.variable.state is state})
    }
    if None in shapes.values():
        return None
    pairs = [f"({name}, {shape})" for name, shape in shapes.items()]
    argument = _bracketed("shape_invariants=[", pairs, "]")
    if given_options is None:
        first = node.body[0]
        directive = _bracketed(f"{TF}.autograph.experimental.set_loop_options(", [argument], ")")
        directive = _indented_like(module, first, directive)
        if starts_line(module, first.start):  # above any comment on the first statement
            line = f"{indentation(module, first.start)}{directive}\n"
            return [edits.insert(module, line_end(module, node.header_end) + 1, line)]
        return [edits.insert_before(module, first, directive)]
    given, syntax = given_options.argument(3, "shape_invariants"), given_options.syntax
    if syntax and given is None:
        return [edits.add_argument(module, syntax, _indented_like(module, (syntax, *syntax.arguments)[-1], argument))]
    listed = given.node.value if given and given.node else None
    if type(listed) is nodes.Display and listed.kind == "list":
        added = _indented_like(module, listed, ", ".join(pairs))
        return [edits.insert(module, listed.start + 1, added + ", " * bool(listed.items))]
    return None


def _bracketed(opening: str, parts: Sequence[str], closing: str) -> str:
    """On one line if they fit, or else each on its own."""
    line = opening + ", ".join(parts) + closing
    if len(line) <= _LONGEST_LIST and "\n" not in line:
        return line
    return f"{opening}\n" + "".join(textwrap.indent(f"{part},\n", "    ") for part in parts) + closing


def _indented_like(module: Module, neighbour: nodes.Node, text: str) -> str:
    return text.replace("\n", "\n" + indentation(module, neighbour.start))


def _add_argument(call: Call, changes: Sequence[Change]) -> list[Edit] | None:
    given, existing = call.argument(2, "loop_vars"), call.argument(3, "shape_invariants")
    if not call.syntax or call.is_open or not given or not given.node or (existing and not existing.node):
        return None
    by_path = {change.variable.path: change for change in changes}
    text = _Writer(call.module).write(given.node.value, None, changes[0].variable.state.start, by_path)
    if text is None:
        return None
    if existing and existing.node:
        return [edits.replace(call.module, existing.node.value, _indented_like(call.module, existing.node, text))]
    text = _indented_like(call.module, call.syntax.arguments[-1], text)
    return [edits.add_argument(call.module, call.syntax, f"shape_invariants={text}")]


class _Writer:
    """Spells the invariants of a nest. Its parts are known by the node that makes them, or by text that reads them."""

    def __init__(self, module: Module, depth: int = 0) -> None:
        self.module, self.depth = module, depth
        self.item = edits.fresh_name(module, ("item", "part", "piece", "leaf", "entry", "member", "bit")[depth])

    def write(self, node: nodes.Node | None, text: str | None, value: Value, changes: _Changes) -> str | None:
        if node and type(node) is not nodes.Display and edits.is_atom(node) and edits.is_pure(node):
            text, node = source(self.module, node), None
        choices = [choice for choice in options(value) if not is_none(choice)]
        value = choices[0] if len(choices) == 1 else value
        if () in changes or (type(value) is Tensor and _is_plain(value)):
            return _of_tensor(text, value, changes.get(()))
        if type(value) is Python or (type(value) is Const and not is_none(value)):
            return f"{TF}.TensorShape([])"
        parts = dict(nests.parts(value))
        if not changes and (text or not parts):
            return self._unchanged(text, value)
        if text and parts and not getattr(value, "record", None) and (alike := self._alike(text, value, changes)):
            return alike
        if ANY_KEY in parts or not parts:
            return self._partly_known(text, value, changes)
        written = _written_parts(node, value)
        shapes = {
            key: self.write(written.get(key), text and leaf_text(text, value, (key,)), part, _under(changes, key))
            for key, part in parts.items()
        }
        return None if None in shapes.values() else self._display(node, text, value, shapes)

    def _unchanged(self, text: str | None, value: Value) -> str:
        found = [leaf for _, leaf in nests.walk(value)]
        if text is None or all(type(leaf) is Instance for leaf in found):
            return "None" if type(value) not in (Items, Table) or text is None else self._each(text, "None")
        return self._each(text, f"{self.item}.shape" if all(map(_is_plain, found)) else "None")

    def _each(self, text: str, shape: str) -> str:
        return f"{TF}.nest.map_structure(lambda {'_' if shape == 'None' else self.item}: {shape}, {text})"

    def _alike(self, text: str, value: Value, changes: _Changes) -> str | None:
        """A comprehension, which suits any number of parts."""
        inner, parts = _Writer(self.module, self.depth + 1), nests.parts(value)
        shapes = {inner.write(None, self.item, part, _under(changes, key)) for key, part in parts}
        if len(shapes) > 1 or None in shapes or (len(parts) == 1 and parts[0][0] is not ANY_KEY):
            return None
        if type(value) is Items:
            each = f"{shapes.pop()} for {self.item} in {text}"
            return f"[{each}]" if value.kind == "list" else f"tuple({each})"
        key = edits.fresh_name(self.module, "key")
        return f"{{{key}: {shapes.pop()} for {key}, {self.item} in {text}.items()}}"

    def _partly_known(self, text: str | None, value: Value, changes: _Changes) -> str | None:
        """A dict of which only the keys that change are known."""
        keys = list(dict.fromkeys(path[0] for path in changes))
        if text is None or not all(type(key) is str for key in keys):
            return None
        run = next(iter(changes.values())).loop.frame.run
        shapes = [
            self.write(None, leaf_text(text, value, (key,)), nests.at(run, value, (key,)), _under(changes, key))
            for key in keys
        ]
        entries = [f"{key_text(key)}: {shape}" for key, shape in zip(keys, shapes, strict=True)]
        return None if None in shapes else f"{{**{self._each(text, 'None')}, {', '.join(entries)}}}"

    def _display(
        self, node: nodes.Node | None, text: str | None, value: Value, shapes: dict[Hashable, str | None]
    ) -> str | None:
        if type(value) is not Items:
            return _bracketed("{", [f"{key_text(key)}: {shape}" for key, shape in shapes.items()], "}")
        if value.record:
            fields = [f"{name}={shape}" for name, shape in zip(value.fields, shapes.values(), strict=True)]
            if type(node) is nodes.Call and _written_parts(node, value):
                return _bracketed(f"{source(self.module, node.function)}(", fields, ")")
            return text and _bracketed(f"{text}._replace(", fields, ")")
        parts = list(map(str, shapes.values()))
        if value.kind == "list":
            return _bracketed("[", parts, "]")
        return f"({parts[0]},)" if len(parts) == 1 else _bracketed("(", parts, ")")


def _is_plain(value: Value) -> bool:
    """Whether its `.shape` is an invariant for it."""
    return type(value) is Tensor and not value.may_be_nest and value.layout == "dense" and value.kind is not Kind.NUMPY


def _under(changes: _Changes, key: Hashable) -> _Changes:
    return {path[1:]: it for path, it in changes.items() if path and (key == path[0] or ANY_KEY in (key, path[0]))}


def _written_parts(node: nodes.Node | None, value: Value) -> dict[Hashable, nodes.Node]:
    """The expressions that make a nest's parts, where it is written out."""
    keys = [key for key, _ in nests.parts(value)]
    written: Sequence[nodes.Node] = ()
    if type(node) is nodes.Display and not any(type(it) is nodes.Starred for it in node.items):
        written = node.items
    elif type(node) is nodes.DictDisplay and None not in node.keys:
        written = node.values
    elif type(node) is nodes.Call and type(value) is Items and value.record and edits.is_pure(node.function):
        named = {it.keyword or name: it.value for it, name in zip(node.arguments, value.fields, strict=False)}
        is_constructor = nodes.dotted(node.function).rpartition(".")[2].lstrip("_")[:1].isupper()
        written = [named[name] for name in value.fields if name in named and is_constructor]
    return dict(zip(keys, written, strict=True)) if len(written) == len(keys) else {}


def _of_tensor(text: str | None, value: Value, change: Change | None) -> str:
    shape = change.variable.before.shape if change else tensors.shape_of(value)
    if text and change:
        return _freed(f"{text}.shape", change)
    if text and shape.rank != 0:
        return f"{text}.shape"
    if shape.rank is None or (change and change.variable.after.shape.is_rankless):
        return f"{TF}.TensorShape(None)" if change else "None"
    # The expression cannot be repeated, and the sizes that its literals give are the same for every caller.
    made = value.producer if type(value) is Tensor else None
    literal = made.arguments[0].node if made and made.arguments else None
    written = literal.value if literal else None
    is_sizes = made and made.name in ("tf.zeros", "tf.ones", "tf.fill") and type(written) is nodes.Display
    parts = written.items if is_sizes and type(written) is nodes.Display else [written] * len(shape.dims)
    is_fixed = [part is not None and not any(type(it) is nodes.Name for it in nodes.walk(part)) for part in parts]
    if change is None and not all(is_fixed):
        return "None"
    axes = change.axes if change else []
    sizes = [
        dim.value if axis not in axes and is_fixed[axis : axis + 1] == [True] else None
        for axis, dim in enumerate(shape.dims)
    ]
    return f"{TF}.TensorShape({sizes})"


def _freed(sizes: str, change: Change) -> str:
    """The shape that `sizes` gives, without the sizes that change. It holds for any caller's sizes."""
    rank, axes = change.variable.before.shape.rank, change.axes
    if change.variable.after.shape.is_rankless:
        return f"{TF}.TensorShape(None)"
    count = max(axes) + 1 if rank is None else rank
    parts = ["None" if axis in axes else f"{sizes}[{axis}]" for axis in range(count)]
    if rank is None:
        parts += [f"*{sizes}[{count or ''}:{-1 if -1 in axes else ''}]", *["None"] * (-1 in axes)]
    return f"{TF}.TensorShape([{', '.join(parts)}])"


def maker_of(loop: GraphLoop, variable: LoopVariable) -> Fact | None:
    """Where the variable's invariant is written."""
    facts = loop.frame.run.facts
    makers: list[Call | AttributeRead] = [*facts.of(Call), *facts.of(AttributeRead)]
    return next((it for it in makers if it.result is variable.invariant), None) if variable.invariant else None


def _loosen(change: Change, changes: Sequence[Change]) -> list[Edit] | None:
    loop = change.loop
    made = maker_of(loop, change.variable)
    if made is None or type(made.node) is nodes.Node or getattr(made, "name", "").endswith("Spec"):
        return None
    sharing = {it for it in loop.variables if (other := maker_of(loop, it)) and other.node is made.node}
    if sharing - {it.variable for it in changes if it.axes == change.axes}:
        return None
    listed = made.node_of(0) if type(made) is Call and made.name == "tf.TensorShape" else None
    items = listed.items if type(listed) is nodes.Display else ()
    count = next((index for index, it in enumerate(items) if type(it) is nodes.Starred), len(items))
    if all(0 <= axis < count for axis in change.axes) and not change.variable.after.shape.is_rankless:
        return [edits.replace(made.module, items[axis], "None") for axis in change.axes]
    return [edits.replace(made.module, made.node, _freed(source(made.module, made.node), change))]
