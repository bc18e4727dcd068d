"""Running out of memory as a result, the forecast of it, and doctor."""

import re

import pytest

from driver import MIB, growth, is_running, peaks, program

GIB = 1024 * MIB
OOM = "training_epoch_end_oom"


def on_sim(peakgate, name, variant, *options, verb="run"):
    return peakgate(verb, name, "--variant", variant, "--device", "sim", *options)


def fatal_event(reply):
    assert (reply.code, reply.run["outcome"], reply.run["verdict"]) == (
        1,
        "out_of_memory",
        "regression",
    )
    (event,) = reply.run["out_of_memory"]
    assert event["fatal"]
    return event


def test_twice_the_fixed_peak_holds_the_fix_and_not_the_bug(peakgate):
    peak = max(peaks(on_sim(peakgate, OOM, "fixed").epochs, "sim:0"))
    assert on_sim(peakgate, OOM, "fixed", "--device-limit", 2 * peak, verb="check").code == 0
    assert on_sim(peakgate, OOM, "fixed", "--device-limit", peak).code == 0
    assert on_sim(peakgate, OOM, "fixed", "--device-limit", peak - 1).code == 1

    reply = on_sim(peakgate, OOM, "reported", "--device-limit", 2 * peak, verb="check")
    event = fatal_event(reply)
    # Each earlier step has left 1 MiB and its loss behind.
    step = peak // (MIB + 512) + 1
    assert (event["pool"], event["epoch"], event["phase"]) == ("sim:0", 0, "train")
    assert (event["step"], event["requested"], reply.epochs[0]["steps"]) == (step, MIB, step)
    assert event["live"]["sim:0"]["bytes"] + MIB > 2 * peak == event["limit"]
    assert f"out of sim:0 memory (simulated) in epoch 0, train step {step}" in reply.out


def test_cached_outputs_fit_in_the_first_epoch_and_run_out_in_the_second(peakgate):
    limit = ["--device-limit", "36MiB"]
    assert on_sim(peakgate, "cached_eval_outputs", "fixed", *limit).code == 0
    reply = on_sim(peakgate, "cached_eval_outputs", "reported", *limit)
    event = fatal_event(reply)
    assert (event["epoch"], event["phase"], event["step"]) == (1, "train", 0)
    assert reply.run["findings"][0]["shape"] == "carry_over"


def test_moving_outputs_to_the_cpu_runs_out_of_host_memory(peakgate):
    options = ["--set", "steps=600,epochs=1", "--memory-limit", "700MiB", "--device-limit", "13MiB"]
    assert on_sim(peakgate, OOM, "fixed", *options).code == 0
    assert fatal_event(on_sim(peakgate, OOM, "moved_to_cpu", *options))["pool"] == "rss"


def test_the_cached_outputs_reports_own_numbers(peakgate):
    settings = ["--set", "features=32,hidden=0,outputs=2,batch=1,sanity_steps=2,epochs=1"]
    for variant, expected in [("reported", 2048), ("fixed", 1024)]:
        (epoch,) = on_sim(peakgate, "cached_eval_outputs", variant, *settings).epochs
        assert epoch["phases"]["sanity_check"]["pools"]["sim:0"]["end"] == expected


@pytest.mark.slow
def test_the_epoch_end_reports_own_numbers(peakgate):
    settings = ["--set", "batch=10240,outputs=24000,hidden=4,keep_loss=0"]
    reply = on_sim(peakgate, OOM, "reported", *settings, "--device-limit", "11GiB")
    assert fatal_event(reply)["requested"] == 983_040_000
    assert list(growth(reply.run).items())[-1] == (("sim:0", "leak"), 983_040_000)


@pytest.mark.parametrize("keeper", ["keep_pages", "child_pages"])
def test_the_memory_limit_stops_the_whole_tree_within_a_tenth(peakgate, keeper):
    script = f"epochs=1 steps=128 step@0:daemon step:{keeper}={16 * MIB} teardown:sleep_ms=9000"
    if keeper == "child_pages":
        script += " step:sleep_ms=50"  # Or a hundred children would be faulting pages in at once.
    reply = peakgate.toy("run", script, "--memory-limit", "1GiB")
    event = fatal_event(reply)
    assert (event["pool"], event["limit"], event["requested"]) == ("rss", GIB, None)
    assert GIB <= event["tree_resident"] <= 1.1 * GIB
    if keeper == "keep_pages":
        assert peaks(reply.epochs, "rss")[0] == pytest.approx(GIB, rel=0.1)
        assert event["step"] == reply.epochs[0]["steps"] == pytest.approx(64, rel=0.1)
    assert not is_running(re.search(r"daemon (\d+)", reply.out)[1])


def test_the_memory_limit_counts_shared_pages_once_and_address_space_not_at_all(peakgate):
    script = f"setup:keep_pages={200 * MIB} setup:keep_heap={4 * GIB} epoch_end:child_pages=4096"
    assert (
        peakgate.toy("run", f"{script} teardown:sleep_ms=300", "--memory-limit", "300M").code == 0
    )


def test_a_peak_too_brief_for_the_runner_still_reaches_the_limit(peakgate):
    level = peaks(peakgate.toy("run").epochs, "rss")[3]
    script = f"step@70:flash_pages={6 * MIB}"
    event = fatal_event(peakgate.toy("run", script, "--memory-limit", level + 4 * MIB))
    assert (event["epoch"], event["step"]) == (2, 10)


@pytest.mark.parametrize(("action", "pool"), [("keep_tensor", "cpu"), ("flash_heap", "heap")])
def test_a_request_that_the_host_refuses_is_out_of_memory(peakgate, action, pool):
    event = fatal_event(peakgate.toy("run", f"step@40:{action}={1 << 60}"))
    assert [event[key] for key in ("pool", "epoch", "step", "requested")] == [pool, 1, 10, 1 << 60]


def test_a_program_that_catches_the_device_error_has_completed(peakgate):
    command = ["--device-limit", "3MiB", "--", program("batch_size_finder")]
    reply = peakgate("run", *command)
    assert (reply.code, reply.run["outcome"]) == (0, "completed")
    events = [(event["requested"], event["fatal"]) for event in reply.run["out_of_memory"]]
    assert events == [(8 * MIB, False), (4 * MIB, False)]
    assert "caught 2 out-of-memory errors" in reply.out
    assert peakgate("run", *command, "then-crash").run["outcome"] == "failed"


@pytest.mark.parametrize(("variant", "kind"), [("reported", "device"), ("moved_to_cpu", "memory")])
def test_a_forecast_from_the_first_fifth_is_within_a_twentieth(peakgate, variant, kind):
    size = {"device": "300MiB", "memory": "700MiB"}[kind]
    real = on_sim(peakgate, OOM, variant, "--set", "steps=900", f"--{kind}-limit", size)
    failed = fatal_event(real)["step"]
    trial = ["--set", f"steps={failed // 5},epochs=1", f"--{kind}-capacity", size]
    reply = on_sim(peakgate, OOM, variant, *trial, "--epoch-steps", 900)
    runs_out = reply.run["forecasts"][0]["runs_out"]
    assert (runs_out["epoch"], runs_out["step"]) == (0, pytest.approx(failed, rel=0.05))
    assert f"in epoch 0, train step {runs_out['step']}" in reply.out

    reply = on_sim(peakgate, OOM, variant, *trial)
    assert reply.run["forecasts"][0]["runs_out"] is None
    assert "the epoch ends first" in reply.out


def test_a_leak_is_forecast_across_epochs(peakgate):
    script = f"step:keep_pages={2 * MIB}"
    real = fatal_event(
        peakgate.toy("run", f"{script} epochs=12 step:sleep_ms=1", "--memory-limit", "600M")
    )
    trial = peakgate.toy("run", f"{script} epochs=2", "--memory-limit", "600M")
    (forecast,) = trial.run["forecasts"]
    assert forecast["capacity_source"] == "limit"
    assert forecast["steps"] == pytest.approx(30 * real["epoch"] + real["step"], rel=0.05)
    assert forecast["runs_out"]["epoch"] == (forecast["steps"] - 1) // 30


def test_doctor_proves_each_pool_and_names_a_remedy_for_what_fails(peakgate):
    reply = peakgate("doctor")
    assert reply.code == 0, reply
    for pool in ("cpu", r"sim:0 \(simulated\)", "heap"):
        assert re.search(rf"^{pool} +67108864 +67108864 +ok", reply.out, re.MULTILINE)
    reply = peakgate("doctor", env={"PEAKGATE_PYTHON": "false"})
    assert reply.code == 3
    assert "set PEAKGATE_PYTHON" in reply.out
