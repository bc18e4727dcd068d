"""A signal reaches the program behind any wrapper, and a killed peakgate leaves nothing behind."""

import os
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from driver import TOY, TOY_IN_SHELL, is_running
from python_driver import PROGRAMS
from repositories import TRAIN_COMMAND, Repository, finish, start, train_script, verb_command

SAVES = shlex.join([sys.executable, str(PROGRAMS / "saves.py")])
SAVED = "1 signal, helper None"
LAUNCHER = f"{shlex.quote(sys.executable)} -c 'import signal, subprocess, sys; %s' {SAVES} 0.3"
WRAPPERS = {
    "none": f"exec {SAVES} 0.3",
    "a script": f"{SAVES} 0.3; touch went-on",
    "nested shells": f"sh -c {shlex.quote(SAVES + ' 0.3; true')}; true",
    "a pipeline": f"{SAVES} 0.3 | cat",
    "a trap": f"trap 'sleep 0.2 && touch trapped; exit' TERM; {SAVES} 0.3; true",
    "a launcher": LAUNCHER % "subprocess.run(sys.argv[1:])",
    "a launcher that hands it on": "exec "
    + LAUNCHER
    % "p = subprocess.Popen(sys.argv[1:]); signal.signal(15, lambda *_: p.terminate()); p.wait()",
    "a launcher that leaves": "exec "
    + LAUNCHER % "signal.signal(15, lambda *_: sys.exit()); subprocess.Popen(sys.argv[1:]).wait()",
}


def start_in_own_session(peakgate, *words):
    (peakgate.folder / "tmp").mkdir()
    return peakgate.start(
        *words,
        env={"TMPDIR": str(peakgate.folder / "tmp")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
    )


def start_training(peakgate, script, *options):
    """Returns peakgate, and the ids of the trainer and of its helper."""
    process = start_in_own_session(peakgate, "run", *options, "--", "bash", "-c", script)
    return process, process.stdout.readline().split()[1:]


def only_child(pid):
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_sigterm_reaches_the_trainer_once_and_leaves_it_time_to_save(peakgate, wrapper):
    process, pids = start_training(peakgate, WRAPPERS[wrapper])
    process.terminate()
    reply = peakgate.finish(process)
    assert (reply.code, reply.run["reason"]) == (3, "peakgate was interrupted")
    assert ((peakgate.folder / "saved").read_text(), "saving" in reply.out) == (SAVED, True)
    assert not (peakgate.folder / "went-on").exists()
    assert (peakgate.folder / "trapped").exists() == (wrapper == "a trap")
    assert list(filter(is_running, pids)) == []


def test_a_time_out_reaches_the_trainer_too(peakgate):
    process, _ = start_training(peakgate, WRAPPERS["a script"], "--timeout", "3s")
    assert peakgate.finish(process).run["outcome"] == "timed_out"
    assert (peakgate.folder / "saved").read_text() == SAVED


def test_a_signal_to_the_whole_group_is_not_taken_for_two(peakgate):
    process, _ = start_training(peakgate, f"{SAVES} 1; true")
    os.killpg(process.pid, signal.SIGTERM)
    assert peakgate.finish(process).code == 3
    assert (peakgate.folder / "saved").exists()


def test_a_second_signal_cuts_the_saving_short(peakgate):
    process, pids = start_training(peakgate, f"{SAVES} 5; true")
    process.terminate()
    time.sleep(1)
    process.terminate()
    assert peakgate.finish(process).code == 3
    assert ((peakgate.folder / "saved").exists(), list(filter(is_running, pids))) == (False, [])


@pytest.mark.parametrize("victim", ["peakgate", "its group", "the keeper", "the worker"])
def test_a_killed_peakgate_leaves_no_process_and_no_temporary_folder(peakgate, victim):
    process, pids = start_training(peakgate, f"env -i {SAVES} 0; true")
    assert len(list((peakgate.folder / "tmp").iterdir())) == 1
    (peakgate.folder / "tmp/peakgate-anothers").mkdir()
    keeper = only_child(process.pid)
    ids = {"its group": -process.pid, "the keeper": keeper, "the worker": only_child(keeper)}
    os.kill(ids.get(victim, process.pid), signal.SIGKILL)
    reply = peakgate.finish(process)  # The keeper has its output open until it is done.
    assert (reply.code, reply.result) == (-signal.SIGKILL, False)
    assert list(filter(is_running, pids)) == []
    assert [path.name for path in (peakgate.folder / "tmp").iterdir()] == ["peakgate-anothers"]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nor_does_a_killed_bisection(tmp_path, kill):
    repository = Repository(tmp_path / "repository")
    repository.commit({"train": train_script()})
    repository.commit({"train": f"#!/bin/sh\nsleep 100 &\necho $! >'{tmp_path}/pid'\nwait\n"})
    (tmp_path / "tmp").mkdir()
    (tmp_path / "pid").touch()
    process = start(
        *(repository.folder, *verb_command("bisect"), "HEAD^", "HEAD", *TRAIN_COMMAND),
        env={"TMPDIR": str(tmp_path / "tmp")},
        start_new_session=True,
    )
    wait_until((tmp_path / "pid").read_text)
    kill(process.pid, signal.SIGKILL)
    finish(process)
    assert not is_running((tmp_path / "pid").read_text().strip())
    assert list((tmp_path / "tmp").iterdir()) == []
    assert kill is os.killpg or len(repository.git("worktree", "list").splitlines()) == 1


def test_a_signal_during_the_analysis_records_no_baseline(peakgate):
    script = f"echo $$; exec {TOY_IN_SHELL} epochs=20000 steps=20"
    words = ["update", "--name", "toy", "--repeat", 1, "--", "sh", "-c", script]
    process = start_in_own_session(peakgate, *words)
    pid = process.stdout.readline().strip()
    wait_until(lambda: not is_running(pid))
    time.sleep(0.02)
    process.terminate()
    reply = peakgate.finish(process)
    assert (reply.code, peakgate.baseline.exists()) == (3, False)
    assert "interrupted" in reply.out + reply.err
    assert list((peakgate.folder / "tmp").iterdir()) == []


def test_a_signal_ends_work_that_would_go_on_for_ever(peakgate):
    """After the run, peakgate finds a pipe with no writer in place of the baseline."""
    peakgate.baseline.parent.mkdir(parents=True)
    script = f'mkfifo "$0"; echo $$; exec {TOY_IN_SHELL}'
    words = ["check", "--name", "toy", "--", "sh", "-c", script, peakgate.baseline]
    process = start_in_own_session(peakgate, *words)
    pid = process.stdout.readline().strip()
    wait_until(lambda: not is_running(pid))
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    reply = peakgate.finish(process)
    assert (reply.code, "interrupted before its work was done" in reply.err) == (3, True)


def test_a_child_that_peakgate_inherits_is_not_its_to_end(peakgate):
    script = 'exec "$@" > >(sleep 1; cat >log)'
    words = ["bash", "-c", script, "bash", peakgate.program, "run", "--no-report", "--", TOY]
    assert finish(start(peakgate.folder, *words)).returncode == 0
    assert "Result:" in (peakgate.folder / "log").read_text()
