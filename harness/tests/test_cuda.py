"""The path of a real card, with C++ programs. The stand-in is put in the driver's place here, and
peakgate is not told of it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from allocator_comparison import compare_through_random_requests_and_the_error, figures
from driver import BUILD, MIB, ROOT, Driver, growth, program
from python_driver import CUDA_PYTHON

GIB = 1024 * MIB
SCENARIO = "training_epoch_end_oom"

pytestmark = pytest.mark.skipif(
    "PEAKGATE_OWN_LIBTORCH" in os.environ,
    reason="the programs must be built for the release of PyTorch that the CUDA Python has",
)


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    """The variables that give two cards of 11 GiB, and a CUDA LibTorch for the CPU's."""
    folder = tmp_path_factory.mktemp("driver")
    (folder / "libcuda.so.1").symlink_to(BUILD / "lib/libpeakgate_virtual_gpu.so")
    asked = Driver(folder)("run", "--virtual-gpu", "t4", "--", "printenv", "PEAKGATE_VIRTUAL_GPU")
    attributes = asked.out.split()[3]
    where = "import importlib.util as u; print(u.find_spec('torch').origin, end='')"
    torch = Path(subprocess.check_output([CUDA_PYTHON, "-c", where], text=True)).parent
    libraries = ["libcuda.so.1", "libc10.so", "libtorch_cpu.so", "libtorch_cuda.so", "libtorch.so"]
    return {
        "PEAKGATE_VIRTUAL_GPU": f"2 {11 * GIB} 0 {attributes} Stand-in GPU",
        "PEAKGATE_VIRTUAL_FOLDER": str(folder),
        "LD_LIBRARY_PATH": str(folder),
        "LD_PRELOAD": " ".join(
            str((folder if "cuda.so.1" in name else torch / "lib") / name) for name in libraries
        ),
    }


def test_the_probe_equals_the_allocators_own_figures_to_its_real_error(peakgate, cards):
    reply, count = compare_through_random_requests_and_the_error(peakgate, env=cards)
    assert count == 4 * 2 * 2 + 2, "four epochs of two pools on two devices, and the error"
    assert reply.run["device"] == "Stand-in GPU"
    (event,) = reply.run["out_of_memory"]
    assert (event["pool"], event["epoch"], event["requested"]) == ("cuda:1", 4, 256 * MIB)
    assert 11 * GIB - 256 * MIB < event["live"]["cuda:1/reserved"]["bytes"] <= 11 * GIB


def test_a_device_limit_raises_the_allocators_own_error(peakgate, cards):
    limit = ["--device-limit", "2GiB"]
    reply, _ = compare_through_random_requests_and_the_error(peakgate, limit, cards)
    (event,) = reply.run["out_of_memory"]
    assert event["limit"] == 2 * GIB
    assert 2 * GIB - 256 * MIB < event["live"]["cuda:1/reserved"]["bytes"] <= 2 * GIB


def allocated(peakgate, cards, device, largest):
    reply, own, probed = figures(peakgate, device, 1, largest, env=cards)
    assert (reply.code, probed) == (0, own)
    return [levels for (_, pool), levels in own.items() if "reserved" not in pool]


def test_sim_counts_as_cuda_does_but_for_large_blocks_that_are_not_split(peakgate, cards):
    assert allocated(peakgate, cards, "sim", MIB) == allocated(peakgate, cards, "cuda", MIB)
    on_sim, on_cuda = (allocated(peakgate, cards, device, 48 * MIB) for device in ("sim", "cuda"))
    for sim, cuda in zip(on_sim, on_cuda):
        assert 0 <= cuda["end"] - sim["end"] <= 40 * MIB, "at most 1 MiB for each of 40 blocks"


SILENCING = [
    {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
    {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
]


@pytest.mark.parametrize(
    ("way", "setting", "peak"),
    [("own", setting, 1024) for setting in SILENCING]
    + [(way, {}, 1024) for way in ("own", "wrapped", "plugged", "plugged_late")]
    + [("idle", {}, None)],
)
def test_each_allocators_tensor_counts_once(peakgate, cards, way, setting, peak):
    reply = peakgate("run", "--", program("cuda_allocators"), way, env={**cards, **setting})
    assert reply.code == 0, reply
    assert reply.epochs[0]["pools"].get("cuda:0", {}).get("peak") == peak


def test_a_tensor_that_cannot_be_followed_is_unjudged(peakgate, cards):
    reply = peakgate("run", "--", program("cuda_allocators"), "unowned", env=cards)
    assert (reply.code, reply.run["reason_key"]) == (3, "silent_allocator"), reply


@pytest.mark.parametrize(("others", "is_known"), [(0, True), (1, False)])
def test_the_context_is_given_only_if_it_is_surely_the_programs(peakgate, cards, others, is_known):
    (peakgate.folder / "libnvidia-ml.so.1").symlink_to(program("libnvml_mock.so"))
    # With other clients the file is absent, so that no id is the program's, as in a container.
    noted = "absent" if others else "pid"
    env = {"CLIENT_BYTES": str(502 * MIB), "OTHER_CLIENTS": str(others), "CLIENT_FILE": noted}
    env["LD_LIBRARY_PATH"] = f"{peakgate.folder}:{cards['LD_LIBRARY_PATH']}"
    # Only the program gets the stand-in, which would answer for the runner's NVML too.
    preload = cards["LD_PRELOAD"].replace(" ", ":")
    script = f'echo $$ >pid; LD_PRELOAD="$LD_PRELOAD:{preload}" exec "$0" slow'
    env = {**cards, **env, "LD_PRELOAD": ""}
    reply = peakgate("run", "--", "sh", "-c", script, program("cuda_allocators"), env=env)
    assert reply.run["contexts"] == ({"cuda:0": 500 * MIB} if is_known else {}), reply
    assert ("context   500 MiB more of cuda:0" in reply.out) == is_known


@pytest.mark.parametrize("setting", SILENCING)
def test_a_job_on_the_host_is_judged_whatever_the_allocators_settings(peakgate, cards, setting):
    command = ["--name", "job", "--", program("unmarked")]
    env = {**cards, **setting}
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
def test_a_device_that_cannot_be_used_is_bad_input(peakgate, cards, device, cause):
    reply = peakgate("run", "--device", device, env=cards)
    assert reply.code == 2
    assert cause in reply.err


@pytest.fixture
def cuda_build(peakgate, cards):
    """A copy of the build in which a scenario describes itself as it does with CUDA linked in."""
    prefix = peakgate.folder / "build"
    shutil.copytree(BUILD / "bin", prefix / "bin")
    for folder in ("lib", "python", "share"):
        (prefix / folder).symlink_to(BUILD / folder)
    described = subprocess.check_output(
        [prefix / "bin/scenarios" / SCENARIO, "--describe"], env={**os.environ, **cards}
    )
    (prefix / f"bin/scenarios/{SCENARIO}.toml").write_bytes(described)
    shutil.copy(ROOT / "peakgate.toml", peakgate.folder)
    peakgate.program = prefix / "bin/peakgate"
    return peakgate


def test_a_scenario_is_gated_on_a_gpu_by_its_model_in_any_slot(cuda_build, cards):
    short = [SCENARIO, "--set", "epochs=3,steps=30"]
    assert cuda_build("update", *short, "--device", "cuda:1", "--repeat", 1, env=cards).code == 0
    assert (cuda_build.folder / f"baselines/Stand-in-GPU/{SCENARIO}.json").exists()

    reply = cuda_build("check", *short, "--device", "cuda", env=cards)
    assert reply.code == 0, reply
    reply = cuda_build("check", *short, "--variant", "reported", "--device", "cuda", env=cards)
    assert (reply.code, growth(reply.run)["cuda:0", "accumulation"]) == (1, MIB + 512), reply


def test_the_forecast_for_a_gpu_is_near_its_real_failure(cuda_build, cards):
    scenario = ["run", SCENARIO, "--variant", "reported", "--device", "cuda"]
    real = cuda_build(*scenario, "--set", "steps=12000", env=cards)
    trial = cuda_build(*scenario, "--set", "steps=40,epochs=1", "--epoch-steps", 12000, env=cards)
    forecast = next(one for one in trial.run["forecasts"] if one["pool"] == "cuda:0")
    assert (forecast["capacity"], forecast["capacity_source"]) == (11 * GIB, "device")
    failed = real.run["out_of_memory"][0]["step"]
    assert forecast["runs_out"]["step"] == pytest.approx(failed, rel=0.05)


def test_doctor_proves_each_gpu(peakgate, cards):
    reply = peakgate("doctor", env=cards)
    assert reply.code == 0, reply
    proven = [row for row in reply.out.splitlines() if "ok, exact" in row and "virtual" not in row]
    assert len(proven) == 7, "cpu, sim, heap, and two pools on two GPUs"
