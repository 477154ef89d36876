"""What the host asks for one file, and what the steps tell it. It lies in the folder that the steps share."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

SUPPORT_MODULE = "op_layers_converted"


@dataclass
class Request:
    source: str
    weights: str | None
    """Those that belong to an architecture in JSON."""
    imports: list[str]
    builder: str | None
    key: str | None
    allows_code: bool
    is_inference_only: bool
    suffix: str = ""
    """Of the result."""
    pieces: list[str] = field(default_factory=list)
    """The support code that the result needs."""
    own_objects: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proven: str = ""

    @staticmethod
    def read(folder: Path) -> Request:
        return Request(**json.loads((folder / "request.json").read_text()))

    def write(self, folder: Path) -> None:
        (folder / "request.json").write_text(json.dumps(dataclasses.asdict(self)))

    def result_in(self, folder: Path) -> Path:
        return folder / f"model{self.suffix}"
