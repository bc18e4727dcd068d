"""Programs and allocators that are hard on a preloaded library: no deadlock, and right counts."""

import ctypes.util

import pytest

from driver import ROOT, growth, line_of, need, place, program

SOURCE = ROOT / "harness/tests/programs/hard_host.cpp"
HARDSHIPS = ["fork", "exec", "dlopen", "exceptions", "threads", "descriptors"]


def preload(peakgate, allocator):
    """Through the suite, since a sanitized peakgate could not run on that allocator itself."""
    library = ctypes.util.find_library(allocator)
    need(library, allocator)
    suite = f'format = 1\ncommands.host.environment.LD_PRELOAD = "{library}"'
    (peakgate.folder / "peakgate.toml").write_text(suite)


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc_minimal"])
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_the_counts_stay_right(peakgate, hardship, allocator):
    command = [program("hard_host"), hardship, program("libloaded_library.so")]
    if allocator != "glibc":
        preload(peakgate, allocator)
    checked = [
        "sh",
        "-c",
        f'grep -q lib{allocator.replace("glibc", "c.so")} /proc/$$/maps && exec "$@"',
        "sh",
    ]
    reply = peakgate("run", "--name", "host", "--timeout", 200, "--", *checked, *command)
    assert (reply.code, reply.run["outcome"]) == (0, "completed"), reply
    assert [e["pools"]["cpu"]["end"] for e in reply.epochs] == [40960, 81920, 122880, 163840]
    heap = [epoch["pools"]["heap"]["end"] for epoch in reply.epochs]
    assert [later - heap[1] for later in heap[2:]] == [10_000, 20_000]
    assert growth(reply.run)["cpu", "leak"] == 4096
    leak = next(finding for finding in reply.run["findings"] if finding["pool"] == "cpu")
    assert place(leak["sites"][0]) == (SOURCE.name, line_of(SOURCE, "// TENSOR"))
