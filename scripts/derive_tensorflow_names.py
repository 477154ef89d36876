"""Write the names that `from tensorflow.NAMESPACE import *` binds. Run it with the newest supported TensorFlow."""

from __future__ import annotations

import functools
import textwrap
from pathlib import Path

import tensorflow as tf

TABLE = Path(__file__).parents[1] / "tfmigrate" / "knowledge" / "tensorflow_names.toml"
NAMESPACES = ["tf", *(f"tf.{name}" for name in "image io linalg math nn random signal sparse strings".split())]


def main() -> None:
    lines = [f"# Written by scripts/{Path(__file__).name} from TensorFlow {tf.__version__}.\n"]
    for namespace in NAMESPACES:
        module = functools.reduce(getattr, namespace.split(".")[1:], tf)
        names = " ".join(name for name in dir(module) if not name.startswith("_"))
        lines.append(f'"{namespace}" = """\n{textwrap.fill(names, 120)}"""\n')
    TABLE.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
