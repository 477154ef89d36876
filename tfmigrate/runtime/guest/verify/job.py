"""What a worker is told when it starts."""

from __future__ import annotations

import os
from dataclasses import dataclass

from .verdict import SideName


@dataclass
class Job:
    side: SideName
    root: str
    other_root: str
    python_path: list[str]
    scratch: str
    seed: int
    rtol: float | None
    atol: float
    skip: list[str]
    task: str = "verify"
    """Or a step of `convert`."""

    @property
    def keras_version(self) -> int:
        return 2 if self.side == "before" else 3

    def setup_advice(self) -> str:
        folder = f".venv-keras{self.keras_version}"
        python = os.path.join(folder, "Scripts" if os.name == "nt" else "bin", "python")
        launcher = "py -3.11" if os.name == "nt" else "python3.11"
        requirement = "tensorflow==2.15.1" if self.side == "before" else '"tensorflow>=2.16"'
        return (
            f"Create an interpreter with Keras {self.keras_version}:\n"
            f"  {launcher} -m venv {folder} && {python} -m pip install {requirement}\n"
            f"Add your project's other dependencies, and pass --{self.side}-python {python}"
        )
