"""What the process can say of itself: its packages' releases, and its place in a job."""

from __future__ import annotations

import os
import sys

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


def note_facts(probe: Probe) -> None:
    probe.note("version python", sys.version.split()[0])
    for package in PACKAGES:
        version = getattr(sys.modules.get(package), "__version__", None)
        if isinstance(version, str):
            probe.note(f"version {package}", plain(version))
    place = rank_and_world_size()
    if place is not None:
        probe.note("rank", "{} {}".format(*place))
        job = (os.environ.get(name, "") for name in ("SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"))
        probe.note("job", plain(" ".join(filter(None, job))))


def rank_and_world_size() -> tuple[int, int] | None:
    groups = sys.modules.get("torch.distributed.distributed_c10d")
    if groups is not None and hasattr(groups, "get_world_size") and groups.is_initialized():
        return groups.get_rank(), groups.get_world_size()
    # Slurm's own variables are no evidence: they are also set for tasks that stand alone.
    values = [os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")]
    return (int(values[0]), int(values[1])) if all(map(str.isdecimal, values)) else None


def plain(text: str) -> str:
    return str.encode(text, "ascii", "replace").decode()
