"""A large rise fails wherever it happens, and a run of another length is judged on what it has."""

import json
import shutil

import pytest

from driver import MIB, ROOT, TOY, TOY_IN_SHELL

LARGE = 40 * MIB


def first_of(reply):
    assert reply.code == 1, reply
    return reply.run["regressions"][0]


@pytest.mark.parametrize(
    ("script", "pool", "phase"),
    [
        (f"setup:keep_heap={LARGE}", "heap", "setup"),
        (f"setup:flash_heap={LARGE}", "heap", "setup"),
        (f"setup:flash_pages={LARGE}", "rss", "setup"),
        (f"step@0:keep_heap={LARGE}", "heap", "train"),
        (f"teardown:flash_heap={LARGE}", "heap", "teardown"),
        (f"teardown:flash_pages={LARGE}", "rss", "teardown"),
    ],
)
def test_a_rise_outside_the_steps_fails_with_its_phase(recorded, script, pool, phase):
    reply = recorded.toy("check", script, "--no-rerun")
    assert reply.code == 1
    assert (pool, phase) in {(r["pool"], r["phase"]) for r in reply.run["regressions"]}


def test_a_rise_must_be_both_a_tenth_and_32_mib(recorded):
    assert recorded.toy("check", f"setup:keep_heap={31 * MIB}").code == 0
    assert recorded.toy("update", f"setup:keep_heap={900 * MIB}").code == 0
    assert recorded.toy("check", f"setup:keep_heap={980 * MIB}").code == 0
    assert recorded.toy("check", f"setup:keep_heap={1000 * MIB}").code == 1


def test_a_rise_below_the_starting_level_fails(peakgate):
    scratch = f"setup:keep_heap={200 * MIB} step@1:release"
    assert peakgate.toy("update", scratch).code == 0
    first = first_of(peakgate.toy("check", f"{scratch} step@9:keep_heap={LARGE}"))
    assert (first["pool"], first["phase"]) == ("heap", "train")
    assert first["sites"][0]["bytes"] == pytest.approx(LARGE, rel=0.01)


def test_the_baselines_real_figure_is_shown(recorded):
    stored = json.loads(recorded.baseline.read_text())["processes"][0]["epochs"]
    reply = recorded.toy("check", f"setup:keep_heap={20 * MIB} step@40:flash_heap={9 * MIB}")
    first = first_of(reply)
    assert first["baseline"] == stored[1]["phases"]["train"]["pools"]["heap"]["real_peak"]
    assert first["shift"] == pytest.approx(20 * MIB, abs=64 << 10)
    assert first["measured"] - first["baseline"] == pytest.approx(29 * MIB, abs=64 << 10)
    assert "+20.0 MiB" in reply.out


def test_a_process_with_no_tensors_is_gated(peakgate):
    assert peakgate.toy("update", f"step@5:child_heap={MIB}").code == 0
    assert peakgate.toy("check", f"step@5:child_heap={2 * MIB}").code == 0
    first = first_of(peakgate.toy("check", f"step@5:child_heap={LARGE}"))
    assert (first["process"].split(":")[0], first["pool"]) == ("helper", "heap")


def test_many_small_processes_fail_in_the_total(recorded):
    children = [f"step@{i}:child_pages={6 * MIB}" for i in range(12)]
    first = first_of(recorded.toy("check", " ".join([*children, "step@20:sleep_ms=700"])))
    assert (first["process"], first["pool"]) == ("tree", "private")


@pytest.mark.parametrize("length", ["epochs=3", "epochs=7", "steps=12", "steps=200", "epochs=1"])
def test_a_run_of_another_length_is_judged(recorded, length):
    reply = recorded.toy("check", length)
    assert (reply.code, reply.run["improvements"]) == (0, [])
    assert "differs   the number of steps is" in reply.out
    assert f"the command is toy {length}" in reply.out
    assert first_of(recorded.toy("check", f"{length} step:keep_tensor=4"))["shape"] == "leak"


def test_accepted_growth_is_credited_in_a_longer_run(peakgate):
    assert peakgate.toy("update", f"step:keep_tensor={MIB}").code == 0
    assert peakgate.toy("check", f"epochs=8 step:keep_tensor={MIB}").code == 0
    assert peakgate.toy("check", f"epochs=8 step:keep_tensor={2 * MIB}").code == 1


def test_a_regression_outranks_a_crash(recorded):
    reply = recorded.toy("check", f"step@3:flash_tensor={9 * MIB} step@5:signal=11")
    assert (reply.code, reply.run["outcome"]) == (1, "failed")
    assert "Segmentation fault" in reply.out
    assert "update --name" not in reply.out


def test_a_run_that_hardly_trained_is_not_told_to_record(recorded):
    reply = recorded.toy("check", "epochs=1 steps=2")
    assert (reply.code, reply.run["record"]) == (3, [])
    assert "update" not in reply.out


def first_time(words, later=""):
    """A command whose toy has `words` in its first run, and `later` in the others."""
    choice = f"if test -e seen; then echo {later}; else echo {words}; fi; touch seen"
    return ["--name", "toy", "--", "sh", "-c", f"exec {TOY_IN_SHELL} $({choice})"]


def test_one_runs_preprocessing_is_no_allowance_for_the_steps(peakgate):
    reply = peakgate("update", *first_time(f"setup:flash_tensor={256 * MIB}"))
    assert (reply.code, "the runs differ by 256 MiB in cpu" in reply.out) == (0, True)
    assert first_of(peakgate.toy("check", f"step:flash_tensor={2 * MIB}"))["phase"] == "train"
    assert peakgate.toy("update").code == 0
    assert first_of(peakgate.toy("check", f"setup:flash_tensor={MIB}"))["phase"] == "setup"


def test_a_stored_spread_is_bounded(peakgate):
    stored = json.loads((ROOT / "harness/tests/stored/first/baseline.json").read_text())
    stored["processes"][0]["spread"]["cpu"] = 256 * MIB
    peakgate.baseline.parent.mkdir(parents=True)
    peakgate.baseline.write_text(json.dumps(stored))
    assert peakgate.toy("check", f"epochs=2 steps=12 step:flash_tensor={2 * MIB}").code == 1


def test_a_baseline_of_format_1_says_what_update_would_add(peakgate):
    peakgate.baseline.parent.mkdir(parents=True)
    shutil.copy(ROOT / "harness/tests/stored/first/baseline.json", peakgate.baseline)
    script = f"epochs=2 steps=12 setup:keep_heap={LARGE}"
    reply = peakgate.toy("check", script)
    assert (reply.code, "`update` adds set-up" in reply.out) == (0, True)
    assert peakgate.toy("update", "epochs=2 steps=12").code == 0
    reply = peakgate.toy("check", script)
    assert (reply.code, "`update` adds" in reply.out) == (1, False)


@pytest.mark.parametrize("resumed", ["epochs=0", "epochs=1 steps=1"])
def test_repeats_that_disagree_on_training_are_refused(peakgate, resumed):
    reply = peakgate("update", *first_time("epochs=4", resumed))
    assert reply.code == 3
    assert "disagree on whether the program trains" in reply.run["reason"]
    assert not peakgate.baseline.exists()


def test_repeats_that_stop_early_are_accepted(peakgate):
    assert peakgate("update", *first_time("epochs=6", "epochs=2")).code == 0
    assert [peakgate.toy("check", f"epochs={n}").code for n in (2, 4, 6)] == [0, 0, 0]


NEAR_NOISE = f"step@9:keep_heap={300 << 10}"


def test_a_second_run_forgives_noise(recorded):
    reply = recorded("check", *first_time(NEAR_NOISE))
    assert (reply.code, reply.run["forgiven"][0]["pool"]) == (0, "heap")


def test_without_a_second_run_noise_fails(recorded):
    assert recorded("check", "--no-rerun", *first_time(NEAR_NOISE)).code == 1


@pytest.mark.parametrize("kind", ["heap", "pages"])
def test_an_excess_far_beyond_noise_fails_at_once(recorded, kind):
    reply = recorded("check", *first_time(f"step@9:flash_{kind}={99 * MIB}"))
    assert (reply.code, "running again" in reply.err) == (1, False)


@pytest.mark.parametrize("later", ["setup:exit=1", "epochs=0", "epochs=1"])
def test_a_second_run_that_cannot_be_judged_leaves_the_first_verdict(recorded, later):
    reply = recorded("check", *first_time(NEAR_NOISE, later))
    assert first_of(reply)["pool"] == "heap"
    assert "a second run could not confirm this" in reply.out


def test_a_pipe_that_the_second_run_finds_empty_is_named(peakgate):
    read_first = f"read -r words && exec {TOY_IN_SHELL} $words"
    process = peakgate.start("update", "--name", "toy", "--", "sh", "-c", read_first, stdin=-1)
    reply = peakgate.finish(process, "epochs=2\n")
    assert reply.code == 3
    assert "pipe" in reply.out


def test_a_baseline_with_11_000_phases_is_read_again(peakgate):
    words = ["--name", "toy", "--repeat", 1, "--", TOY, "epochs=1", "steps=1", "phases=11000"]
    assert peakgate("update", *words).code == 0
    reply = peakgate("check", *words)
    assert (reply.code, len(reply.epochs[0]["phases"])) == (0, 11_004)
