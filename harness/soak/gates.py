"""One call of peakgate, in a folder of its own."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Conditions:
    cores: str = ""  # As taskset takes them; empty for all.
    folder: str = "work"
    environment: dict[str, str] = field(default_factory=dict)
    on_terminal: bool = False
    is_cold: bool = False  # Python finds nothing compiled.


@dataclass(frozen=True)
class Reply:
    code: int
    text: str
    run: dict[str, Any]  # Empty if there is no result.

    @property
    def ran_again(self) -> bool:
        return "running again to confirm" in self.text

    @property
    def is_remarkable(self) -> bool:
        """A list of metrics does grow, so it may have a warning."""
        has_warned = bool(self.run.get("warnings")) and "metrics=1" not in self.run["command"]
        return self.code != 0 or self.ran_again or has_warned


def run_in(
    folder: Path, command: list[str], environment: dict[str, str], on_terminal: bool
) -> tuple[int, bytes]:
    """The exit code, and all the output."""
    ours, its = os.openpty() if on_terminal else os.pipe()
    output = b""
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=its, stderr=its
    ) as process:
        os.close(its)
        with suppress(OSError):  # A terminal's end is an error.
            while chunk := os.read(ours, 1 << 16):
                output += chunk
        os.close(ours)
    return process.returncode, output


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
        """With `keep_as`, the folder of a remarkable gate stays under `out`."""
        conditions = conditions or Conditions()
        pinned = ["taskset", "--cpu-list", conditions.cores] if conditions.cores else []
        command = [*pinned, str(self.build / "bin/peakgate"), verb, "--no-report", *words]
        environment = {**os.environ, **conditions.environment}
        environment.pop("PYTHONPATH", None)
        environment.pop("GITHUB_ACTIONS", None)  # It would annotate the planted faults.
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, conditions.folder)
            folder.mkdir(parents=True)
            if conditions.is_cold:
                environment["PYTHONPYCACHEPREFIX"] = str(Path(temporary, "compiled"))
            code, output = run_in(folder, command, environment, conditions.on_terminal)
            result = folder / "peakgate-out/result.json"
            run = json.loads(result.read_bytes())["runs"][0] if result.exists() else {}
            text = f"{shlex.join(command)}\n{output.decode(errors='replace')}"
            reply = Reply(code, text, run)
            if keep_as and reply.is_remarkable:
                (folder / "gate.log").write_text(f"{conditions}\n{text}")
                shutil.copytree(folder, self.out / keep_as, dirs_exist_ok=True)
        return reply

    def record(self, words: list[str]) -> None:
        reply = self.gate("update", words)
        if reply.code != 0:
            raise SystemExit(f"a baseline could not be recorded:\n{reply.text}")
