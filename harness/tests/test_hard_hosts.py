"""Programs and allocators that are hard on a preloaded library: no deadlock, and right counts."""

import ctypes.util
import os
import sys

import pytest

from driver import MIB, ROOT, TOY, growth, line_of, need, peaks, place, program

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


STARTS = {
    "a shell": ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" "$@"; true'],
    "a shell that replaces the list": ["sh", "-c", 'export LD_PRELOAD="$0"; exec "$@"'],
    "env": ["sh", "-c", 'exec env LD_PRELOAD="$0 $LD_PRELOAD" "$@"'],
}
for name, call in {
    "subprocess": "subprocess.run(words)",
    "system": "os.system(shlex.join(words))",
    "execv": "os.execvp(words[0], words)",
    "posix_spawnp": "os.waitpid(os.posix_spawnp(words[0], words, os.environ), 0)",
    "execlp": "ctypes.CDLL(None).execlp(b'sh', *map(os.fsencode, words), None)",
}.items():
    STARTS[name] = [
        *(sys.executable, "-c"),
        "import ctypes, os, shlex, subprocess, sys; _, library, *words = sys.argv; "
        f"os.environ['LD_PRELOAD'] = library + ':' + os.environ['LD_PRELOAD']; {call}",
    ]


@pytest.mark.parametrize("wrapper", STARTS)
def test_an_allocator_that_a_wrapper_puts_first_is_used_and_counted(peakgate, wrapper):
    library = ctypes.util.find_library("tcmalloc_minimal")
    need(library, "tcmalloc_minimal")
    checked = ["sh", "-c", 'grep -q libtcmalloc /proc/$$/maps && exec "$@"', "sh"]
    reply = peakgate("run", "--", *STARTS[wrapper], library, *checked, TOY, "step:keep_heap=50000")
    assert (reply.code, reply.run["unmeasured"]) == (0, {}), reply
    assert growth(reply.run)["heap", "leak"] == 50000


def test_resident_memory_is_measured_for_a_user_in_many_groups(peakgate):
    if os.geteuid() != 0:
        pytest.skip("only root can join groups")
    groups = range(1_000_000, 1_001_000)
    script = f"step@70:flash_pages={64 * MIB}"
    reply = peakgate.toy("run", script, preexec_fn=lambda: os.setgroups(groups))
    rss = peaks(reply.epochs, "rss")
    assert rss[2] - rss[1] == pytest.approx(64 * MIB, abs=2 * MIB)
