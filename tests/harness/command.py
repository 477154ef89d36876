"""Run the real command on files in a folder."""

import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

COMMAND = Path(sysconfig.get_path("scripts")) / "tfmigrate"

BROKEN = "import tensorflow as tf\n\nx = tf.keras.Input((3,))\ny = tf.exp(x)\n"
"""One TFM101, at 4:5."""
GRAPH_FAULT = "import tensorflow as tf\n\n\n@tf.function\ndef size(x):\n    return tf.constant([tf.shape(x)[0], 1])\n"
"""One TFM201, at 6:12."""
CLEAN = "import tensorflow as tf\n\nx = tf.exp(tf.ones(3))\n"

_INHERITED_SETTINGS = ("COLUMNS", "FORCE_COLOR", "NO_COLOR", "TFMIGRATE_CACHE_DIR")


@dataclass
class Outcome:
    status: int
    output: bytes
    errors: str

    @property
    def text(self):
        return self.output.decode()


def environment(**extra):
    inherited = {
        name: value for name, value in os.environ.items() if name not in _INHERITED_SETTINGS and name[:4] != "GIT_"
    }
    return {**inherited, "TERM": "xterm", "PYTHONIOENCODING": "utf-8", **extra}


def tfmigrate(folder, *arguments, stdin=b"", env=None, prelude=None):
    """`prelude` is Python that runs first in the same process, to stage a fault such as a full disk."""
    program = [COMMAND]
    if prelude:
        program = [sys.executable, "-c", f"{prelude}\nimport sys, tfmigrate.cli\nsys.exit(tfmigrate.cli.main())"]
    done = subprocess.run(
        [*program, *arguments], cwd=folder, input=stdin, capture_output=True, env=environment(**env or {}), timeout=300
    )
    return Outcome(done.returncode, done.stdout, done.stderr.decode())


def at_terminal(folder, *arguments, columns=80, env=None, prelude="pass"):
    """Everything that the command sends to a terminal of that width."""
    import fcntl
    import pty
    import struct
    import termios

    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    program = [sys.executable, "-c", f"{prelude}\nimport tfmigrate.cli\ntfmigrate.cli.main()", *arguments]
    streams = {"stdin": subprocess.DEVNULL, "stdout": device, "stderr": device}
    with subprocess.Popen(program, cwd=folder, env=environment(**env or {}), **streams):
        os.close(device)
        shown = b""
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:  # How Linux says that the other side has closed.
            pass
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


def findings(folder, *arguments, **options):
    outcome = tfmigrate(folder, "check", "--output-format", "json", *arguments, **options)
    assert outcome.errors == ""
    return json.loads(outcome.output)


def reported(folder, *arguments, **options):
    """Each finding as `path:line code`."""
    return [f"{found['path']}:{found['line']} {found['code']}" for found in findings(folder, *arguments, **options)]


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def snapshot(folder):
    """The bytes of every file but those of git and the cache."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in paths if {".git", ".tfmigrate_cache"}.isdisjoint(path.parts))
    return {path.as_posix(): (folder / path).read_bytes() for path in kept}


def notebook(*cells, minor=5, **dump_options):
    """A notebook as Jupyter saves it. A cell is the source of a code cell, or a cell's fields."""
    stored = []
    for number, cell in enumerate(cells):
        fields = {"source": cell.splitlines(keepends=True)} if isinstance(cell, str) else cell
        if "cell_type" not in fields:
            fields = {"cell_type": "code", "execution_count": None, "outputs": [], **fields}
        stored.append({"metadata": {}, **({"id": f"cell-{number}"} if minor >= 5 else {}), **fields})
    document = {"cells": stored, "metadata": {}, "nbformat": 4, "nbformat_minor": minor}
    return json.dumps(document, **{"indent": 1, "sort_keys": True, "ensure_ascii": False, **dump_options}) + "\n"


def git(folder, *arguments, stdin=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    command = ["git", *identity, "-c", "core.autocrlf=false", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, check=True, capture_output=True, env=environment()).stdout
