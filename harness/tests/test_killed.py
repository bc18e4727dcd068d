"""A run that is ended at any moment keeps what it measured, never passes, and leaves nothing."""

import os
import random
import re
import signal
import sys
from pathlib import Path

import pytest

from driver import ROOT, TOY, Driver, is_running, line_of, place, program
from python_driver import command

SOURCE = ROOT / "harness/tests/programs/dying.cpp"
DYING = ["--name", "dying", "--", program("dying"), "finished"]
KILLS = int(os.environ.get("PEAKGATE_KILLS", "24"))  # ci/soak asks for more.


@pytest.fixture(scope="module")
def accepting(tmp_path_factory):
    """With a baseline that accepts the leak, so that only the cut can keep a run from passing."""
    peakgate = Driver(tmp_path_factory.mktemp("dying"))
    assert peakgate("update", *DYING).code == 0
    assert peakgate("check", *DYING).code == 0
    return peakgate


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_death_at_a_random_moment_keeps_the_steps_the_leak_and_its_site(accepting, seed):
    chance = random.Random(seed)
    way = ["kill", "segfault", "_exit"][seed % 3]
    step = round(10 * 590 ** chance.random())
    reply = accepting("check", *DYING, way, step, chance.randint(1, 300))
    finished = int.from_bytes((accepting.folder / "finished").read_bytes(), sys.byteorder)

    is_whole_run = finished == 6000 and way == "_exit"  # The timer was late.
    assert reply.code == 3 or is_whole_run, reply
    assert sum(epoch["steps"] for epoch in reply.epochs) - finished in (0, 1)
    peak = max(epoch["pools"]["cpu"]["peak"] for epoch in reply.epochs)
    assert peak / 4096 - finished in (0, 1)
    leak = next(finding for finding in reply.run["findings"] if finding["pool"] == "cpu")
    assert (leak["shape"], leak["bytes_per_step"]) == ("leak", 4096)
    assert place(leak["sites"][0]) == (SOURCE.name, line_of(SOURCE, "// LEAK"))


def start_interruptible(peakgate, *words):
    temporary = peakgate.folder / "tmp"
    temporary.mkdir()
    return peakgate.start(
        *words,
        env={"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_partial_result_and_no_temporary_file(recorded, number):
    process = start_interruptible(recorded, "check", "--name", "toy", "--", TOY, "step@70:hang")
    assert process.stdout.readline() == "hanging\n"
    process.send_signal(number)
    reply = recorded.finish(process)
    assert (reply.code, reply.run["reason"]) == (3, "peakgate was interrupted")
    assert len(reply.epochs) == 3
    assert list((recorded.folder / "tmp").iterdir()) == []


@pytest.mark.parametrize("ending", ["ctrl-c", "sigterm", "memory limit"])
def test_nothing_is_left_running_or_in_shared_memory(peakgate, ending):
    older = set(Path("/dev/shm").iterdir())
    limit = ["--memory-limit", "1500M"] if ending == "memory limit" else []
    process = start_interruptible(peakgate, "run", *limit, "--", *command("sharing"), *limit[:1])
    said = process.stdout.readline()
    pids = [int(pid) for pid in re.findall(r" (\d+)", said)]
    files = [Path(name) for name in re.findall(r"/dev/shm/\S+", said)]
    assert (len(pids) >= 4, len(files) >= 2) == (True, True), said
    if ending == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    elif ending == "sigterm":
        process.terminate()
    reply = peakgate.finish(process)
    assert (reply.code, reply.epochs[0]["steps"]) == (1 if limit else 3, 5), reply
    assert [pid for pid in pids if is_running(pid)] == []
    files += [
        file for pid in pids for file in Path("/dev/shm").glob(f"*_{pid}_*") if file not in older
    ]
    assert [file for file in files if file.exists()] == []
