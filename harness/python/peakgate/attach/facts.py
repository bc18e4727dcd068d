"""What the process can say of itself: its packages, its batch, and its place in a job."""

from __future__ import annotations

import os
import sys
from collections import UserDict
from itertools import islice
from types import ModuleType
from typing import Any, Iterator

from .probe import Probe

# Those whose upgrade can change what training keeps.
PACKAGES = (
    "accelerate",
    "deepspeed",
    "lightning",
    "numpy",
    "pytorch_lightning",
    "timm",
    "torch",
    "torchmetrics",
    "torchvision",
    "transformers",
)
MOST_SHAPES, DEEPEST = 6, 3


def note_facts(probe: Probe) -> None:
    probe.note("version python", sys.version.split()[0])
    for package in PACKAGES:
        version = getattr(sys.modules.get(package), "__version__", None)
        if isinstance(version, str):
            probe.note(f"version {package}", plain(version))
    place = rank_and_world_size()
    if place is not None:
        probe.note("rank", "{} {}".format(*place))
        if place[1] > 1:
            probe.note_peers()
        job = (os.environ.get(name, "") for name in ("SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"))
        probe.note("job", plain(" ".join(filter(None, job))))


def note_packages(probe: Probe) -> None:
    """Every other installed package that was imported, with its release if that can be told."""
    installed: dict[str, dict[str, str]] = {}
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or "." in name or name[:1] == "_" or name in PACKAGES:
            continue
        file, version = (vars(module).get(key) for key in ("__file__", "__version__"))
        if not isinstance(file, str) or "-packages/" not in file or name == "peakgate":
            continue
        if not isinstance(version, str):
            folder = file.rpartition("-packages/")[0] + "-packages"
            if folder not in installed:
                installed[folder] = releases_in(folder)
            version = installed[folder].get(name.lower(), "")
        probe.note("package", plain(f"{name} {version}"))
    # Half of what PyTorch takes is loaded at the first use of any of many features.
    probe.note(
        "package", f"torch._dynamo {'loaded' if 'torch._dynamo' in sys.modules else 'absent'}"
    )


def releases_in(folder: str) -> dict[str, str]:
    """From the names of the wheels' records, so that nothing more is imported."""
    names = os.listdir(folder) if os.path.isdir(folder) else []  # noqa: PTH112, PTH208
    stems = (name[: -len(".dist-info")] for name in names if name.endswith(".dist-info"))
    return {name.lower(): release for name, _, release in (stem.partition("-") for stem in stems)}


def shapes_in(batch: object, depth: int = 0) -> Iterator[str]:
    """Only of plain tensors and containers, so that none of the program's code is called."""
    if isinstance(batch, UserDict):
        batch = vars(batch).get("data")
    if type(batch) is sys.modules["torch"].Tensor:
        if not getattr(batch, "is_nested", False):  # From PyTorch 1.11 on.
            yield str(list(batch.shape))  # type: ignore[attr-defined]
    elif depth < DEEPEST and isinstance(batch, (tuple, list, dict)):
        kind: Any = next(kind for kind in (tuple, list, dict) if isinstance(batch, kind))
        parts = dict.values(batch) if isinstance(batch, dict) else kind.__iter__(batch)
        for part in islice(parts, MOST_SHAPES):
            yield from shapes_in(part, depth + 1)


def describe_batch(batch: object) -> str:
    return ", ".join(islice(shapes_in(batch), MOST_SHAPES))


def rank_and_world_size() -> tuple[int, int] | None:
    if "PEAKGATE_ALONE" in os.environ:
        return None  # It stands for the whole job.
    groups = sys.modules.get("torch.distributed.distributed_c10d")
    if groups is not None and hasattr(groups, "get_world_size") and groups.is_initialized():
        return groups.get_rank(), groups.get_world_size()
    # Slurm's own variables are no evidence: they are also set for tasks that stand alone.
    values = [os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")]
    return (int(values[0]), int(values[1])) if all(map(str.isdecimal, values)) else None


def plain(text: str) -> str:
    return str.encode(text, "ascii", "replace").decode()
