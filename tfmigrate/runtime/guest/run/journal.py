"""Write down what a process does, one line of JSON for each event."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import time
from pathlib import Path
from types import FrameType

from ..project_files import is_support, path_in_project
from .records import Event, Kind, Plan


class Journal:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._name = f"{time.time_ns():020}"
        self._notes: set[str] = set()

    def write(self, event: Event) -> None:
        frame: FrameType | None = sys._getframe(1)
        while frame and not event.path:
            path = path_in_project(frame.f_code.co_filename, Path(self.plan.root))
            if path and not is_support(path):
                event.path, event.line = path, frame.f_lineno
            frame = frame.f_back
        with open(os.path.join(self.plan.journal, f"{self._name}-{os.getpid()}"), "a") as file:
            file.write(json.dumps(dataclasses.asdict(event)) + "\n")

    def note(self, text: str, kind: Kind = "note") -> None:
        if text not in self._notes:
            self._notes.add(text)
            self.write(Event(kind, text, keras=text * (kind == "keras")))

    def end_early(self, reason: str) -> None:
        self.note(f"not compared: all that follows, since the run was ended after {reason} (--steps)")
        self.check_imports()
        os._exit(0)

    def check_imports(self) -> None:
        """With the other side's code, both sides would agree."""
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.endswith(".py") and not file.startswith((self.plan.root, sys.prefix)):
                if any(path_in_project(file, Path(it)) for it in self.plan.originals):
                    self.note(f"it imports {name} from {file}, not from its copy of the project", "fault")
                    return
