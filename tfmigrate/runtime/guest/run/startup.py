"""Prepare a process of the command. It costs little until TensorFlow is imported."""

from __future__ import annotations

import atexit
import contextlib
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..keras2 import choose_keras2
from ..project_files import path_in_project
from ..startup import AroundImport, run_hidden_sitecustomize
from ..trace.observer import Observer
from ..trace.recorder import Recorder
from ..trace.startup import record_ops
from . import own_files
from .journal import Journal
from .records import OBSERVED, Plan

_FRAMEWORKS = ("tensorflow", "keras", "tf_keras")


def start(**settings: Any) -> None:
    plan = Plan(**settings)
    journal, loading, watched = Journal(plan), list[Any](), set[str]()

    @contextlib.contextmanager
    def around(module: Any) -> Iterator[None]:
        """The frameworks import each other, so they are whole only when the outermost import ends."""
        loading.append(module)
        state = random.getstate()
        try:
            yield
        finally:
            loading.pop()
        random.setstate(state)
        if not loading:
            from .watching import watch

            for name in _FRAMEWORKS:
                members = getattr(sys.modules.get(name), "__dict__", {})  # `keras` may be an alias, or about to be one
                if (
                    name not in watched
                    and members.get("__name__") == name
                    and (name == "tensorflow" or "layers" in members)
                ):
                    watched.add(name)
                    watch(sys.modules[name], journal)

    random.seed(plan.seed)
    _lead_imports_to_the_copy(plan)
    own_files.guard(plan.root)
    sys.meta_path.insert(0, AroundImport(["numpy.random"], lambda module: _seeding_numpy(module, plan.seed)))
    sys.meta_path.insert(0, AroundImport(_FRAMEWORKS, around))
    if plan.on_keras2 and (problem := choose_keras2()):
        journal.note(problem, "fault")
        os._exit(1)
    if plan.observes:
        recorder = Recorder(plan.root, os.path.join(plan.journal, OBSERVED))
        Observer(recorder, plan.on_keras2).start()
        if plan.lets_ops_through:
            record_ops(recorder)
    atexit.register(journal.check_imports)
    run_hidden_sitecustomize()


@contextlib.contextmanager
def _seeding_numpy(module: Any, seed: int) -> Iterator[None]:
    yield
    module.seed(seed)
    module.bit_generator.randbits = lambda _: seed  # where a generator without a seed gets its entropy


def _lead_imports_to_the_copy(plan: Plan) -> None:
    """PYTHONPATH and editable installs lead to the user's own folder."""
    for index, entry in enumerate(sys.path):
        inside = (path_in_project(entry, Path(it)) for it in plan.originals if entry)
        if found := next(filter(None, inside), None):
            if os.path.isdir(copy := os.path.join(plan.root, found)):
                sys.path[index] = os.path.normpath(copy)
    sys.path += [plan.root, os.path.join(plan.root, "src")]
