"""Import TensorFlow once, then run each requested script in a fork.

Reads one JSON string (a path) per line, and answers with the script's traceback, or "" where it exits 0.
"""

import json
import os
import runpy
import signal
import sys
import traceback

TIMEOUT_SECONDS = 300


def run_in_child(script, writer):
    signal.alarm(TIMEOUT_SECONDS)
    os.chdir(os.path.dirname(script))
    sys.path[0], sys.argv = os.getcwd(), [script]
    try:
        runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            with os.fdopen(writer, "w") as pipe:
                pipe.write(traceback.format_exc())
    os._exit(0)


def serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    sys.dont_write_bytecode = True
    import tensorflow as tf

    tf.keras.layers  # noqa: B018  (Keras loads lazily; pay for it before forking)
    for request in sys.stdin:
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            run_in_child(json.loads(request), writer)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            error = pipe.read()
        status = os.waitpid(child, 0)[1]
        print(json.dumps(error or (f"died with wait status {status}" if status else "")), file=answers, flush=True)


if __name__ == "__main__":
    serve()
