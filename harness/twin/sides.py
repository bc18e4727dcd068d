"""Runs a command on one side of the comparison: the real card, or a virtual GPU."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from traces import MARK, NotMeasured, Trace, read_traces

HOOK = Path(__file__).resolve().parent / "hook"


@dataclass
class Side:
    name: str
    peakgate: str
    python: str
    virtual_gpu: str | None  # None for the real card, which runs with nothing of peakgate's.
    gpu_count: int
    timeout: float

    def traces(self, command: list[str], log: Path) -> dict[str, Trace]:
        path = os.pathsep.join(filter(None, [str(HOOK), os.environ.get("PYTHONPATH")]))
        output = self.run(command, log, {"PYTHONPATH": path, "PEAKGATE_TWIN_MARK": MARK})
        try:
            traces = read_traces(output)
        except ValueError:
            raise NotMeasured(f"the {self.name}'s trace is mixed with other output") from None
        if not traces:
            raise NotMeasured(
                f"no Python process made a CUDA tensor on the {self.name} and then exited "
                f"normally; see {log}"
            )
        return traces

    def card_file(self, log: Path) -> bytes:
        with tempfile.TemporaryFile() as file:
            script = f'PEAKGATE_PYTHON=$1 exec "$0" card >&{file.fileno()}'
            try:
                self.run(["bash", "-c", script, self.peakgate, self.python], log, {}, file.fileno())
            except NotMeasured:
                if not file.tell():  # A virtual run with no tensor fails, but the file is whole.
                    raise
            file.seek(0)
            return file.read()

    def run(self, command: list[str], log: Path, variables: dict[str, str], *kept: int) -> str:
        """Returns the output, and leaves it in `log` without the traces."""
        with tempfile.TemporaryDirectory() as scratch:
            # A virtual run compiles afresh, and a warm cache would skip autotuning's tensors.
            caches = {
                f"{tool}_CACHE_DIR": f"{scratch}/{tool}" for tool in ("TORCHINDUCTOR", "TRITON")
            }
            environment = {**os.environ, **caches, **variables, "PYTHONHASHSEED": "0"}
            if self.virtual_gpu:
                options = ["--virtual-gpu", self.virtual_gpu, "--gpu-count", str(self.gpu_count)]
                options += ["--no-report", "--out", f"{scratch}/out"]
                command = [self.peakgate, "run", *options, "--", *command]
            else:
                visible = os.environ.get("CUDA_VISIBLE_DEVICES")
                slots = map(str, range(self.gpu_count)) if visible is None else visible.split(",")
                environment["CUDA_VISIBLE_DEVICES"] = ",".join(list(slots)[: self.gpu_count])
            file = Path(scratch, "output")
            problem = self.wait_for(command, environment, file, kept)
            output = file.read_text(errors="replace")
        lines = [line for line in output.splitlines() if line and not line.startswith(MARK)]
        log.write_text("".join(f"{line}\n" for line in lines))
        if problem:
            last = "".join(f"\n  {line}" for line in lines[-8:])
            raise NotMeasured(f"on the {self.name} it {problem}; {log} ends:{last}")
        return output

    def wait_for(
        self, command: list[str], environment: dict[str, str], output: Path, kept: tuple[int, ...]
    ) -> str | None:
        """Returns what went wrong. Appending keeps each process's line whole."""
        with output.open("ab") as file:
            try:
                process = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    pass_fds=kept,
                    start_new_session=True,
                )
            except OSError as error:
                return f"could not start: {error}"
        try:
            code = process.wait(self.timeout)
            return f"exited with {code}" if code else None
        except subprocess.TimeoutExpired:
            return f"took over {self.timeout:g} s"
        finally:  # What is left would hold the card's memory during the next program.
            for ending in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, ending)
                    process.wait(10)
