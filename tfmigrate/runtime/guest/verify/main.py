"""A worker's entry: check the interpreter, then answer one request per line."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from ..keras2 import choose_keras2
from .job import Job
from .project import Project
from .verdict import CannotRun, Failure, Reply, Verdict


def main(settings: str) -> None:
    job = Job(**json.loads(settings))
    # The user's code gets standard streams of its own, so that it cannot read requests or print into replies.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(reply: Reply) -> None:
        print(json.dumps(dataclasses.asdict(reply)), file=replies, flush=True)

    if job.task == "read" and (problem := choose_keras2()):
        return answer(Reply(Failure(job.side, f"{sys.executable} cannot read the files: {problem}")))
    try:
        _import_keras(job)
    except CannotRun as error:
        return answer(Reply(Failure(job.side, f"{error}. {job.setup_advice()}")))

    from . import origins

    project = Project(job)
    project.enter()
    origins.record_origins(project)
    serve = (_verifying if job.task == "verify" else _converting)(project, job)
    answer(Reply())
    for request in map(json.loads, requests):
        try:
            answer(Reply(verdict=serve(request)))
        except (Exception, SystemExit) as error:
            answer(Reply(project.failure(error)))
    return None


def _verifying(project: Project, job: Job) -> Callable[[str], Verdict | None]:
    from .. import noise
    from . import archive
    from .baseline import measure_baseline
    from .compare import compare_with_baseline

    noise.pin_randomness(job.seed)
    stored = Path(job.scratch, "baseline.npz")
    if job.side == "before":
        return lambda builder: archive.save(stored, measure_baseline(builder, project, job))
    return lambda builder: compare_with_baseline(builder, archive.load(stored), project, job)


def _converting(project: Project, job: Job) -> Callable[[str], Verdict | None]:
    from ..convert.memory import spare_memory
    from ..convert.steps import Step

    sys.path.insert(0, job.scratch)  # the support module lies there
    spare_memory()
    return lambda folder: Step(folder, project, job).run()


def _import_keras(job: Job) -> None:
    try:
        import tensorflow as tf

        found = 3 if hasattr(tf.keras, "KerasTensor") else 2
    except Exception as error:
        raise CannotRun(f"{sys.executable} cannot import TensorFlow ({type(error).__name__}: {error})") from error
    if found != job.keras_version:
        raise CannotRun(f"{sys.executable} has Keras {found} (TensorFlow {tf.__version__}), not {job.keras_version}")
