"""One call of peakgate, in a folder of its own."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Conditions:
    cores: str = ""  # As taskset takes them; empty for all.
    folder: str = "work"
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reply:
    code: int
    text: str
    run: dict[str, Any]  # Empty if there is no result.

    @property
    def ran_again(self) -> bool:
        return "running again" in self.text


@dataclass(frozen=True)
class Tools:
    build: Path
    python: Path
    out: Path

    def training(self, *words: str) -> list[str]:
        return [str(self.python), str(Path(__file__).with_name("training.py")), *words]

    def gate(
        self, verb: str, words: list[str], conditions: Conditions | None = None, keep_as: str = ""
    ) -> Reply:
        """With `keep_as`, the folder of a gate that did not pass at once stays under `out`."""
        conditions = conditions or Conditions()
        pinned = ["taskset", "--cpu-list", conditions.cores] if conditions.cores else []
        command = [*pinned, str(self.build / "bin/peakgate"), verb, "--no-report", *words]
        environment = {**os.environ, **conditions.environment}
        environment.pop("PYTHONPATH", None)
        environment.pop(
            "GITHUB_ACTIONS", None
        )  # Planted faults are not for the service to annotate.
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, conditions.folder)
            folder.mkdir(parents=True)
            done = subprocess.run(
                command,
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
            result = folder / "peakgate-out/result.json"
            run = json.loads(result.read_bytes())["runs"][0] if result.exists() else {}
            text = f"{shlex.join(command)}\n{done.stdout.decode(errors='replace')}"
            reply = Reply(done.returncode, text, run)
            if keep_as and (reply.code != 0 or reply.ran_again):
                (folder / "gate.log").write_text(f"{conditions}\n{text}")
                shutil.copytree(folder, self.out / keep_as, dirs_exist_ok=True)
        return reply

    def record(self, words: list[str]) -> None:
        reply = self.gate("update", words)
        if reply.code != 0:
            raise SystemExit(f"a baseline could not be recorded:\n{reply.text}")
