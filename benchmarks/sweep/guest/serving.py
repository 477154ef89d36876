"""The guest's half of the exchange with `guests.py`: a line of JSON in, a line of JSON out."""

import contextlib
import faulthandler
import json
import os
import sys
import tempfile
from pathlib import Path

TIMEOUT = 120


def serve(version, handle):
    """Say the version. Then put each request's files into an empty working folder, and reply with `handle(folder)`."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    print(json.dumps(version), file=replies, flush=True)
    for line in sys.stdin:
        faulthandler.dump_traceback_later(TIMEOUT, exit=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, text in json.loads(line).items():
                Path(name).write_text(text, encoding="utf-8")
            print(json.dumps(handle(Path.cwd())), file=replies, flush=True)
        faulthandler.cancel_dump_traceback_later()
