"""`tfmigrate convert`: turn files that Keras 2 saved into files of Keras 3, and prove each."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tfmigrate.base.text import counted, printable, relative
from tfmigrate.cli import sides
from tfmigrate.cli.status import CLEAN, FINDINGS
from tfmigrate.report.terminal import Line, Terminal

if TYPE_CHECKING:
    from tfmigrate.runtime.host.convert_run import Conversion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Convert models and weights that Keras 2 saved. Keras 2 reads each file, and the result gets its name only "
        "if, loaded in a fresh process, it computes the same."
    )
    parser.usage = "%(prog)s SOURCE... --output-dir DIR [OPTIONS]"
    parser.epilog = "Exit 0: all were converted. 1: some were not. 2: bad usage, or an interpreter could not run."
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="a model file, a SavedModel folder, JSON, or weights")
    add("-o", "--output-dir", type=Path, required=True, metavar="DIR", help="where the results and their code go")
    add("--import", dest="imports", action="append", default=[], metavar="MODULE", help="defines your own layers")
    add("--builder", type=sides.builder, metavar="MODULE:FUNCTION", help="builds the model, for weights alone")
    add("--key", metavar="PATH", help="the model's place in a checkpoint that has several, such as ema/generator")
    add("--allow-code", action="store_true", help="load a file that holds code, such as a Lambda's bytecode")
    add("--inference-only", action="store_true", help="leave out the optimizer, and do not compare training")
    add("--overwrite", action="store_true", help="replace results that exist")
    sides.add_sides(parser, "the new code")
    sides.add_comparison(parser, timeout=3600)


def run(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.text import Text

    from tfmigrate.runtime.host.convert_run import convert

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the unfinished files are removed
    console = Console(stderr=True)
    with console.status("Importing TensorFlow") as status:
        show = status.update if console.is_terminal else lambda text: console.print(text, soft_wrap=True)
        conversions = convert(args, lambda text: show(Text(printable(text))))
    done = [it for it in conversions if not it.source.problem]
    Terminal(sys.stdout).print_wrapped(
        [*(line for it in conversions for line in _report(it)), *_summary(done, conversions)]
    )
    return CLEAN if done == conversions else FINDINGS


def _report(conversion: Conversion) -> Iterator[Line]:
    name, request = (relative(conversion.source.path), "bold"), conversion.request
    if conversion.source.problem or not conversion.target:
        first, *rest = conversion.source.problem.split("\n")
        yield [name, (": not converted", "bold red"), (f": {first}", "")]
        yield from ([(f"  {line}", "")] for line in rest)
        return
    yield [name, (" -> ", ""), (relative(conversion.target), "bold green"), (f" (the same: {request.proven})", "")]
    own = [f"pass {', '.join(request.own_objects)} in custom_objects, unless registered"] * bool(request.own_objects)
    yield from ([("  note:", "cyan"), (f" {it}", "")] for it in (*request.notes, *own))


def _summary(done: list[Conversion], conversions: list[Conversion]) -> Iterator[Line]:
    from tfmigrate.runtime.guest.convert.request import SUPPORT_MODULE

    yield [(f"Converted {len(done):,} of {counted(len(conversions), 'file')}.", "bold")]
    if needing := [it.target for it in done if it.request.pieces and it.target]:
        module = relative(needing[0].with_name(f"{SUPPORT_MODULE}.py"))
        which = ", ".join(it.name for it in needing)
        yield [(f"Import {module}", "bold"), (f" before you load {which}.", "")]
