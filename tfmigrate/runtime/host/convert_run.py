"""Take files through the three steps of a conversion, and give the proven results their names."""

from __future__ import annotations

import argparse
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from tfmigrate.base.errors import UsageError
from tfmigrate.base.text import relative
from tfmigrate.fixes.bundle import all_pieces, bundle, copy_in
from tfmigrate.runtime.guest.convert.request import SUPPORT_MODULE, Request
from tfmigrate.runtime.guest.verify.job import Job
from tfmigrate.runtime.guest.verify.verdict import CannotRun, SideName
from tfmigrate.runtime.host.convert_sources import Source, sources_of
from tfmigrate.runtime.host.interpreters import project_python
from tfmigrate.runtime.host.payload import copy_payload
from tfmigrate.runtime.host.verify_process import Worker, python_path
from tfmigrate.runtime.host.verify_revision import export_revision
from tfmigrate.source.roots import project_root
from tfmigrate.source.write import replace_file

_ACTIVITIES = {"read": "Reading {} on Keras 2", "build": "Building {} on Keras 3", "check": "Checking {}"}


@dataclass
class Conversion:
    source: Source
    folder: Path
    request: Request
    target: Path | None = None


class Converter:
    def __init__(self, args: argparse.Namespace, scratch: Path, progress: Callable[[str], None]) -> None:
        self._args, self._scratch, self._progress = args, scratch, progress
        self._module = args.output_dir / f"{SUPPORT_MODULE}.py"
        self._after = args.after.resolve()
        self._before = export_revision(args.before_ref, self._after, scratch) if args.before_ref else args.before
        self.conversions = [self._conversion(index, it) for index, it in enumerate(sources_of(args.sources))]

    def _conversion(self, index: int, source: Source) -> Conversion:
        args, folder = self._args, self._scratch / str(index)
        weights = str(source.weights) if source.weights else None
        request = Request(
            str(source.path), weights, args.imports, args.builder, args.key, args.allow_code, args.inference_only
        )
        folder.mkdir()
        request.write(folder)
        return Conversion(source, folder, request)

    @property
    def _going_on(self) -> list[Conversion]:
        return [it for it in self.conversions if not it.source.problem]

    def run(self) -> None:
        copy_payload(self._scratch)
        self._step("read", "before")
        self._choose_targets()
        staged = self._scratch / self._module.name
        staged.write_text(bundle(all_pieces()), encoding="utf-8")
        self._step("build", "after")
        for conversion in self._going_on:
            try:
                self._support([conversion])
            except CannotRun as error:
                conversion.source.problem = str(error)
        staged.write_bytes(self._support(self._going_on))
        self._step("check", "after")
        if any(it.request.pieces for it in self._going_on):
            replace_file(self._module, self._support(self._going_on))
        self._choose_targets()  # another conversion may have come first
        for conversion in self._going_on:
            os.replace(conversion.request.result_in(conversion.folder), conversion.target or "")

    def _step(self, task: str, side: SideName) -> None:
        """One process serves all files, and has ended before the next step needs the memory."""
        args, conversions = self._args, self._going_on
        python = args.after_python or project_python(project_root(self._after) or self._after)
        old, new = str((self._before or self._after).resolve()), str(self._after)
        roots = (old, new) if side == "before" else (new, old)
        job = Job(side, *roots, python_path(), str(self._scratch), args.seed, args.rtol, args.atol, [], task)
        with contextlib.closing(
            Worker(args.before_python or python if side == "before" else python, job, args.timeout)
        ) as worker:
            if conversions and (failure := worker.start() or worker.wait_until_ready()):
                raise UsageError(failure.cause)
            for number, conversion in enumerate(conversions, 1):
                name = relative(conversion.source.path)
                self._progress(f"{_ACTIVITIES[task].format(name)} ({number} of {len(conversions)})")
                if failure := worker.run(str(conversion.folder), name).failure:
                    places = "".join(f" ({it.path}:{it.line})" for it in failure.places[-1:])
                    conversion.source.problem = failure.cause + places
                conversion.request = Request.read(conversion.folder)

    def _choose_targets(self) -> None:
        taken: dict[Path, Source] = {}
        sources = [
            path for it in self.conversions for path in (it.source.path, it.source.weights) if path and path.exists()
        ]
        for conversion in self._going_on:
            source = conversion.source
            target = conversion.target = self._args.output_dir / (source.stem + conversion.request.suffix)
            if (first := taken.setdefault(target, source)) is not source:
                source.problem = f"{relative(first.path)} becomes {relative(target)} too; give it another --output-dir"
            elif target.exists() and any(map(target.samefile, sources)):
                source.problem = f"the result would replace the source {relative(target)}; choose another --output-dir"
            elif os.path.lexists(target) and (not self._args.overwrite or target.is_dir()):
                source.problem = f"{relative(target)} exists" + "; add --overwrite to replace it" * (
                    not target.is_dir()
                )

    def _support(self, conversions: Iterable[Conversion]) -> bytes:
        """The folder's module, with what these need besides."""
        pieces = {piece for it in conversions for piece in it.request.pieces}
        if not self._module.exists():
            return bundle(pieces).encode()
        data = self._module.read_bytes()
        copy = copy_in(data.decode(errors="replace").replace("\r\n", "\n"))
        if missing := sorted(it for it in pieces if not (copy and copy.serves(it))):
            raise CannotRun(f"{relative(self._module)} was edited, and lacks {missing[0]}; choose another --output-dir")
        return copy.renewed(pieces).encode() if copy and copy.is_renewable else data


def convert(args: argparse.Namespace, progress: Callable[[str], None]) -> list[Conversion]:
    for option, given in (("--after", args.after), ("--before", args.before)):
        if given and not given.is_dir():
            raise UsageError(f"{option} {given} is not a folder")
    args.output_dir = Path(os.path.abspath(args.output_dir))
    is_new = not args.output_dir.exists()
    args.output_dir.mkdir(parents=True, exist_ok=True)
    try:
        # Beside the results: a temporary folder may be small, or lie in memory.
        with tempfile.TemporaryDirectory(prefix=".tfmigrate-", dir=args.output_dir) as scratch:
            converter = Converter(args, Path(scratch).resolve(), progress)
            converter.run()
    except CannotRun as error:
        raise UsageError(str(error)) from error
    finally:
        if is_new and not any(args.output_dir.iterdir()):
            args.output_dir.rmdir()
    return converter.conversions
