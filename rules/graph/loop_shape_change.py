"""A variable changes its static shape in a graph loop.

A `for` or `while` over tensors, like `tf.while_loop`, `tf.scan` and the folds, is traced once. So each tensor that it
carries, alone or in a list, dict or named tuple, must end the body with the shape that it began with, or that its
invariant allows. Growing one breaks that, and so does slicing one apart and joining it again with tensor bounds,
because TensorFlow no longer knows the size.

Where the bounds prove that the size is unchanged, the fix restores it with a reshape. Otherwise it declares or loosens
a shape invariant, for only the tensors and axes that change, in every enclosing loop. If nothing is proven but later
code needs the static size, it adds `tf.ensure_shape`, which raises if the size did change. A change of rank has no fix,
and nor has growth under XLA or in a loop that takes no invariants. A tensor that grows in code which is not read keeps
its strict invariant, and TensorFlow then names it.

## Example

```python
import tensorflow as tf


@tf.function
def squares(count):
    found = tf.zeros([0], tf.int32)
    for i in tf.range(count):
        found = tf.concat([found, [i * i]], axis=0)
    return found
```

## Fixed

```python
import tensorflow as tf


@tf.function
def squares(count):
    found = tf.zeros([0], tf.int32)
    for i in tf.range(count):
        tf.autograph.experimental.set_loop_options(
            shape_invariants=[(found, tf.TensorShape([None]))],
        )
        found = tf.concat([found, [i * i]], axis=0)
    return found
```
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Fact, Facts, GraphLoop, LoopVariable, StaticRead
from tfmigrate.analysis.domain.shape_changes import changed_axes, grown_axes
from tfmigrate.analysis.domain.shapes import Dim, alternatives
from tfmigrate.fixes.fix import ANY_VALUE, SAME_FAULT, Edit, Fix, Generality
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule

from ._loop_invariants import maker_of, relax
from ._loop_repairs import Change, Repair, cause_of, leaf_text, restore, steps_on

_TITLES = {
    "reshape": "restore the shape, which the step does not really change",
    "ensure": "restore the shape with tf.ensure_shape",
    "relax": "declare a shape invariant",
}
_CAVEATS = {"ensure": "It raises if the size does change.", "relax": "Later code no longer knows that size statically."}
_SHARED = "It edits a function that other code may call, for which the sizes may matter."

_Planned = tuple[Change, Repair | None, list[Edit] | None]


@rule(
    "TFM203",
    "loop-shape-change",
    keras=(2, 3),
    raises=[ValueError],
    errors=[
        "enters the loop with shape .* but has shape",
        "has shape .* before the loop, but shape .* after one iteration",
        "after one iteration, which does not conform with the shape invariant",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    by_site: defaultdict[tuple[object, object], list[tuple[Fact, _Planned]]] = defaultdict(list)
    for loop in facts.of(GraphLoop):
        for planned in _plan(loop, [change for it in loop.variables if (change := _change(loop, it))]):
            for site in _sites(planned[0]):
                by_site[site.frame, site.node].append((site, planned))
    for found in by_site.values():  # one entry for each variable that the statement changes, in each enclosing loop
        site, (change, _, _) = max(reversed(found), key=lambda it: it[1][0].is_certain)
        loop, cause = change.loop, cause_of(change)
        is_elsewhere = cause and cause.frame is not site.frame
        yield finding(
            site,
            change.message,
            evidence=[
                loop.frame.trail(loop.node, "the loop is traced once", loop.context.trail),
                cause.frame.trail(cause.statement, "the shape changes there") if cause and is_elsewhere else None,
                loop.context,
            ],
            is_certain=change.is_certain,
            edited=loop,
            fix=_fix([planned for _, planned in found]),
            advice=change.advice,
        )


def _plan(loop: GraphLoop, changes: list[Change]) -> list[_Planned]:
    planned = list(map(_best_repair, changes))
    invariants = relax(loop, [change for change, repair, _ in planned if repair == "relax"])
    return [(change, repair, invariants if repair == "relax" else edits) for change, repair, edits in planned]


def _best_repair(change: Change) -> _Planned:
    """Invariants get their edits later, for the whole loop."""
    for repair in change.repairs:
        if repair == "relax":
            return change, repair, None
        if edits := restore(change, repair):
            return change, repair, edits
    return change, None, None


def _fix(planned: list[_Planned]) -> Fix | None:
    if not all(edits for _, _, edits in planned):
        return None
    repair = max((it for _, it, _ in planned if it), key=list(_TITLES).index)
    combined = tuple(dict.fromkeys(edit for _, _, edits in planned for edit in edits or ()))
    is_shared = any(_edits_shared_code(*it) for it in planned)
    # Invariants for a nest spell out its structure, which another caller's may not have.
    has_nest = any(len(change.variable.path) > bool(change.loop.call) for change, _, _ in planned)
    return Fix(
        _TITLES[repair],
        combined,
        _SHARED if is_shared else _CAVEATS.get(repair),
        is_shared,
        Generality(list(_TITLES).index(repair)),
        SAME_FAULT if repair == "ensure" or has_nest else ANY_VALUE,
        adds_up=repair == "relax",
    )


def _edits_shared_code(change: Change, repair: Repair | None, edits: list[Edit] | None) -> bool:
    """Whether it edits a function that is neither the loop's own nor called only from the loop."""
    loop = change.loop
    if repair == "relax":
        made = maker_of(loop, change.variable)
        own = loop.frame.function.node if loop.frame.function else loop.module.tree
        return made is not None and (made.module is not loop.module or not own.start <= made.node.start < own.end)
    return repair == "ensure" and any(
        step.frame is not loop.frame
        and step.frame.caller is not loop.frame
        and step.statement.start <= edit.start <= step.statement.end
        and step.module.path == edit.path
        for step in loop.steps
        for edit in edits or ()
    )


def _change(loop: GraphLoop, variable: LoopVariable) -> Change | None:
    before, after = variable.before.shape, variable.after.shape
    if variable.before.layout != "dense" or variable.after.layout != "dense" or loop.relaxes_shapes:
        return None
    if (gained := before.axes_gained_by(after)) and not before.is_rankless:
        message = f"{_name(variable)} {'gains' if gained > 0 else 'loses'} an axis in each round of a graph loop"
        is_declared = variable.invariant is not None and before.rank is None
        advice = "give it the rank that it had before the loop"
        return None if is_declared else Change(loop, variable, [], (), message, True, advice)
    is_free = variable.invariant and before.rank is None and before.static is False
    axes = [] if is_free else changed_axes(before, after)
    return _change_of_size(loop, variable, axes) if axes else None


def _change_of_size(loop: GraphLoop, variable: LoopVariable, axes: list[int]) -> Change | None:
    before, after = variable.before.shape, variable.after.shape
    sizes = [(before.dim(axis), new) for axis in axes for new in alternatives(after.dim_like(before, axis))]
    may_start_empty = any(dim.value == 0 for old, _ in sizes for dim in alternatives(old))
    differs = any((new.size - old.size).has_one_sign for old, new in sizes)
    really_changes = may_start_empty or differs or not set(axes).isdisjoint(grown_axes(before, after))
    if not really_changes and loop.call and not loop.frame.context.is_graph:  # it is only guessed to be traced
        return None
    reads = _static_reads(loop, variable, axes)
    takes_invariants = not loop.context.xla and (loop.call is None or loop.call.name == "tf.while_loop")
    repairs: list[Repair] = []
    if all(old.size == new.size for old, new in sizes):
        repairs.append("reshape")
    elif not really_changes and (reads or not takes_invariants):
        repairs.append("ensure")
    # Where it is read, the size would become None, and `x[:None]` does not even raise.
    if takes_invariants and not any(read.is_explicit for read in reads):
        repairs.append("relax")
    is_certain = any(old.static for old, _ in sizes) or (after.is_rankless and before.rank is not None)
    what = "changes size" if really_changes else "loses its static size"
    message = f"{_name(variable)} {what} along axis {', '.join(map(str, axes))} in a graph loop"
    if variable.invariant:
        message += ", which its invariant does not allow"
    if not is_certain:
        message += ", unless it had none"
    advice = "allocate the full size before the loop, or collect the parts in a tf.TensorArray"
    return Change(loop, variable, axes, tuple(repairs), message, is_certain, advice)


def _name(variable: LoopVariable) -> str:
    return leaf_text(variable.state.name, variable.state.before, variable.path)


def _static_reads(loop: GraphLoop, variable: LoopVariable, axes: list[int]) -> list[StaticRead]:
    """Where code in the loop or after it asks for one of these static sizes."""
    before = variable.before.shape
    result = variable.result.shape if variable.result else before
    return [
        read
        for read in loop.frame.run.facts.static_reads
        for axis in [*axes, *[-1] * variable.after.shape.is_rankless]
        if read.dim == result.dim(axis)
        or (_is_same(read.dim, before.dim(axis)) and loop.first_call <= read.count <= loop.last_call)
    ]


def _is_same(left: Dim, right: Dim) -> bool:
    """Whether they are one tensor's axis, and not two of the same constant size."""
    return left is right or (left == right and left.size.value is None)


def _sites(change: Change) -> Iterator[Fact]:
    """The assignments that give the variable a new size: in the loop's own text, or else wherever that happens."""
    loop, before = change.loop, change.variable.before.shape
    own = [] if loop.call else steps_on(loop, change.variable)
    seen = {tuple(map(before.dim, change.axes))}
    sites: list[Fact] = []
    for step, value in own:
        sizes = tuple(map(value.shape.dim, change.axes))
        is_changed = changed_axes(before, value.shape) or before.axes_gained_by(value.shape)
        if is_changed and (sizes not in seen or not sites):
            sites.append(step)
        seen.add(sizes)
    for site in sites or [own[-1][0] if own else cause_of(change) or loop]:
        is_in_lambda = site.frame.function is not None and not site.frame.function.node.name
        node = site.node if site is loop else site.statement
        statement = site.module.index.statement_around(node) if is_in_lambda else site.statement
        yield Fact(site.frame, loop.context, statement, loop.entry, node)
