"""What the cost benchmark runs: each kind of work, under each tool."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

BARE = "bare"
CONTROL = "control"
PEAKGATE = "peakgate"
WITH_VALUES = "with values"  # All of a virtual run, which also computes small tensors.
RECORDER = "recorder"  # PyTorch's _record_memory_history.
HOST_PEERS = ("heaptrack", "memray", "memray native", "torch.profiler")
PEERS = (*HOST_PEERS, RECORDER)
TOOLS = (BARE, CONTROL, PEAKGATE, WITH_VALUES, *PEERS)
# peakgate preloads the probe first, and then the stand-in.
WITHOUT_PROBE = ["sh", "-c", 'LD_PRELOAD=${LD_PRELOAD#*:} exec "$@"', "sh"]


@dataclass(frozen=True)
class Row:
    name: str
    is_python: bool
    words: str
    steps_a_turn: int  # Few, so that the noise changes little between two tools' turns.
    turns: int
    counted_steps: int = 0  # For instruction counts; none where there are several threads.
    goal: float | None = None
    no_worse_than: str = ""
    beside_bare: int = len(TOOLS)  # How many tools' loops fit in memory with the bare one.
    gpu: str = ""  # Or "virtual", or "card" for the machine's own.

    def lineups(self, tools: list[str]) -> list[list[str]]:
        """The loops that are alive together, each lineup with a bare one first."""
        usable = {
            "": (CONTROL, PEAKGATE, *(HOST_PEERS if self.is_python else ["heaptrack"])),
            "virtual": (CONTROL, PEAKGATE, WITH_VALUES, RECORDER),
            "card": (CONTROL, PEAKGATE, RECORDER),
        }[self.gpu]
        others = [tool for tool in tools if tool != BARE and tool in usable]
        starts = range(0, len(others), self.beside_bare)
        return [[BARE, *others[start : start + self.beside_bare]] for start in starts]


ROWS = (
    Row("cpp-mlp-32", False, "mlp 1 32 16", 400, 50, 2000, goal=1.15),
    Row("cpp-mlp-32-x4", False, "mlp 4 32 16", 200, 50, no_worse_than="cpp-mlp-32"),
    Row("cpp-allocate", False, "allocate 1", 1000, 30, 1000),
    Row("cpp-allocate-x4", False, "allocate 4", 500, 30, no_worse_than="cpp-allocate"),
    Row("cpp-mlp-512", False, "mlp 1 512 128", 8, 50, 2, goal=1.03),
    Row("python-mlp-32", True, "mlp 32 16", 100, 40, 1000, goal=1.15),
    Row("python-mlp-512", True, "mlp 512 128", 8, 50, 2, goal=1.03),
    Row("resnet18", True, "resnet18", 1, 25, 1, goal=1.03),
    Row("distilgpt2", True, "distilgpt2", 1, 16, 1, goal=1.03, beside_bare=3),
    # Kernels take no time on the virtual GPU, so a larger batch would change nothing.
    Row("virtual-resnet50", True, "resnet50 32 cuda", 2, 40, goal=1.10, gpu="virtual"),
    Row("virtual-gpt2", True, "gpt2 4 256 cuda", 2, 40, goal=1.10, gpu="virtual"),
    Row("virtual-mlp", True, "mlp 256 64 cuda", 50, 40, goal=1.10, gpu="virtual"),
    Row("card-resnet50", True, "resnet50 32 cuda", 2, 40, goal=1.02, gpu="card"),
    Row(
        "card-resnet50-large",
        True,
        "resnet50 256 cuda",
        1,
        24,
        goal=1.02,
        beside_bare=1,
        gpu="card",
    ),
    Row("card-gpt2", True, "gpt2 4 256 cuda", 2, 40, goal=1.02, gpu="card"),
    Row("card-gpt2-large", True, "gpt2 16 1024 cuda", 1, 24, goal=1.02, beside_bare=1, gpu="card"),
    Row("card-mlp", True, "mlp 256 64 cuda", 50, 40, goal=1.02, gpu="card"),
)


@dataclass(frozen=True)
class Programs:
    peakgate: str
    loop: str
    toy: str
    python: str

    def work(self, row: Row) -> list[str]:
        script = str(Path(__file__).with_name("loop.py"))
        return [*([self.python, script] if row.is_python else [self.loop]), *row.words.split()]

    def under(self, tool: str, work: list[str], gpu: str = "") -> list[str]:
        """Each writes what it records into the current folder."""
        if gpu == "virtual":
            start = {PEAKGATE: ["env", "PEAKGATE_NO_VALUES=1"], WITH_VALUES: []}.get(
                tool, WITHOUT_PROBE
            )
            stand_in = [self.peakgate, "run", "--no-report", "--virtual-gpu", "h100", "--"]
            return [*stand_in, *start, *work, *["recorded"] * (tool == RECORDER)]
        memray = [work[0], "-m", "memray", "run", "--quiet", "--output", "record"]
        return {
            BARE: work,
            CONTROL: work,
            PEAKGATE: [self.peakgate, "run", "--no-report", "--", *work],
            "heaptrack": ["heaptrack", "--output", "record", *work],
            "memray": [*memray, *work[1:]],
            "memray native": [*memray, "--native", *work[1:]],
            "torch.profiler": [*work, "profiled"],
            RECORDER: [*work, "recorded"],
        }[tool]
