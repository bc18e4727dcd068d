"""A started loop, which waits to be told how many steps to do."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

# Left to itself, glibc gives a large tensor's pages back in one heap layout and not in the next,
# which moves a step's time by more than a tool does.
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}
# A row's loops are alive together, and a large model's first step takes gigabytes.
SPARE_BYTES = 3 << 30


def bytes_in(file: str, key: str) -> int:
    """From a file of /proc that has lines such as `RssAnon: 4 kB`."""
    words = Path(file).read_text().split()
    return int(words[words.index(f"{key}:") + 1]) * 1024 if f"{key}:" in words else 0


class Loop:
    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self._process = process
        self.folder = folder
        self.pid = 0  # Of the loop itself, once it is ready.

    def wait_until_ready(self) -> None:
        self.pid = int(self._answer())

    def seconds_for(self, steps: int) -> float:
        if bytes_in("/proc/meminfo", "MemAvailable") < SPARE_BYTES:
            raise SystemExit(f"under {SPARE_BYTES >> 30} GiB of memory is left; try --no-peers")
        print(steps, file=self._process.stdin, flush=True)
        return float(self._answer())

    def anonymous_bytes(self) -> int:
        """Resident in the loop and in its tool's own processes."""
        total, pids = 0, [str(self._process.pid)]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += children.read_text().split()
            total += bytes_in(f"/proc/{pid}/status", "RssAnon")
        return total

    def finish(self) -> None:
        self._process.communicate()
        if self._process.returncode != 0:
            raise self._failure()

    def _answer(self) -> str:
        for line in self._process.stdout or ():
            if line.startswith("loop "):
                return str(line.split()[1])
        raise self._failure()

    def _failure(self) -> SystemExit:
        errors = (self.folder / "errors").read_text(errors="replace")
        return SystemExit(f"{self._process.args!r} failed:\n{errors[-2000:]}")


@contextlib.contextmanager
def started(command: list[str]) -> Iterator[Loop]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "errors").open("w") as errors:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **SETTINGS, "TMPDIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
        )
        try:
            yield Loop(process, Path(folder))
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
