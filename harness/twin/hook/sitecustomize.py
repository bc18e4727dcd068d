"""Records the CUDA allocator's requests in each Python process, and prints them as it exits.

They go to standard output as one line, since a virtual run keeps no file and a launcher passes on
no other descriptor. This runs in the program's interpreter, so it imports nothing of ours.
"""

from __future__ import annotations

import atexit
import importlib.util
import json
import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from typing import Any

MARK = os.environ.get("PEAKGATE_TWIN_MARK")
ACTIONS = ("alloc", "free_requested", "oom", "segment_alloc", "segment_free")
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def place_of(event: dict[str, Any]) -> str:
    """The program's own innermost line, and the innermost function below it."""
    frames = event.get("frames", [])
    for frame in frames:
        file = frame["filename"]
        if not file.startswith((*LIBRARIES, "<")) and "/peakgate/attach/" not in file:
            below = "" if frame is frames[0] else f" in {frames[0]['name']}"
            return f"{file.rpartition('/')[2]}:{frame['line']}{below}"
    return ""


class Recorder:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.pid = os.getpid()
        self.output = os.dup(1)
        self.peaks: dict[tuple[int, str], int] = {}
        reset = torch._C._cuda_resetPeakMemoryStats

        def keep_and_reset(device: int) -> None:
            self.peaks_of(device)
            reset(device)

        torch._C._cuda_resetPeakMemoryStats = keep_and_reset
        torch.cuda.memory._record_memory_history(context="alloc", stacks="python")
        atexit.register(self.write)

    def peaks_of(self, device: int) -> dict[str, int]:
        figures = self.torch.cuda.memory_stats(device)
        pools = ("allocated", "reserved")
        for pool in pools:
            peak = figures[f"{pool}_bytes.all.peak"]
            self.peaks[device, pool] = max(peak, self.peaks.get((device, pool), 0))
        return {pool: self.peaks[device, pool] for pool in pools}

    def write(self) -> None:
        if os.getpid() != self.pid:
            return
        for device, events in enumerate(self.torch.cuda.memory._snapshot()["device_traces"]):
            if not events:
                continue
            trace = {
                "pid": self.pid,
                "rank": os.environ.get("RANK"),
                "device": device,
                "model": self.torch.cuda.get_device_name(device),
                "virtual": "PEAKGATE_VIRTUAL_GPU" in os.environ,
                "torch": self.torch.__version__,
                "peaks": self.peaks_of(device),
                "events": [
                    (e["action"], e["size"], e.get("addr"), e["stream"], place_of(e))
                    for e in events
                    if e["action"] in ACTIONS
                ],
            }
            line = f"\n{MARK}{json.dumps(trace)}\n".encode()
            while line:
                line = line[os.write(self.output, line) :]


class AfterTorch:
    """Starts the recorder when the program starts CUDA, and so never in a launcher."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "torch" or self not in sys.meta_path:
            return None
        sys.meta_path.remove(self)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:  # This may be only a look, with the import to come.
            sys.meta_path.insert(0, self)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(torch: Any) -> None:
            execute(torch)
            torch.cuda._lazy_call(lambda: Recorder(torch))

        spec.loader.exec_module = execute_and_watch
        return spec  # type: ignore[no-any-return]


if MARK:
    sys.meta_path.insert(0, AfterTorch())
