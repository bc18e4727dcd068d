"""Pinned memory, each allocator of PyTorch's, other libraries, and the account of running out."""

import json
import shutil

import pytest

from driver import MIB, Driver, growth, line_of, peaks, place, program
from python_driver import CUDA_PYTHON, PROGRAMS

JOB = PROGRAMS / "gpu_pools.py"
LIBRARY = {"DEVICE_LIBRARY": str(program("libdevice_library.so"))}
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
ALLOCATORS = {
    "expandable": ("own_peak", EXPANDABLE),
    "pool": ("own_peak pool", {}),
    "async": ("own_peak", {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}),
    "uncached": ("", {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}),
    "plugged": ("plugged", {}),
    "arena": ("arena", {}),
}


def gate(peakgate, verb, words, *options, env=None, **more):
    options = ("--name", "job", "--virtual-gpu", "h100", *options)
    options += {"update": ("--repeat", 1), "check": ("--no-rerun",)}.get(verb, ())
    command = (CUDA_PYTHON, JOB, *words.split())
    return peakgate(verb, *options, "--", *command, env={**LIBRARY, **(env or {})}, **more)


def line(marker):
    return JOB.name, line_of(JOB, f"# {marker}")


def failure_in(reply, pool, measure):
    assert reply.code == 1, reply
    return next(r for r in reply.run["regressions"] if (r["pool"], r["measure"]) == (pool, measure))


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    peakgate = Driver(tmp_path_factory.mktemp("healthy"))
    assert gate(peakgate, "update", "").code == 0
    return peakgate.folder / "baselines"


@pytest.fixture
def gated(peakgate, healthy):
    shutil.copytree(healthy, peakgate.folder / "baselines")
    return peakgate


def test_kept_copies_fail_in_pinned_with_their_line_and_holder(gated):
    reply = gate(gated, "check", "copies", "--explain", report=True)
    leak = failure_in(reply, "pinned", "growth")
    assert (leak["measured"], place(leak["sites"][0])) == (24 * 256 * 4, line("COPY"))
    assert leak["holder"] == "kept[*]"
    assert peaks(reply.epochs, "pinned/reserved")[-1] >= 23 * 32 << 10, "each is rounded to 32 KiB"


def test_a_new_pinned_tensor_fails_though_cuda_had_not_started(gated):
    rise = failure_in(gate(gated, "check", "pin_early"), "pinned", "peak")
    assert (rise["baseline"], rise["measured"]) == (0, 3 * MIB)
    assert place(rise["sites"][0]) == line("EARLY")


def test_registered_memory_is_pinned(gated):
    assert failure_in(gate(gated, "check", "register"), "pinned", "growth")["measured"] == 4096


def test_a_loaders_pinned_batches_count_when_they_are_handed_over(peakgate):
    batch = 24 * 256 * 4
    reply = gate(peakgate, "update", "loader slow")
    assert peaks(reply.epochs, "pinned") == [2 * batch] * 2, "the loop's, and the next"
    leak = failure_in(gate(peakgate, "check", "loader batches"), "pinned", "growth")
    assert (leak["measured"], place(leak["sites"][0])) == (batch, line("BATCH"))


def test_a_baseline_from_before_a_pool_does_not_judge_it(gated):
    assert gate(gated, "check", "pin_early libraries driver").code == 1
    file = gated.folder / "baselines/virtual-h100/job.json"
    baseline = json.loads(file.read_text())
    del baseline["pools"]["pinned"], baseline["pools"]["other"]
    file.write_text(json.dumps(baseline))
    reply = gated("check", "--from", gated.out, "--out", "again")
    assert (reply.code, "the baseline has no pool pinned" in reply.out) == (0, True), reply


def test_a_pool_that_is_no_longer_used_is_not_missed(peakgate):
    assert gate(peakgate, "update", "pin_early libraries").code == 0
    assert gate(peakgate, "check", "").code == 0


@pytest.mark.parametrize("way", ["runtime", "driver", "mapping"])
def test_a_librarys_leak_fails_in_other_by_its_name(gated, way):
    reply = gate(gated, "check", f"libraries {way}")
    leak = failure_in(reply, "cuda:0/other", "growth")
    assert (leak["measured"], place(leak["sites"][0])[0]) == (2 * MIB, "device_library.cpp")
    assert leak["advice"].startswith("libdevice_library.so takes this from the driver")
    (forecast,) = (one for one in reply.run["forecasts"] if one["pool"] == "cuda:0")
    assert forecast["bytes_per_step"] == 2 * MIB


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_leak_is_exact_under_each_allocator(peakgate, allocator):
    words, env = ALLOCATORS[allocator]
    reply = gate(peakgate, "run", f"losses {words}", env=env)
    assert (reply.code, growth(reply.run)["cuda:0", "leak"]) == (0, 512), reply
    assert "cuda:0/other" not in reply.epochs[0]["pools"]
    if allocator != "pool":
        leak = next(one for one in reply.run["findings"] if one["pool"] == "cuda:0")
        assert place(leak["sites"][0]) == line("LOSS")
    if "own_peak" in words:
        assert f"own peak {max(peaks(reply.epochs, 'cuda:0'))}\n" in reply.out


@pytest.mark.parametrize("allocator", ["expandable", "async", "uncached", "plugged"])
def test_a_device_limit_holds_under_each_allocator(peakgate, allocator):
    words, env = ALLOCATORS[allocator]
    reply = gate(peakgate, "run", f"hoard {words}", "--device-limit", "1GiB", env=env)
    event = reply.run["out_of_memory"][0]
    assert (reply.code, event["pool"], event["requested"]) == (1, "cuda:0", 64 * MIB), reply
    assert 1024 * MIB - 84 * MIB < event["live"]["cuda:0/reserved"]["bytes"] <= 1024 * MIB


def account(peakgate, words, **more):
    reply = gate(peakgate, "run", words, "--device-limit", "1GiB", **more)
    parts = reply.run["out_of_memory"][-1]["account"]
    names = ("tensors", "cached", "in_graphs", "other", "free")
    assert sum(parts[name] for name in names) == 1024 * MIB
    return reply, parts


def test_running_out_by_a_leak_names_its_line_and_no_setting(peakgate):
    reply, parts = account(peakgate, "hoard libraries runtime", report=True)
    assert (parts["fragmented"], place(parts["sites"][0])) == (False, line("HOARD"))
    assert parts["other"] == 2 * MIB * (parts["sites"][0]["bytes"] // (64 * MIB) + 1)
    assert "expandable" not in reply.out
    for text in (reply.out, (peakgate.out / "summary.md").read_text()):
        assert "fragmentation was not the cause" in text


def test_fragmentation_is_told_and_its_advice_holds(peakgate):
    reply, parts = account(peakgate, "splinters")
    assert (parts["fragmented"], "expandable_segments:True" in reply.out) == (True, True)
    limit = ("--device-limit", "1GiB")
    assert gate(peakgate, "run", "splinters", *limit, env=EXPANDABLE).code == 0


def test_graphs_pools_are_no_fragmentation(peakgate):
    reply, parts = account(peakgate, "graphs")
    assert (parts["fragmented"], parts["in_graphs"] > 800 * MIB) == (False, True)
    assert ("share a pool" in reply.out, "expandable" in reply.out) == (True, False)


@pytest.mark.parametrize(("number", "name"), [(6, "hip"), (12, "xpu")])
def test_another_accelerators_reports_get_pools_of_their_own(peakgate, number, name):
    reply = peakgate("run", "--", program("other_accelerator"), number)
    assert (reply.run["device"], growth(reply.run)[f"{name}:1", "leak"]) == (name, 4096)
    assert peaks(reply.epochs, f"{name}:1/reserved") == [2 * MIB]


def test_a_program_with_no_driver_finds_none_of_its_names(peakgate):
    script = "import ctypes; print('found', hasattr(ctypes.CDLL(None), 'cuMemAlloc_v2'))"
    assert "found False" in peakgate("run", "--", CUDA_PYTHON, "-c", script).out
