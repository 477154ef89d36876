import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


class TensorFlow:
    """Runs scripts on one interpreter's TensorFlow, each in a process of its own."""

    def __init__(self, python):
        server = Path(__file__).parent / "harness" / "fork_server.py"
        self._server = subprocess.Popen(
            [python, server], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    def run(self, script):
        """The script's traceback, or "" where it exits 0. It runs in its own folder."""
        print(json.dumps(str(script)), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.communicate()


class FreshTensorFlow:
    """Starts the interpreter anew for each script, which may then choose its Keras."""

    def __init__(self, python):
        self.python = python

    def run(self, script):
        done = subprocess.run([self.python, "-B", script], cwd=script.parent, capture_output=True, text=True)
        return done.stderr if done.returncode else ""


def pytest_collection_modifyitems(items):
    for item in items:
        if {"keras3", "oldest_keras3", "each_keras3", "keras2_python", "tf_keras"} & set(
            item.fixturenames
        ) or item.path.parent.name in ("cli", "runtime"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def keras2_python():
    python = os.environ.get("TFMIGRATE_KERAS2_PYTHON")
    if not python:
        pytest.skip("set TFMIGRATE_KERAS2_PYTHON to an interpreter with TensorFlow 2.15.1")
    return python


@pytest.fixture(scope="session")
def keras3():
    with TensorFlow(sys.executable) as tensorflow:
        yield tensorflow


@pytest.fixture(scope="session")
def keras2(keras2_python):
    with TensorFlow(keras2_python) as tensorflow:
        yield tensorflow


@pytest.fixture(scope="session")
def oldest_keras3():
    python = os.environ.get("TFMIGRATE_OLDEST_PYTHON")
    if not python:
        pytest.skip("set TFMIGRATE_OLDEST_PYTHON to an interpreter with TensorFlow 2.16.2 and Keras 3.3.3")
    with TensorFlow(python) as tensorflow:
        yield tensorflow


@pytest.fixture(scope="session")
def tf_keras():
    python = os.environ.get("TFMIGRATE_TF_KERAS_PYTHON")
    if not python:
        pytest.skip("set TFMIGRATE_TF_KERAS_PYTHON to an interpreter with tf_keras and its libraries, as .ci/run does")
    return FreshTensorFlow(python)


@pytest.fixture(params=["keras3", "oldest_keras3"])
def each_keras3(request):
    return request.getfixturevalue(request.param)
