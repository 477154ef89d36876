"""Run alternatives from the same state, and merge what they changed.

Only changes are recorded and undone, so a branch costs what it does, however many variables there are.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from enum import Enum

from msgspec import Struct

from tfmigrate.analysis.domain.lattice import join, join_all
from tfmigrate.analysis.domain.state import Frame, Run, Store
from tfmigrate.analysis.domain.values import Value


class Exit(Enum):
    """How a block ends, other than by running to its end. Later members leave more of the code."""

    CONTINUE = 1
    BREAK = 2
    RETURN = 3
    RAISE = 4


class Outcome(Struct):
    exit: Exit | None
    changes: dict[tuple[int, Hashable], tuple[Store, Value]]


def attempt(run: Run, body: Callable[[], Exit | None]) -> Outcome:
    """Run one alternative, undo its changes and return them."""
    journal, outer = run.journal, run.branch_began
    mark = len(journal)
    run.clock += 1
    run.branch_began = run.clock
    changes: dict[tuple[int, Hashable], tuple[Store, Value]] = {}
    try:
        exit_ = body()
    finally:
        run.branch_began = outer
        while len(journal) > mark:
            store, key, old = journal.pop()
            changes.setdefault((id(store), key), (store, store[key]))
            if old is None:
                del store[key]
            else:
                store[key] = old
    return Outcome(exit_, dict(reversed(changes.items())))


NOTHING = Outcome(None, {})


def merge(frame: Frame, outcomes: Sequence[Outcome]) -> Exit | None:
    """Apply the changes of all alternatives, and return how the whole ends."""
    run, variables = frame.run, frame.scope.store
    live = [outcome for outcome in outcomes if outcome.exit is not Exit.RAISE]
    # What a returning branch did to objects lasts; what it did to local variables does not.
    staying = [outcome for outcome in live if outcome.exit is not Exit.RETURN]
    changed = {place: store for outcome in live for place, (store, _) in outcome.changes.items()}
    for place, store in changed.items():
        key = place[1]
        old = store.get(key)
        candidates = [
            outcome.changes[place][1] if place in outcome.changes else old
            for outcome in (staying if store is variables else live)
        ]
        if values := [value for value in dict.fromkeys(candidates) if value is not None]:
            run.write(store, key, join_all(run, values))
    exits = [outcome.exit for outcome in outcomes]
    return None if None in exits else min((exit_ for exit_ in exits if exit_), key=lambda exit_: exit_.value)


def maybe(frame: Frame, body: Callable[[], Exit | None]) -> Outcome:
    """Run code that may be skipped."""
    outcome = attempt(frame.run, body)
    merge(frame, [outcome, NOTHING])
    return outcome


def add_result(frame: Frame, value: Value) -> None:
    frame.result = value if frame.result is None else join(frame.run, frame.result, value)
