"""Compares the probe with the CUDA allocator's own getDeviceStats.

The tests call this on the virtual GPU, and ci/gpu runs it as a program on a real GPU.
"""

import json
import sys
import tempfile
from pathlib import Path

from driver import MIB, Driver, program


def figures(peakgate, *arguments, options=(), env=None):
    """Returns the reply, the allocator's own figures, and the probe's for the same places."""
    reply = peakgate("run", *options, "--", program("device_requests"), *arguments, env=env)
    lines = [json.loads(line) for line in reply.out.splitlines() if line.startswith("{")]
    own = {(line.pop("epoch"), line.pop("pool")): line for line in lines}
    return (
        reply,
        own,
        {(epoch, pool): reply.epochs[epoch]["pools"].get(pool) for epoch, pool in own},
    )


def compare_through_random_requests_and_the_error(peakgate, options=(), env=None):
    """Returns the reply, and how many pairs of figures were equal."""
    reply, own, probed = figures(peakgate, "cuda", 4, 48 * MIB, "fill", options=options, env=env)
    assert (reply.code, reply.run["outcome"]) == (1, "out_of_memory"), reply
    assert "CUDA out of memory" in reply.err, reply
    assert {epoch for epoch, _ in own} == {0, 1, 2, 3, 4}, reply
    assert probed == own, f"the probe:\n{probed}\ngetDeviceStats:\n{own}"
    return reply, len(own)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # The limit keeps it from filling a GPU that others may be using.
        last, count = compare_through_random_requests_and_the_error(
            Driver(Path(folder)), options=["--device-limit", "4GiB"]
        )
    print(f"{last.run['device']}: {count} peaks and levels equal getDeviceStats", file=sys.stderr)
