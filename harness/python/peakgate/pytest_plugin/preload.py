"""Puts the probe into a new process, or into this one anew."""

from __future__ import annotations

import functools
import os
import re
import sys
from pathlib import Path

import pytest

from .. import _installation


@functools.lru_cache(maxsize=None)
def _probe_for_loader() -> str:
    """LD_PRELOAD cannot carry a space or a colon, so such a file is named by a descriptor."""
    probe = str(_installation.probe())
    if not re.search("[ :]", probe):
        return probe
    descriptor = os.open(probe, os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def environment_with_probe() -> dict[str, str]:
    """Raises FileNotFoundError, with the remedy."""
    preload = [_probe_for_loader(), os.environ.get("LD_PRELOAD", "")]
    return {
        **os.environ,
        "LD_PRELOAD": ":".join(filter(None, preload)),
        "PEAKGATE_PACKAGE": str(_installation.PACKAGE),
    }


def start_again_under_probe(config: pytest.Config) -> None:
    """Returns if that cannot be done, and marked tests then get a process each."""
    main = Path(sys.argv[0])
    # Another program that calls pytest.main() must not do its own work twice.
    is_pytest = main.name in ("pytest", "py.test") or main.parts[-2:] == ("pytest", "__main__.py")
    was_tried = "PEAKGATE_PACKAGE" in os.environ
    if not is_pytest or was_tried or tuple(sys.argv[1:]) != config.invocation_params.args:
        return
    try:
        environment = environment_with_probe()
    except FileNotFoundError:
        return  # Each marked test fails with the remedy, and the others need no probe.
    arguments = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [sys.executable, *map(os.fsdecode, arguments)], environment)
