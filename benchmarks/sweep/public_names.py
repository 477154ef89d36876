"""Checks that each public name of Keras 2 has a probe, or a reason to have none."""

from __future__ import annotations

import json
import re

from guests import Guest
from patterns import matches, spelled_out

MODULES = """<layers|layers.experimental|layers.experimental.preprocessing|activations|losses|metrics|initializers|
optimizers|optimizers.<legacy|experimental|schedules>|regularizers|constraints|callbacks|callbacks.experimental|
utils|utils.<experimental|legacy>|preprocessing|preprocessing.<image|sequence|text>>""".replace("\n", "")

UNPROBED = {
    "an abstract base": [
        "optimizers.<|legacy.>Optimizer",
        "layers.experimental.preprocessing.PreprocessingLayer",
        "preprocessing.image.Iterator",
        "utils.SequenceEnqueuer",
    ],
    "fails in Keras 2.15 itself": ["callbacks.BaseLogger", "constraints.RadialConstraint", "metrics.MeanRelativeError"],
    "needs the network": ["callbacks.RemoteMonitor"],
    "needs a cluster": [
        "utils.<SidecarEvaluator|experimental.DatasetCreator>",
        "callbacks.SidecarEvaluatorModelExport",
    ],
    "depends on the clock": ["utils.<StepsPerExecutionTuner|TimedThread>"],
    "needs Graphviz": ["utils.<plot_model|model_to_dot>"],
}

LISTING = f"""
import inspect, json, operator
from recording import record
from tensorflow import keras
names = {{}}
for module in {sorted(set(spelled_out(MODULES)))}:
    for name, value in inspect.getmembers(operator.attrgetter(module)(keras)):
        if not name.startswith("_") and not inspect.ismodule(value):
            names.setdefault(id(value), []).append(module + "." + name)
record("names", json.dumps(list(names.values())))
"""


def public_objects(keras2: Guest) -> list[list[str]]:
    """All the names of each public object."""
    return json.loads(keras2.ask({"listing": {"probe.py": LISTING}})["listing"]["records"]["names"][0])


def unprobed(objects: list[list[str]], sources: list[str]) -> list[str]:
    used = set(re.findall(r"(?=keras\.((?:[a-z]+\.)+\w+))", "\n".join(sources)))
    excused = [it for patterns in UNPROBED.values() for it in patterns]
    return [names[0] for names in objects if not any(it in used or matches(it, excused) for it in names)]


def name_probes(objects: list[list[str]]) -> dict[str, str]:
    """A probe for each name, aliases too, that only asks whether it is still there."""
    program = "from tensorflow import keras\n\nthing = keras.{}\n"
    return {f"name/{name}": program.format(name) for names in objects for name in names}
