"""The CUDA path, on LibTorch's real caching allocator over the stand-ins in cuda/."""

import os
import shutil
import subprocess

import pytest

from allocator_comparison import compare_through_random_requests_and_the_error, figures
from driver import BUILD, MIB, ROOT, SCENARIOS, growth, program

STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "tests/cuda"), "LD_PRELOAD": "libstand_in_cuda.so"}
GIB = 1024 * MIB

pytestmark = pytest.mark.skipif(
    "PEAKGATE_NO_STAND_IN" in os.environ,
    reason="the stand-in is built only for the LibTorch that scripts/setup installs",
)


def test_the_probe_equals_the_allocators_own_figures_to_its_real_error(peakgate):
    reply, count = compare_through_random_requests_and_the_error(peakgate, env=STAND_IN)
    assert count == 4 * 2 * 2 + 2, "four epochs of two pools on two devices, and the error"
    assert reply.run["device"] == "Stand-in GPU"
    (event,) = reply.run["out_of_memory"]
    assert (event["pool"], event["epoch"], event["requested"]) == ("cuda:1", 4, 256 * MIB)
    assert 11 * GIB - 256 * MIB < event["live"]["cuda:1/reserved"]["bytes"] <= 11 * GIB


def test_a_device_limit_raises_the_allocators_own_error(peakgate):
    limit = ["--device-limit", "2GiB"]
    reply, _ = compare_through_random_requests_and_the_error(peakgate, limit, STAND_IN)
    (event,) = reply.run["out_of_memory"]
    assert event["limit"] == 2 * GIB
    assert 2 * GIB - 256 * MIB < event["live"]["cuda:1/reserved"]["bytes"] <= 2 * GIB


def allocated(peakgate, device, largest):
    reply, own, probed = figures(peakgate, device, 1, largest, env=STAND_IN)
    assert (reply.code, probed) == (0, own)
    return [levels for (_, pool), levels in own.items() if "reserved" not in pool]


def test_sim_counts_as_cuda_does_but_for_large_blocks_that_are_not_split(peakgate):
    assert allocated(peakgate, "sim", MIB) == allocated(peakgate, "cuda", MIB)
    on_sim, on_cuda = (allocated(peakgate, device, 48 * MIB) for device in ("sim", "cuda"))
    for sim, cuda in zip(on_sim, on_cuda):
        assert 0 <= cuda["end"] - sim["end"] <= 40 * MIB, "at most 1 MiB for each of 40 blocks"


SILENCING = [
    {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
    {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
]


@pytest.mark.parametrize(
    ("way", "setting"),
    [("own", setting) for setting in SILENCING]
    + [(way, {}) for way in ("pause", "plugged", "plugged_late")],
)
def test_a_tensor_that_no_allocator_reports_is_unjudged(peakgate, way, setting):
    command = ["--name", "job", "--", program("cuda_allocators"), way]
    for verb in (["run"], ["update", "--repeat", 1]):
        reply = peakgate(*verb, *command, env={**STAND_IN, **setting})
        assert (reply.code, reply.run["outcome"]) == (3, "completed"), reply
        assert "does not report" in reply.run["reason"]


@pytest.mark.parametrize(("way", "peak"), [("own", 1024), ("wrapped", 1024), ("idle", None)])
def test_an_allocator_is_judged_by_what_it_does(peakgate, way, peak):
    reply = peakgate("run", "--", program("cuda_allocators"), way, env=STAND_IN)
    assert reply.code == 0, reply
    assert reply.epochs[0]["pools"].get("cuda:0", {}).get("peak") == peak


@pytest.mark.parametrize("setting", SILENCING)
def test_a_job_on_the_host_is_judged_whatever_the_allocators_settings(peakgate, setting):
    command = ["--name", "job", "--", program("unmarked")]
    env = {**STAND_IN, **setting}
    assert peakgate("update", "--repeat", 1, *command, env=env).code == 0
    assert peakgate("check", *command, env=env).code == 0
    assert peakgate("check", *command, "leak", env=env).code == 1


def test_device_options_with_no_device_are_said_and_the_limit_is_no_pass(recorded):
    reply = recorded.toy("check", "", "--device-limit", "1GiB")
    assert reply.code == 3
    assert "the device limit applied to nothing" in reply.out
    reply = recorded.toy("check", "", "--device-capacity", "1GiB")
    assert reply.code == 0
    assert "--device-capacity gave no forecast" in reply.out


def test_a_scenario_on_the_host_only_notes_a_device_limit(peakgate):
    options = ["--device", "cpu", "--set", "epochs=1,steps=5", "--device-limit", "1GiB"]
    reply = peakgate("run", "logged_value_retention", *options)
    assert reply.code == 0, reply
    assert "--device-limit bounded nothing" in reply.out


@pytest.mark.parametrize(
    ("device", "cause"), [("cuda:2", "CUDA shows 2 devices"), ("cuda", "a CUDA LibTorch")]
)
def test_a_device_that_cannot_be_used_is_bad_input(peakgate, device, cause):
    reply = peakgate("run", "--device", device, env=STAND_IN)
    assert reply.code == 2
    assert cause in reply.err


@pytest.fixture
def cuda_build(peakgate):
    """A copy of the build whose scenarios describe themselves as they do with CUDA linked in."""
    prefix = peakgate.folder / "build"
    shutil.copytree(BUILD / "bin", prefix / "bin")
    for folder in ("lib", "python", "share"):
        (prefix / folder).symlink_to(BUILD / folder)
    for description in prefix.glob("bin/scenarios/*.toml"):
        command = [description.with_suffix(""), "--describe"]
        description.write_bytes(subprocess.check_output(command, env={**os.environ, **STAND_IN}))
    peakgate.program = prefix / "bin/peakgate"
    return peakgate


def test_the_scenarios_are_gated_on_a_gpu_by_its_model_in_any_slot(cuda_build):
    # The stand-in's device memory and staging are on the host, so only the device is judged here.
    suite = (ROOT / "peakgate.toml").read_text().replace('"24 MiB"', '"1 GiB"')
    (cuda_build.folder / "peakgate.toml").write_text(suite)
    short = ["--set", "epochs=3,steps=30"]
    assert cuda_build("update", "--device", "cuda:1", "--repeat", 1, *short, env=STAND_IN).code == 0
    assert len(list(cuda_build.folder.glob("baselines/Stand-in-GPU/*.json"))) == len(SCENARIOS)

    reply = cuda_build("check", "--device", "cuda", *short, env=STAND_IN, report=True)
    assert reply.code == 0, reply
    assert len(list(cuda_build.out.glob("plots/*.Stand-in-GPU.png"))) == len(SCENARIOS)
    canaries = {run["name"]: run for run in reply.result["runs"] if run["canary"]}
    assert growth(canaries["logged_value_retention"])["cuda:0", "accumulation"] == 512
    assert growth(canaries["training_epoch_end_oom"])["cuda:0", "accumulation"] == MIB + 512
    carried = canaries["cached_eval_outputs"]["findings"][0]
    assert (carried["shape"], carried["pool"], carried["bytes"]) == (
        "carry_over",
        "cuda:0",
        32 * MIB,
    )


def test_the_forecast_for_a_gpu_is_near_its_real_failure(cuda_build):
    def forecast_of(reply):
        return next(forecast for forecast in reply.run["forecasts"] if forecast["pool"] == "cuda:0")

    scenario = ["run", "training_epoch_end_oom", "--variant", "reported", "--device", "cuda"]
    real = cuda_build(*scenario, "--set", "steps=250", "--device-limit", "200M", env=STAND_IN)
    trial = [*scenario, "--set", "steps=40,epochs=1", "--epoch-steps", 250]
    forecast = forecast_of(cuda_build(*trial, "--device-capacity", "200M", env=STAND_IN))
    failed = real.run["out_of_memory"][0]["step"]
    assert forecast["runs_out"]["step"] == pytest.approx(failed, rel=0.05)
    forecast = forecast_of(cuda_build(*trial, env=STAND_IN))
    assert (forecast["capacity"], forecast["capacity_source"]) == (11 * GIB, "device")


def test_doctor_proves_each_gpu_or_names_the_remedy(peakgate):
    reply = peakgate("doctor", env=STAND_IN)
    assert reply.code == 0, reply
    assert reply.out.count("ok, exact") == 7, "cpu, sim, heap, and two pools on two GPUs"
    reply = peakgate("doctor", env={**STAND_IN, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"})
    assert reply.code == 3
    assert "does not report; unset that" in reply.out
