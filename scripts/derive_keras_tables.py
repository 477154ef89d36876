"""Write the tables of what Keras 3 moved, removed and reordered, by comparing two real installations.

    python scripts/derive_keras_tables.py KERAS2_PYTHON KERAS3_PYTHON

The first interpreter needs TensorFlow 2.15, the second a current one.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import pkgutil
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

TABLES = Path(__file__).parents[1] / "tfmigrate" / "knowledge"
ROOTS = {"keras": "keras", "tf": "tensorflow.keras"}
METHODS = {
    "Model": "compile fit evaluate predict load_weights save_weights "
    "fit_generator evaluate_generator predict_generator",
    "layers.Layer": "add_weight",
    "metrics.Metric": "add_weight",
}
Survey = dict[str, Any]


def public_members(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in dir(module):
        value = getattr(module, name)
        if name.startswith("_") or name in ("api", "keras", "src", "protobuf"):
            continue
        if not isinstance(value, ModuleType):
            yield prefix + name, value
        elif value.__name__.startswith("keras") and ".src" not in value.__name__:
            yield prefix + name, value
            yield from public_members(value, f"{prefix}{name}.")


def private_modules(package: str) -> Iterator[tuple[str, ModuleType]]:
    root = importlib.import_module(package)
    for found in pkgutil.walk_packages(root.__path__, f"{package}.", onerror=lambda _: None):
        if not any(word in found.name for word in ("test", "benchmark", "jax", "torch", "openvino")):
            with contextlib.suppress(Exception):  # some need optional dependencies
                yield found.name.removeprefix(f"{package}."), importlib.import_module(found.name)


def own_names(module: ModuleType) -> dict[str, Any]:
    """What a private module offers, without the libraries that it merely imports."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("__") and "keras" in str(getattr(value, "__module__", ""))
    }


def positional_parameters(function: Any) -> list[str] | None:
    try:
        parameters = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters
    except (TypeError, ValueError):
        return None
    return [name for name, it in parameters.items() if it.kind is it.POSITIONAL_OR_KEYWORD and name != "self"]


def survey() -> Survey:
    """Describe the Keras of this interpreter."""
    importlib.import_module("tensorflow")
    public = {root: dict(public_members(importlib.import_module(path))) for root, path in ROOTS.items()}
    members = public["keras"] | public["tf"]
    callables = {name: value for name, value in members.items() if callable(value)}
    for owner, methods in METHODS.items():
        callables |= {f"{owner}.{name}": getattr(members[owner], name, None) for name in methods.split()}
    private = dict(private_modules("keras.src"))
    return {
        "version": importlib.import_module("keras").__version__,
        "public": {root: {name: id(value) for name, value in found.items()} for root, found in public.items()},
        "packages": [it.name for it in pkgutil.iter_modules(importlib.import_module(ROOTS["tf"]).__path__)],
        "parameters": {name: positional_parameters(value) for name, value in callables.items()},
        "private": {path: {name: id(it) for name, it in own_names(module).items()} for path, module in private.items()},
        "reachable": {path: dir(module) for path, module in private.items()},
        "bundled": {path: list(own_names(module)) for path, module in private_modules("tensorflow.python.keras")},
    }


def by_namespace(names: Iterable[str]) -> dict[str, str]:
    groups = defaultdict(list)
    for name in sorted(names):
        namespace, _, last = name.rpartition(".")
        groups[namespace].append(last)
    return {namespace: " ".join(group) for namespace, group in sorted(groups.items())}


def successor(name: str, root: str, old: Survey, new: Survey) -> str | None:
    """The closest spelling that Keras 3 has of the same Keras 2 object."""
    names = old["public"]["tf"]
    namespace, _, last = name.rpartition(".")
    choices = [
        (other != root, not alias.startswith(f"{namespace}."), not alias.endswith(last), alias != alias.lower())
        + (-len(alias), f"{ROOTS[other]}.{alias}")
        for alias in names
        if names[alias] == names[name] and "legacy" not in alias
        for other in ROOTS
        if alias in new["public"][other]
    ]
    return min(choices)[-1] if choices else None


def public_tables(old: Survey, new: Survey) -> dict[str, Mapping[str, str]]:
    keras, tf = (set(new["public"][root]) for root in ROOTS)
    moved, removed = [], set()
    for root, path in ROOTS.items():
        for name in sorted(old["public"]["tf"].keys() - new["public"][root].keys()):
            if (found := successor(name, root, old, new)) is None:
                removed.add(name)
            elif found != f"tensorflow.keras.{name}":  # that much follows from `tf_only`
                moved.append(f"{path}.{name}>{found}")
    return {
        "both": by_namespace(name for name in keras & tf if not name.startswith("ops.")),
        "keras_only": by_namespace(keras - tf),
        "tf_only": by_namespace(tf - keras),
        "changes": {
            "moved": " ".join(moved),
            "removed": " ".join(sorted(removed)),
            "import_only": " ".join(sorted((keras - tf) & set(new["packages"]))),
            "added": " ".join(sorted(name for name in keras - old["public"]["tf"].keys() if "." not in name)),
            "reordered": " ".join(reorderings(old["parameters"], new["parameters"])),
        },
    }


def reorderings(old: Mapping[str, list[str] | None], new: Mapping[str, list[str] | None]) -> Iterator[str]:
    """`NAME>COUNT,PARAMETER,...`: how many leading parameters kept their places, and Keras 2's others."""
    for name, before in sorted(old.items()):
        after = new.get(name)
        if name.endswith("_generator") and name.startswith("Model."):
            after = (before or [])[:1]
        if not before or after is None or name.startswith(("optimizers.", "applications.")) or "serialize" in name:
            continue
        for index, parameter in enumerate(before):
            now = after[index] if index < len(after) else None
            is_renamed = now is not None and now not in before and parameter not in after
            if now != parameter and not is_renamed:
                yield f"{name}>{','.join([str(index), *before[index:]])}"
                break


def private_tables(old: Survey, new: Survey) -> dict[str, Mapping[str, str]]:
    public = defaultdict(list)
    for name, identity in old["public"]["tf"].items():
        public[identity].append(name)
    exported = defaultdict(set)
    for path, members in sorted(old["private"].items()):
        package = path.partition(".")[0]
        for name, identity in members.items():
            spellings = [it for it in public[identity] if "experimental" not in it and "legacy" not in it]
            if spellings and f"{package}.{name}" not in old["public"]["tf"]:
                exported[f"{package}.{name}"].add(min(spellings, key=lambda it: (not it.endswith(name), len(it), it)))
    lost = [
        f"{path}.{name}"
        for path, members in old["private"].items()
        for name in members
        if path in new["private"] and name not in new["reachable"][path]
    ]
    gone = {path for path in old["private"] if path not in new["private"]}
    helpers = [f"{path}.{name}" for path, names in new["bundled"].items() if "utils." in path for name in names]
    return {
        "modules": {
            "keras2": " ".join(sorted(old["private"])),
            "gone": " ".join(sorted(path for path in gone if path.rpartition(".")[0] not in gone)),
            "bundled": " ".join(sorted(new["bundled"])),
        },
        "names": {
            "lost": " ".join(sorted(lost)),
            "exported": " ".join(f"{name}>{min(paths)}" for name, paths in sorted(exported.items()) if len(paths) == 1),
            "bundled": " ".join(sorted(helpers)),
        },
    }


def write(name: str, heading: str, tables: Mapping[str, Mapping[str, str]]) -> None:
    lines = [f"# {line}" for line in textwrap.wrap(heading, 118)]
    for title, entries in tables.items():
        lines += ["", f"[{title}]"]
        for key, words in entries.items():
            wrapped = textwrap.fill(f"\"{key}\" = '''{words}'''", 120, break_long_words=False, break_on_hyphens=False)
            lines.append(wrapped.replace("=\n'''", "= '''\n"))
    (TABLES / f"{name}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    if sys.argv[1:] == ["--survey"]:
        with contextlib.redirect_stdout(sys.stderr):
            found = survey()
        print(json.dumps(found))
        return
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    old, new = (json.loads(subprocess.check_output([python, __file__, "--survey"])) for python in sys.argv[1:])
    origin = f"Written by scripts/{Path(__file__).name} from Keras {old['version']} and {new['version']}."
    write(
        "keras_public",
        f"{origin} The names of `keras` and `tf.keras` in Keras 3 by namespace, and what became of Keras 2's.",
        public_tables(old, new),
    )
    write(
        "keras_private",
        f"{origin} The modules under `keras.src`, and those of the old copy in `tensorflow.python.keras`.",
        private_tables(old, new),
    )


if __name__ == "__main__":
    main()
