"""An unedited Python program is measured, and goes on as it would have."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from driver import MIB, ROOT, growth, line_of, peaks, place
from python_driver import (
    ALL_PYTHONS,
    OUTPUT_BYTES,
    PROGRAMS,
    PYTHON,
    PYTHON_3_14,
    check,
    command,
    first_regression,
    measure,
    record,
    steps,
)

MARKED_TUPLES = """
import gc, peakgate
gc.collect()  # Or the garbage of start-up would go as the tuples come.
with peakgate.epoch(), peakgate.phase("idle"):
    pass
with peakgate.epoch(), peakgate.phase("build"):
    kept = [(index, index + 1, None) for index in range(1000, 51000)]
"""

DEAD_TUPLES = """
import gc, peakgate
gc.disable()
for count in 10, 10, 1500:
    with peakgate.epoch():
        [(None, None, None, None, flag) for flag in [True] * count]
"""

NEW_NAMES = """
import peakgate, sys
kinds, kept = [type("Kind", (), {"attribute": 1}) for _ in range(10)], []
for _ in range(3):
    with peakgate.epoch():
        for _ in range(100):
            with peakgate.step():
                for kind in kinds:
                    name = "".join(("attri", "bute"))
                    getattr(kind(), name), getattr(kind, name)
                    kept += [name] if "keep" in sys.argv else []
"""


def test_the_program_cannot_tell(peakgate, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.was_customized = True")
    env = {"PYTHONPATH": str(tmp_path)}
    words = command("everyday")
    bare = subprocess.run(
        words, input="hello\n", env={**os.environ, **env}, capture_output=True, text=True
    )
    started = peakgate.start("run", "--", *words, env=env, stdin=subprocess.PIPE)
    reply = peakgate.finish(started, "hello\n")
    assert "sitecustomize: True input: hello" in bare.stdout
    assert "freed: [True, True, True, True]" in bare.stdout
    assert "KeyError" in bare.stderr
    assert reply.out.startswith(bare.stdout)
    assert reply.err.partition("\n")[2] == bare.stderr
    assert steps(reply.epochs)[0]["train"] >= 8


@pytest.mark.parametrize("way", ["isolated", "module", "console script", "shell"])
def test_objects_are_counted_however_python_is_started(peakgate, tmp_path, way):
    script = tmp_path / "job.py"
    script.write_text(f"#!/bin/sh\n'''exec' {shlex.quote(str(PYTHON))} \"$0\"\n'''{MARKED_TUPLES}")
    script.chmod(0o755)
    words = {
        "isolated": [PYTHON, "-I", "-S", script],
        "module": [PYTHON, "-m", "job"],
        "console script": [script],
        "shell": ["sh", "-c", f"{shlex.quote(str(PYTHON))} job.py; true"],
    }[way]
    idle, built = (epoch["pools"]["heap"]["end"] for epoch in peakgate("run", "--", *words).epochs)
    # A tuple of three is 64 bytes, two numbers are 28 to 32 each, and a place in the list is 8.
    assert 50_000 * 128 <= built - idle <= 50_000 * 148


@pytest.mark.parametrize(
    "python", [PYTHON, sys.executable, PYTHON_3_14], ids=["PyTorch's", "the tests'", "3.14"]
)
def test_names_are_counted_unless_only_the_cache_of_attributes_holds_them(peakgate, python):
    def gain(*words):
        first, _, last = peakgate("run", "--", python, "-c", NEW_NAMES, *words).epochs
        return last["pools"]["heap"]["end"] - first["pools"]["heap"]["end"]

    assert gain() == 0
    assert gain("keep") > 2000 * 50


@pytest.mark.parametrize("python", ALL_PYTHONS)
def test_dead_tuples_that_python_keeps_for_reuse_are_not_counted(peakgate, python):
    _, few, many = peakgate("run", "--", python, "-c", DEAD_TUPLES).epochs
    assert many["pools"]["heap"]["end"] == few["pools"]["heap"]["end"]


def test_training_is_gated_under_the_newest_python(peakgate):
    job = ["--", PYTHON_3_14, PROGRAMS / "loops.py", "tutorial"]
    assert peakgate("update", "--name", "job", "--repeat", 1, *job).code == 0
    assert peakgate("check", "--name", "job", *job).code == 0
    reply = peakgate("check", "--name", "job", "--explain", *job, "leak")
    assert first_regression(reply) == ("main", "cpu", "leak")
    leak = reply.run["regressions"][0]
    assert place(leak["sites"][0]) == ("small.py", line_of(PROGRAMS / "small.py", "OUTPUT"))
    assert "kept" in leak["holder"]


@pytest.mark.parametrize("python", ALL_PYTHONS)
@pytest.mark.parametrize("allocator", ["debug", "malloc_debug", "malloc"])
def test_python_may_choose_another_allocator(peakgate, python, allocator):
    reply = peakgate("run", "--", python, "-c", MARKED_TUPLES, env={"PYTHONMALLOC": allocator})
    assert reply.code == 0, reply
    idle, built = (epoch["pools"]["heap"]["end"] for epoch in reply.epochs)
    assert 50_000 * 128 <= built - idle <= 50_000 * 148


def test_marks_do_nothing_unmeasured():
    env = {**os.environ, "PYTHONPATH": str(ROOT / "harness/python")}
    assert subprocess.run([sys.executable, "-c", MARKED_TUPLES], env=env).returncode == 0


def test_the_peak_of_host_tensors_is_the_profilers(peakgate):
    reply = measure(peakgate, "profiled")
    profilers = int(re.search(r"peak: (\d+)", reply.out)[1])
    assert profilers > MIB
    assert max(peaks(reply.epochs, "cpu")) == profilers


def test_an_exception_is_unjudged_and_keeps_its_traceback_and_curve(peakgate):
    reply = peakgate("run", "--", *command("loops failing leak"))
    assert (reply.code, reply.run["outcome"]) == (3, "failed")
    assert "ValueError: the loss is not a number" in reply.err
    assert steps(reply.epochs) == [{"train": 20}]
    assert growth(reply.run)["cpu", "leak"] == OUTPUT_BYTES


def test_a_program_with_no_libtorch_never_passes(peakgate):
    record(peakgate, "loops peeking")
    for words in ([PYTHON, "-c", "pass"], ["env", "-i", *command("loops peeking")]):
        reply = peakgate("check", "--name", "job", "--", *words)
        assert reply.code == 3
        assert "nothing was measured" in reply.run["reason"]


def test_a_launcher_does_not_pass_for_training_that_it_hides(peakgate):
    words = [str(word) for word in command("loops peeking")]
    launcher = f"import subprocess, torch; torch.ones(1); subprocess.run({words}, env={{}})"
    reply = peakgate("update", "--name", "job", "--", PYTHON, "-c", launcher)
    assert reply.code == 3
    assert "could not enter a process with LibTorch" in reply.run["reason"]


def test_a_launcher_that_waits_for_a_stopped_trainer_is_ended(peakgate):
    launcher = """
import os, peakgate, signal
if os.fork() == 0:
    while True:
        with peakgate.step():
            pass
signal.pause()
"""
    reply = peakgate("run", "--max-steps", 5, "--timeout", 60, "--", sys.executable, "-c", launcher)
    assert (reply.code, reply.epochs[0]["steps"]) == (0, 5)


def test_max_steps_ends_the_job_cleanly_and_gates_the_trial(peakgate):
    reply = record(peakgate, "loops tutorial", "--max-steps", 30)
    assert steps(reply.epochs) == [{"train": 20, "validation": 10}, {"train": 10}]
    assert "cleaned up" in reply.out
    assert "Traceback" not in reply.err
    leaking = check(peakgate, "loops tutorial leak", "--max-steps", 30)
    assert first_regression(leaking) == ("main", "cpu", "leak")
    assert "--max-steps 30" in leaking.out


def test_an_upgrade_is_judged_and_a_larger_import_is_no_regression(peakgate, tmp_path):
    record(peakgate, "loops peeking")
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/tables.py").write_text("rows = list(map(str, range(1_000_000)))")
    (tmp_path / "upgraded.py").write_text(
        "import os, runpy, sys, torch\n"
        "torch.__version__ = '9.0.0'\n"
        "sys.path.append(os.path.abspath('site-packages'))\n"
        "import tables\n"
        f"sys.path.insert(0, {str(PROGRAMS)!r})\n"
        "runpy.run_module('loops')\n"
    )
    upgraded = ["check", "--name", "job", "--no-rerun", "--", PYTHON, "upgraded.py", "peeking"]
    assert peakgate(*upgraded).code == 0
    reply = peakgate(*upgraded, "leak")
    assert reply.code == 1
    assert re.search(r"torch is 9\.0\.0, and was \d", reply.out)
