"""Take each builder through the old side, and then through the new side, which compares."""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tfmigrate.base.text import printable
from tfmigrate.runtime.guest.verify.job import Job
from tfmigrate.runtime.guest.verify.verdict import CannotRun, Failure, SideName, Verdict
from tfmigrate.runtime.host.payload import copy_payload
from tfmigrate.runtime.host.verify_process import Worker, python_path
from tfmigrate.runtime.host.verify_revision import export_revision


def verify(args: argparse.Namespace, builders: list[str]) -> list[Verdict]:
    builders = list(dict.fromkeys(builders))

    def all_fail(failure: Failure) -> list[Verdict]:
        return [Verdict(builder, "error", error=failure) for builder in builders]

    if not args.after.is_dir():
        return all_fail(Failure("after", f"--after {args.after} is not a folder"))
    if args.before and not args.before.is_dir():
        return all_fail(Failure("before", f"--before {args.before} is not a folder"))

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tfmigrate-verify-"))
        scratch, new_root = Path(folder).resolve(), args.after.resolve()
        try:
            old_root = args.before or export_revision(args.before_ref or "HEAD", new_root, scratch)
        except CannotRun as error:
            return all_fail(Failure("before", str(error)))
        copy_payload(scratch)
        old = Worker(
            args.before_python or sys.executable, _job("before", old_root, new_root, scratch, args), args.timeout
        )
        new = Worker(
            args.after_python or sys.executable, _job("after", new_root, old_root, scratch, args), args.timeout
        )
        stack.callback(old.close)
        stack.callback(new.close)

        progress = stack.enter_context(Console(stderr=True).status("Importing TensorFlow"))
        if failure := old.start() or new.start() or old.wait_until_ready() or new.wait_until_ready():
            return all_fail(failure)
        verdicts = []
        for builder in builders:
            progress.update(Text(f"Running {printable(builder)} on Keras 2"))
            reply = old.run(builder, builder)
            if not reply.failure:
                progress.update(Text(f"Running {printable(builder)} on Keras 3"))
                reply = new.run(builder, builder)
            verdicts.append(reply.verdict or Verdict(builder, "error", error=reply.failure))
        return verdicts


def _job(side: SideName, root: Path, other_root: Path, scratch: Path, args: argparse.Namespace) -> Job:
    roots = str(root.resolve()), str(other_root.resolve())
    return Job(side, *roots, python_path(), str(scratch), args.seed, args.rtol, args.atol, args.skip)
