"""A variable changes its static shape in a graph loop.

A `for` or `while` over tensors, like `tf.while_loop`, is traced once, so each variable must end the body with the
shape that it began with. Growing one breaks that, and so does slicing one apart and joining it again with tensor
bounds, because TensorFlow no longer knows the size.

Where the bounds prove that the size is unchanged, the fix restores it with a reshape. Otherwise it declares a shape
invariant that relaxes only the axes that change, in every enclosing loop. If nothing is proven but later code needs
the static size, it adds `tf.ensure_shape`, which raises if the size did change. A change of rank, and growth under XLA,
have no fix.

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
        tf.autograph.experimental.set_loop_options(shape_invariants=[(found, tf.TensorShape([None]))])
        found = tf.concat([found, [i * i]], axis=0)
    return found
```
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Fact, Facts, GraphLoop, LoopVariable, changed_axes
from tfmigrate.analysis.domain.shapes import Dim, alternatives
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.fixes.fix import ANY_VALUE, SAME_FAULT, Edit, Fix, Generality
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ._loop_repairs import Change, Repair, relax, restore

_TITLES = {
    "reshape": "restore the shape, which the step does not really change",
    "ensure": "restore the shape with tf.ensure_shape",
    "relax": "declare a shape invariant",
}
_CAVEATS = {"ensure": "It raises if the size does change.", "relax": "Later code no longer knows that size statically."}


@rule(
    "TFM203",
    "loop-shape-change",
    keras=(2, 3),
    raises=[ValueError],
    errors=[
        "enters the loop with shape .* but has shape",
        "has shape .* before the loop, but shape .* after one iteration",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    by_site: defaultdict[tuple[object, object], list[tuple[Fact, Change, list[Edit] | None]]] = defaultdict(list)
    for loop in facts.of(GraphLoop):
        changes = [change for variable in loop.variables if (change := _change(facts, loop, variable))]
        invariants = relax(loop, [change for change in changes if change.repair == "relax"])
        for change in changes:
            edits = invariants if change.repair == "relax" else restore(loop, change) if change.repair else None
            for site in _sites(loop, change):
                by_site[site.frame, site.node].append((site, change, edits))
    for found in by_site.values():  # one entry for each enclosing loop
        site, change, _ = found[-1]
        fix = None
        if change.repair and all(edits for _, _, edits in found):
            combined = tuple(dict.fromkeys(edit for _, _, edits in found for edit in edits or ()))
            generality = Generality(list(_TITLES).index(change.repair))
            needs = SAME_FAULT if change.repair == "ensure" else ANY_VALUE
            fix = Fix(_TITLES[change.repair], combined, _CAVEATS.get(change.repair), generality=generality, needs=needs)
        yield finding(
            site,
            change.message,
            evidence=[
                change.loop.frame.trail(change.loop.node, "the loop is traced once", site.context.trail),
                site.context,
            ],
            is_certain=change.is_certain,
            edited=change.loop,
            fix=fix,
            advice=change.advice,
        )


def _change(facts: Facts, loop: GraphLoop, variable: LoopVariable) -> Change | None:
    before, after, name = variable.before.shape, variable.after, variable.name
    if variable.has_invariant or variable.before.layout != "dense":
        return None
    if (gained := before.axes_gained_by(after)) and not loop.relaxes_shapes:
        message = f"{name} {'gains' if gained > 0 else 'loses'} an axis in each round of a graph loop"
        return Change(loop, variable, [], None, message, True, "give it the rank that it had before the loop")
    axes = changed_axes(variable)
    if not axes or loop.relaxes_shapes:
        return None
    differences = [dim.size - before.dim(axis).size for axis in axes for dim in alternatives(after.dim(axis))]
    is_same = all(difference.value == 0 for difference in differences)
    really_changes = any(difference.has_one_sign for difference in differences)
    result = variable.result.shape if variable.result else before
    reads = [
        read
        for read in facts.static_reads
        for axis in [*axes, *[-1] * after.is_rankless]
        if read.dim == result.dim(axis)
        or (_is_same(read.dim, before.dim(axis)) and loop.first_call <= read.count <= loop.last_call)
    ]

    repair: Repair | None = "relax"
    if is_same:
        repair = "reshape"
    elif not really_changes and (reads or loop.context.xla):
        repair = "ensure"
    elif loop.context.xla or any(read.is_explicit for read in reads):
        repair = None  # the size would become None, and `x[:None]` does not even raise
    where = f"axis {', '.join(map(str, axes))}"
    message = (
        f"{name} changes size along {where} in a graph loop"
        if really_changes
        else f"{name} loses its static size along {where} in a graph loop"
    )
    is_certain = any(before.dim(axis).static for axis in axes) or (after.is_rankless and before.rank is not None)
    advice = "allocate the full size before the loop, or collect the parts in a tf.TensorArray"
    return Change(loop, variable, axes, repair, message + ", unless it had none" * (not is_certain), is_certain, advice)


def _is_same(left: Dim, right: Dim) -> bool:
    """Whether they are one tensor's axis, and not two of the same constant size."""
    return left is right or (left == right and left.size.value is None)


def _sites(loop: GraphLoop, change: Change) -> Iterator[Fact]:
    """The assignments that give the variable a new size."""
    variable = change.variable
    fact = Fact(loop.frame, loop.context, loop.statement, loop.entry, loop.node)
    if loop.call:
        value = variable.assignments[0][1]
        made = value.producer if type(value) is Tensor else None
        is_inside = made is not None and made.context.loop is loop
        yield Fact(made.frame, loop.context, made.statement, loop.entry, made.statement) if made and is_inside else fact
        return
    seen = {tuple(map(variable.before.shape.dim, change.axes))}
    sites: list[nodes.Node] = []
    for statement, value in variable.assignments:
        if type(value) is Tensor:
            sizes = tuple(map(value.shape.dim, change.axes))
            is_changed = changed_axes(replace(variable, after=value.shape)) or variable.before.shape.axes_gained_by(
                value.shape
            )
            if is_changed and (sizes not in seen or not sites):
                sites.append(statement)
            seen.add(sizes)
    for statement in sites or [statement for statement, _ in variable.assignments[-1:]]:
        yield replace(fact, statement=statement, node=statement)
