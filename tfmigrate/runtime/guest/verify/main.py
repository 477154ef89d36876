"""A worker's entry: check the interpreter, then answer one request per line."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from pathlib import Path

from .job import Job
from .project import Project
from .verdict import CannotRun, Failure, Reply


def main(settings: str) -> None:
    job = Job(**json.loads(settings))
    # The user's code gets standard streams of its own, so that it cannot read requests or print into replies.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(reply: Reply) -> None:
        print(json.dumps(dataclasses.asdict(reply)), file=replies, flush=True)

    try:
        _import_keras(job)
    except CannotRun as error:
        return answer(Reply(Failure(job.side, f"{error}. {job.setup_advice()}")))

    from .. import noise
    from . import archive, origins
    from .baseline import measure_baseline
    from .compare import compare_with_baseline

    project = Project(job)
    project.enter()
    origins.record_origins(project)
    noise.pin_randomness(job.seed)
    answer(Reply())

    stored = Path(job.scratch, "baseline.npz")
    for builder in map(json.loads, requests):
        try:
            if job.side == "before":
                archive.save(stored, measure_baseline(builder, project, job))
                answer(Reply())
            else:
                answer(Reply(verdict=compare_with_baseline(builder, archive.load(stored), project, job)))
        except (Exception, SystemExit) as error:
            answer(Reply(project.failure(error)))
    return None


def _import_keras(job: Job) -> None:
    try:
        import tensorflow as tf

        found = 3 if hasattr(tf.keras, "KerasTensor") else 2
    except Exception as error:
        raise CannotRun(f"{sys.executable} cannot import TensorFlow ({type(error).__name__}: {error})") from error
    if found != job.keras_version:
        raise CannotRun(f"{sys.executable} has Keras {found} (TensorFlow {tf.__version__}), not {job.keras_version}")
