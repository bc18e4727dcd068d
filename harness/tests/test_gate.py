"""update and check on a command: what fails, what passes, and what can never pass."""

import re
import signal

import pytest

from driver import MIB, TOY, TOY_IN_SHELL, is_running, peaks, program


def test_a_healthy_program_passes_and_recording_again_changes_nothing(recorded):
    before = recorded.baseline.read_bytes()
    assert recorded.toy("check").code == 0
    assert recorded.toy("update").code == 0
    assert recorded.baseline.read_bytes() == before
    assert str(recorded.folder).encode() not in before


@pytest.mark.parametrize(
    ("script", "pool", "shape", "phase"),
    [
        ("step:keep_tensor=4", "cpu", "leak", "train"),
        ("step:keep_heap=256", "heap", "leak", "train"),
        ("step:keep_heap=256 epoch_end:release", "heap", "accumulation", "train"),
        ("validation:keep_tensor=4", "cpu", "leak", "validation"),
        ("epoch_end:keep_tensor=4", "cpu", "leak", "epoch_end"),
        (f"epoch_end:flash_tensor={8 * MIB}", "cpu", "spike", "epoch_end"),
        (f"epoch_end@1:keep_tensor={MIB}", "cpu", "plateau", "epoch_end"),
        (f"setup:flash_tensor={MIB}", "cpu", "", "setup"),
        (f"teardown:flash_tensor={2 * MIB}", "cpu", "", "unmarked"),
    ],
)
def test_a_fault_fails_with_its_pool_shape_and_phase(recorded, script, pool, shape, phase):
    reply = recorded.toy("check", script)
    assert (reply.code, reply.result["verdict"]) == (1, "regression")
    first = reply.run["regressions"][0]
    assert (first["pool"], first["shape"], first["phase"]) == (pool, shape, phase)
    assert first["measured"] > first["allowed"] >= first["baseline"]


def test_pages_that_no_allocator_sees_fail_in_the_resident_pools(recorded):
    reply = recorded.toy("check", f"step:keep_pages={MIB}")
    assert reply.code == 1
    assert {r["pool"] for r in reply.run["regressions"]} == {"rss", "private"}
    assert reply.run["regressions"][0]["shape"] == "leak"
    assert "running again" not in reply.err


def test_the_terminal_says_what_grew_and_what_to_do(recorded):
    reply = recorded.toy("check", f"step@40:flash_tensor={3 * MIB}")
    assert re.search(r"cpu .* 1 +train +peak +2.00 MiB +4.00 MiB +2.00 MiB +20.5 KiB", reply.out)
    assert "update --name toy -- " in reply.out
    assert "\x1b" not in reply.out
    assert "running again" not in reply.err


def test_a_short_phase_is_judged_late_in_a_long_run(peakgate):
    assert peakgate.toy("update", "epochs=2 steps=10000").code == 0
    reply = peakgate.toy("check", "epochs=2 steps=10000 validation:keep_tensor=4 epoch_end:release")
    assert (reply.code, reply.run["regressions"][0]["shape"]) == (1, "accumulation")


def test_work_after_the_last_step_is_gated_when_no_epoch_says_that_training_is_over(peakgate):
    assert peakgate.toy("update", "marks=steps").code == 0
    assert peakgate.toy("check", f"marks=steps teardown:flash_heap={9 * MIB}").code == 1


def test_a_run_with_no_steps_says_that_growth_is_not_judged(peakgate):
    assert peakgate.toy("update", "marks=none").code == 0
    assert "no steps were seen" in peakgate.toy("check", "marks=none").out


def test_an_accepted_leak_passes_with_a_warning_and_its_end_suggests_update(peakgate):
    assert peakgate.toy("update", "step:keep_tensor=4").code == 0
    reply = peakgate.toy("check", "step:keep_tensor=4")
    assert reply.code == 0
    assert "warning   leak in cpu" in reply.out
    reply = peakgate.toy("check")
    assert reply.code == 0
    assert "to keep the gain" in reply.out


def test_a_commands_tolerance_comes_from_the_suite(recorded):
    script = f"step:flash_tensor={MIB + MIB // 10}"
    assert recorded.toy("check", script).code == 1
    suite = 'format = 1\n[commands.toy.tolerances]\ncpu = { share = "6%" }\n'
    (recorded.folder / "peakgate.toml").write_text(suite)
    assert recorded.toy("check", script).code == 0


@pytest.mark.parametrize(
    ("command", "outcome", "reason"),
    [
        ([TOY, "epochs=1", "steps=9"], "completed", "hardly trained"),
        ([TOY, "step@3:exit=0"], "completed", "hardly trained"),
        ([TOY, "marks=steps"], "completed", "no phase 'validation'"),
        ([TOY, "step@100:_exit=0"], "failed", "cut short"),
        ([TOY, "step@100:signal=11"], "failed", "Segmentation fault"),
        ([TOY, "teardown:signal=9"], "failed", "signal 9"),
        ([TOY, "teardown:exit=7"], "failed", "status 7"),
        (
            ["sh", "-c", f"{TOY_IN_SHELL} teardown:exit=7; true"],
            "failed",
            "though the command gave 0",
        ),
        (
            ["sh", "-c", f"{TOY_IN_SHELL} teardown:signal=6; true"],
            "failed",
            "though the command gave 0",
        ),
        (
            ["sh", "-c", f"{TOY_IN_SHELL}; {TOY_IN_SHELL} step@5:signal=11; true"],
            "failed",
            "the command gave 0",
        ),
        (["env", "-i", TOY], "completed", "nothing was measured"),
        (["true"], "completed", "nothing was measured"),
        (["/sbin/ldconfig", "--version"], "completed", "did not attach"),  # It is static.
        ([program("marks_only")], "completed", "pool cpu is in the baseline but was not measured"),
    ],
)
def test_a_blind_gate_never_passes(recorded, command, outcome, reason):
    reply = recorded("check", "--name", "toy", "--", *command)
    assert (reply.code, reply.result["verdict"], reply.run["outcome"]) == (3, "unjudged", outcome)
    assert reason in reply.run["reason"]
    assert reason in reply.out


def test_a_missing_baseline_is_unjudged_and_says_how_to_record_one(peakgate):
    reply = peakgate.toy("check")
    assert reply.code == 3
    assert "baselines/cpu/toy.json" in reply.run["reason"]
    assert "update --name toy" in reply.out


def test_a_killed_run_keeps_every_finished_step_and_its_last_peak(peakgate):
    script = f"step:keep_tensor=4 step@70:flash_tensor={5 * MIB} step@70:signal=9"
    reply = peakgate.toy("run", script)
    assert reply.code == 3
    assert [e["steps"] for e in reply.epochs] == [35, 35, 10]
    assert peaks(reply.epochs, "cpu", "train")[2] == 6 * MIB + 4 * 71
    assert reply.run["findings"][0]["shape"] == "leak"


def test_a_time_out_keeps_the_curve_and_leaves_no_child(recorded):
    reply = recorded.toy("check", "step@0:daemon step@70:hang", "--timeout", "2s")
    assert (reply.code, reply.run["outcome"]) == (3, "timed_out")
    assert [e["steps"] for e in reply.epochs] == [35, 35, 10]
    assert not is_running(re.search(r"daemon (\d+)", reply.out)[1])


def test_a_schedulers_warning_reaches_the_program(peakgate):
    script = f'trap "exec {TOY_IN_SHELL}" USR1; echo ready; while :; do sleep 0.1; done'
    process = peakgate.start("run", "--timeout", 60, "--", "sh", "-c", script)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGUSR1)
    reply = peakgate.finish(process)
    assert (reply.code, len(reply.epochs)) == (0, 4)


def test_each_repeat_reads_the_same_input(peakgate):
    (peakgate.folder / "input").write_text("settings\n")
    with (peakgate.folder / "input").open() as file:
        words = ["update", "--name", "toy", "--", "sh", "-c", f"cat; {TOY_IN_SHELL}"]
        reply = peakgate.finish(peakgate.start(*words, stdin=file))
    assert reply.out.count("settings\n") == 3
