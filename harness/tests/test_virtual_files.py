"""A virtual run sees its own changes to files, and leaves none."""

import ctypes
import errno
import os
import signal
import sqlite3
import stat
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from driver import ROOT, is_running
from python_driver import CUDA_PYTHON

PROGRAMS = ROOT / "harness/tests/programs/files"
VIRTUAL = ["run", "--virtual-gpu", "h100"]
SEEDS = int(os.environ.get("PEAKGATE_FILE_SEEDS", "4"))
libc = ctypes.CDLL(None)


def without_privileges():
    """Root is then an ordinary owner of its files, and can neither mount nor trace at will."""
    drop_from_bounding_set = 24
    for capability in range(64):
        libc.prctl(drop_from_bounding_set, capability, 0, 0, 0)


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("old")


def state_of(folder):
    """Any change to a file or to a folder's names moves a ctime."""
    state = {}
    for path in [folder, *folder.rglob("*")]:
        status = path.lstat()
        is_read = stat.S_ISREG(status.st_mode) and status.st_size < 1 << 20
        state[path] = status.st_ctime_ns, status.st_size, is_read and path.read_bytes()
    return state


@pytest.fixture
def work(tmp_path):
    """The program's folder. peakgate's own output goes beside it."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def start(peakgate, line, *words, options=(), **more):
    command = ["sh", "-c", f"cd work; {line}", "sh", *words]
    return peakgate.start(
        *VIRTUAL, *options, "--", *command, **{"preexec_fn": without_privileges, **more}
    )


def run(peakgate, *arguments, **more):
    return peakgate.finish(start(peakgate, *arguments, **more))


def discard_notes(reply):
    return [note for note in reply.run["notes"] if note.startswith("discarded")]


def test_checkpoints_are_the_same_after_training_has_saved_over_them(peakgate, work):
    make(work, "model.pt", "model.safetensors", "lightning/last.ckpt", "lightning/epoch=0.ckpt")
    before = state_of(work)
    reply = run(peakgate, '"$@"', CUDA_PYTHON, PROGRAMS / "checkpoints.py")
    assert reply.code == 0, reply
    assert state_of(work) == before
    assert len(discard_notes(reply)) == 1


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_calls_give_what_the_kernel_gives(peakgate, work, seed):
    make(work, "a/a/a", "a/a/b", "a/b", "a/c/d/a", "b", "c/a", "c/b/c")
    (work / "d").symlink_to("a/c")
    (work / "c/c").symlink_to(work / "b")
    before = state_of(work)
    command = [sys.executable, PROGRAMS / "random_changes.py", str(seed), "3000"]
    reply = run(peakgate, '"$@"', *command)
    assert state_of(work) == before

    real = subprocess.check_output(command, cwd=work, text=True, preexec_fn=without_privileges)
    assert state_of(work) != before
    assert [line for line in reply.out.splitlines() if line.startswith("call")] == real.splitlines()


def fill(folder):
    make(folder, "log.txt", "mapped", "reopened", "state", "step-1/model.pt", "step-2/model.pt")
    make(folder, *(f"many/shard-{number:05}" for number in range(1500)))
    (folder / "latest").symlink_to(folder / "step-1")
    with (folder / "sparse").open("wb") as file:
        file.seek(1 << 36)
        file.write(b"old")
    with closing(sqlite3.connect(folder / "runs.db")) as database:
        database.executescript("create table runs (id); insert into runs values (1)")


def test_every_way_to_write_is_seen_and_none_stays(peakgate, work):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_mount:
        folders = [work, Path(other_mount)]
        for folder in folders:
            fill(folder)
        before = [state_of(folder) for folder in folders]
        reply = run(peakgate, '"$@"', sys.executable, PROGRAMS / "ways_to_write.py", *folders)
        assert "all seen" in reply.out, reply
        assert [state_of(folder) for folder in folders] == before


def test_what_the_user_may_not_write_cannot_be_written(peakgate, work):
    make(work, "locked/file")
    (work / "locked/file").chmod(0o444)
    (work / "locked").chmod(0o555)
    reply = run(peakgate, "echo >locked/file; echo >locked/new; rm -f locked/file")
    assert reply.err.count(os.strerror(errno.EACCES)) == 3, reply


def test_a_note_counts_the_files_and_names_the_largest(peakgate, work):
    reply = run(peakgate, "echo 1 >a; echo 333 >b; echo 22 >c; echo 4444 >gone; rm gone")
    (note,) = discard_notes(reply)
    assert "3 files that the run wrote, such as work/b and work/c;" in note
    assert discard_notes(run(peakgate, "ls")) == []


def test_inherited_descriptors_are_really_written(peakgate, work):
    with (work / "log").open("w") as log:
        line = f"echo kept >/dev/fd/{log.fileno()}"
        run(peakgate, line, pass_fds=[log.fileno()])
    assert (work / "log").read_text() == "kept\n"


def test_only_writable_folders_keep_their_changes(peakgate, work):
    make(work, "cache/stale", "cache/leaving", "cache-2/file", "entering", "model")
    (work / "cache/way-out").symlink_to(work / "model")
    (peakgate.folder / "peakgate.toml").write_text(
        'format = 1\nwritable = ["~/data"]\n[commands.a]\n'
    )
    line = """set -e
        echo new | tee cache/new cache/way-out cache-2/file ../trace/new ~/data/new ~/new
        rm cache/stale; mv entering cache; mv cache/leaving .; cat leaving model
        if ln model cache/name; then echo new >cache/name; fi"""
    options = ["--name", "a", "--writable", "work/cache", "--writable", "trace"]
    reply = run(peakgate, line, options=options, env={"HOME": str(work / "home")})
    assert "oldnew\n" in reply.out, reply
    files = [path for path in work.rglob("*") if path.is_file()]
    assert {str(path.relative_to(work)): path.read_text() for path in files} == {
        **dict.fromkeys(["cache/new", "home/data/new"], "new\n"),
        **dict.fromkeys(["cache/entering", "cache/way-out", "cache-2/file"], "old"),
        **dict.fromkeys(["entering", "model"], "old"),
    }
    assert (peakgate.folder / "trace/new").exists()


@pytest.mark.parametrize(
    ("suite", "option", "cause"),
    [
        ("", "work/file", "work/file: cannot be a writable folder"),
        ("", "", "--writable: it is empty"),
        ('writable = "a"', "a", "peakgate.toml:2: 'writable' must be a list"),
        ('writable = ["$HOME"]', "a", "peakgate.toml:2: each of 'writable' must name a folder"),
    ],
)
def test_a_bad_writable_folder_is_refused(peakgate, work, suite, option, cause):
    make(work, "file")
    (peakgate.folder / "peakgate.toml").write_text(f"format = 1\n{suite}\n")
    reply = run(peakgate, "true", options=["--writable", option])
    assert (reply.code, cause in reply.err) == (2, True), reply


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("victim", ["caller", "keeper", "worker", "tracer", "program"])
def test_a_kill_leaves_no_change_and_no_copy(peakgate, work, victim):
    make(work, "model")
    before = state_of(work)
    line = "echo new >model; echo new >new; echo $$; while :; do sleep 0.05; echo new >model; done"
    # With TMPDIR in memory, the copies must go to a disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as temporary:
        process = start(peakgate, line, env={"TMPDIR": temporary})
        pids = {"program": int(process.stdout.readline()), "caller": process.pid}
        (pids["keeper"],) = children_of(process.pid)
        (pids["worker"],) = children_of(pids["keeper"])
        (pids["tracer"],) = set(children_of(pids["worker"])) - {pids["program"]}
        (record,) = Path(temporary).iterdir()
        pattern = record.name.rpartition("-")[0] + "-*"
        (on_disk,) = Path("/var/tmp").glob(pattern)
        (in_memory,) = Path("/dev/shm").glob(pattern)
        assert {file.read_text() for file in on_disk.iterdir()} <= {"new\n", ""}
        assert len(list(on_disk.iterdir())) == 2

        os.kill(pids[victim], signal.SIGKILL)
        reply = peakgate.finish(process)
        assert reply.code not in (0, 1)
        wait_until(lambda: not any(path.exists() for path in (record, on_disk, in_memory)))
    assert not is_running(pids["program"])
    assert state_of(work) == before
    assert ("shields your files was killed" in reply.out) == (victim == "tracer")


def test_signals_and_job_control_reach_the_program(peakgate, work):
    line = "trap 'echo saved >last; cat last; exit' TERM; echo $$; kill -STOP $$; echo on; read x"
    process = start(peakgate, line, stdin=subprocess.PIPE)
    pid = int(process.stdout.readline())
    status = Path(f"/proc/{pid}/status")
    wait_until(lambda: "stop" in status.read_text())
    time.sleep(0.2)
    assert "stop" in status.read_text()
    os.kill(pid, signal.SIGCONT)
    assert process.stdout.readline() == "on\n"
    process.send_signal(signal.SIGTERM)
    assert process.stdout.readline() == "saved\n"
    assert peakgate.finish(process).run["reason"] == "peakgate was interrupted"
    assert list(work.iterdir()) == []


def forbidding(number):
    """As a strict sandbox does, with a seccomp filter that fails that one system call."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def install():
        no_new_privileges, set_seccomp = 38, 22
        libc.prctl(no_new_privileges, 1, 0, 0, 0)
        libc.prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)

    return install


@pytest.mark.parametrize("call", [101, 310], ids=["ptrace", "process_vm_readv"])
def test_a_machine_that_cannot_protect_files_runs_nothing(peakgate, work, call):
    reply = run(peakgate, "echo started >file; cat file", preexec_fn=forbidding(call))
    assert reply.code == 3, reply
    assert "cannot be protected here: ptrace is refused" in reply.err
    assert "started\n" not in reply.out
    assert list(work.iterdir()) == []
