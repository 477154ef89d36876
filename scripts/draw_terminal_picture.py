"""Draw docs/terminal.svg: the real output of `tfmigrate check` on a small project."""

from __future__ import annotations

import argparse
import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import DIMMED_MONOKAI
from rich.text import Text

PICTURE = Path(__file__).parents[1] / "docs" / "terminal.svg"
FONTS = "Menlo, DejaVu Sans Mono, Consolas"
PROJECT = {
    "__init__.py": "",
    "blocks.py": """\
import tensorflow as tf


def head(features):
    return tf.reshape(features, [-1, 64])
""",
    "model.py": """\
from tensorflow import keras

from .blocks import head

images = keras.Input((8, 8, 1))
model = keras.Model(images, head(images))
""",
    "data.py": """\
import tensorflow as tf


def load(paths):
    files = tf.data.Dataset.from_tensor_slices(paths)
    return files.batch(32).map(lambda path: tf.io.read_file(path))
""",
}


def coloured_output(columns: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "net")
        package.mkdir()
        for name, code in PROJECT.items():
            (package / name).write_text(code)
        environment = {**os.environ, "FORCE_COLOR": "1", "NO_COLOR": "", "COLUMNS": str(columns)}
        command = [sys.executable, "-m", "tfmigrate", "check"]
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 1:
        sys.exit(f"expected findings, but tfmigrate exited {done.returncode}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--output", default=str(PICTURE))
    arguments = parser.parse_args()
    console = Console(record=True, width=arguments.columns, file=io.StringIO())
    console.print(Text("$ tfmigrate check", style="bold"))
    console.print(Text.from_ansi(coloured_output(arguments.columns).rstrip()))
    picture = console.export_svg(title="tfmigrate", theme=DIMMED_MONOKAI)
    # Rich links to a web font, which an image may not load, and some viewers would drop the indentation.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL).replace("Fira Code", FONTS)
    Path(arguments.output).write_text(picture.replace("<svg ", '<svg xml:space="preserve" ', 1), encoding="utf-8")


if __name__ == "__main__":
    main()
