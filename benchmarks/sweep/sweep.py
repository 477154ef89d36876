"""Run small programs on Keras 2 and Keras 3, and hold each difference against differences.toml and tfmigrate.

    uv run python benchmarks/sweep/sweep.py --keras2 PYTHON [PATTERN ...]

Without patterns it also checks that nothing is left out, and writes docs/differences.md. README.md has the details.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

import kinds
from comparing import ERROR, differences
from guests import Guest
from judging import Trial, Verdict, judge, judge_elsewhere
from page import write_page
from patterns import matches
from programs import all_probes
from public_names import name_probes, public_objects, unprobed

CASES_SHOWN = 200
EXAMPLES = Path(__file__).with_name("examples.txt")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    keras2 = os.environ.get("TFMIGRATE_KERAS2_PYTHON")
    add("patterns", nargs="*", metavar="PATTERN", help="the ids of the probes to run, such as 'layer/Dense/*'")
    add("--keras2", type=Path, default=keras2, required=not keras2, help="an interpreter with TensorFlow 2.15")
    add("--keras3", type=Path, default=sys.executable, help="an interpreter with Keras 3 (default: this one)")
    add("--oldest", type=Path, help="an interpreter with Keras 3.3.3, on which the fixed programs must run too")
    add("--examples", action="store_true", help="run only one probe of each repaired kind, from examples.txt")
    add("--tfmigrate", default="tfmigrate", help="the command of the installation to judge")
    add("--work", type=Path, default=Path(__file__).parents[2] / "build" / "sweep", help="where results are kept")
    add("--jobs", type=int, default=1, help="how many processes run at once")
    add("--show", action="store_true", help="print each probe, with the values that differ")
    return parser.parse_args()


def interpreter_of(command: str) -> Path:
    """Starting the command for each probe would take longer than the sweep, so its Python API is used."""
    return Path(shutil.which(command) or sys.exit(f"no such command: {command}")).resolve().with_name("python")


def show(trial: Trial, source: str) -> None:
    print(f"# {trial.probe}\n{source}\nFixed: {trial.fixed}. Left: {trial.left}.")
    for label, run in ("Keras 3", trial.new), ("fixed", trial.after_fix):
        for it in differences(trial.old, run) if label == "Keras 3" or run is not trial.new else []:
            old, new = (None, run["error"]) if it == ERROR else (trial.old["records"][it], run["records"][it])
            print(f"{it}\n  Keras 2: {old!s:.400}\n  {label:>7}: {new!s:.400}")
    print()


def report(verdict: Verdict, count: int) -> None:
    for heading, cases in sorted(verdict.faults.items()):
        print(f"{heading} ({len(cases)})", *cases[:CASES_SHOWN], sep="\n  ")
    for code, probes in sorted(verdict.needless.items()):
        print(f"{code} is reported on {len(probes)} probes that do not differ, such as {probes[0]}")
    print(f"{count} probes, of which {verdict.differing} differ, in {len(verdict.outcomes)} kinds")


def main() -> int:
    options = parse_arguments()
    table = kinds.load()
    keras2, keras3 = (Guest(it, "run.py", options.work, options.jobs) for it in (options.keras2, options.keras3))
    tfmigrate = Guest(interpreter_of(options.tfmigrate), "migrate.py", options.work, options.jobs)
    objects = public_objects(keras2)
    sources = all_probes() | name_probes(objects)
    chosen = EXAMPLES.read_text(encoding="utf-8").split() if options.examples else sources
    programs = {it: {"probe.py": sources[it]} for it in chosen if matches(it, options.patterns or ["*"])}

    old = keras2.ask(programs)
    programs = {it: files for it, files in programs.items() if not old[it]["error"]}
    new, migrated = keras3.ask(programs), tfmigrate.ask(programs)
    changed = {it: migrated[it]["files"] for it in programs if migrated[it].get("fixed")}
    fixed = keras3.ask(changed)
    trials = [
        Trial(it, old[it], new[it], fixed.get(it, new[it]), migrated[it].get("fixed", []), migrated[it].get("left", []))
        for it in programs
    ]

    verdict = judge(trials, table)
    for probe in (it for it in migrated if migrated[it]["error"]):
        verdict.faults["tfmigrate fails"].append(f"{probe}: {migrated[probe]['error']:.200}")
    working = {it: files for it, files in changed.items() if not fixed[it]["error"]}
    for guest in (keras2, *([Guest(options.oldest, "run.py", options.work, options.jobs)] if options.oldest else [])):
        judge_elsewhere(verdict, guest.version, guest.ask(working))
    if not options.patterns and not options.examples:
        examples = sorted(set(verdict.examples.values()))
        EXAMPLES.write_text("".join(f"{it}\n" for it in examples), encoding="utf-8")
        for name in unprobed(objects, [sources[it] for it in programs if not it.startswith("name/")]):
            verdict.faults["A public name has neither a probe nor a reason"].append(name)
        for kind in (it for it in table if it not in verdict.outcomes):
            verdict.faults["A row matches no difference"].append(kind.title)
        write_page(table, verdict, count=len(trials), old=keras2.version, new=keras3.version)
    for trial in trials if options.show else []:
        show(trial, sources[trial.probe])
    # The tables multiply arguments out, and Keras 2 itself refuses some of the combinations.
    for probe in (it for it in old if options.show and it not in programs):
        print(f"Left out, since it fails on Keras 2: {probe}: {old[probe]['error']:.200}")
    report(verdict, len(trials))
    return int(bool(verdict.faults))


if __name__ == "__main__":
    sys.exit(main())
