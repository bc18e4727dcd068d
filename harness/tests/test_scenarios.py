"""The five bugs, against the committed baselines and against first principles."""

import json
import shutil
import subprocess

import pytest

from driver import BUILD, MIB, ROOT, Driver, growth, peaks

SHAPES = {
    "profiler_leak": ("leak", "heap"),
    "cached_eval_outputs": ("carry_over", "sim:0"),
    "training_epoch_end_oom": ("accumulation", "sim:0"),
    "epoch_end_metric_spike": ("accumulation", "heap"),
    "logged_value_retention": ("accumulation", "sim:0"),
}


@pytest.fixture(scope="module")
def whole_check(tmp_path_factory):
    driver = Driver(tmp_path_factory.mktemp("suite"))
    return driver, driver("check", "--device", "cpu,sim", report=True)


@pytest.fixture
def runs(whole_check):
    return {(r["name"], r["variant"], r["device"]): r for r in whole_check[1].result["runs"]}


def epochs_of(run):
    return run["processes"][0]["epochs"]


def train_end(run, pool):
    return epochs_of(run)[1]["phases"]["train"]["pools"][pool]["end"]


def test_the_suite_passes_and_every_canary_fails(whole_check, runs):
    driver, reply = whole_check
    assert (reply.code, reply.result["verdict"], len(runs)) == (0, "pass", 20), reply
    for (name, variant, device), run in runs.items():
        expected = (True, "regression") if variant == "reported" else (False, "pass")
        assert (run["canary"], run["verdict"]) == expected
        assert run["simulated"] == (device == "sim")
        assert variant == "reported" or growth(run) == {}
        assert (driver.out / f"plots/{name}.{device}.png").read_bytes().startswith(b"\x89PNG")
    assert "sim (simulated)" in reply.out


@pytest.mark.parametrize("name", SHAPES)
def test_each_bug_fails_with_its_shape(peakgate, name):
    reply = peakgate("check", name, "--variant", "reported", "--device", "sim", "--no-rerun")
    assert reply.code == 1
    for first in (reply.run["regressions"][0], reply.run["findings"][0]):
        assert (first["shape"], first["pool"]) == SHAPES[name]


@pytest.mark.parametrize(
    ("name", "device", "pool", "kept"),
    [
        ("cached_eval_outputs", "cpu", "cpu", 32 * MIB),
        ("cached_eval_outputs", "sim", "sim:0", 32 * MIB),
        ("training_epoch_end_oom", "cpu", "cpu", 50 * (MIB + 4)),
        ("training_epoch_end_oom", "sim", "sim:0", 50 * (MIB + 512)),
        ("logged_value_retention", "cpu", "cpu", 50 * 4),
        ("logged_value_retention", "sim", "sim:0", 25_600),
        ("epoch_end_metric_spike", "sim", "cpu", 200 * 4),
    ],
)
def test_kept_outputs_cost_exactly_their_number_times_their_size(runs, name, device, pool, kept):
    reported, fixed = runs[name, "reported", device], runs[name, "fixed", device]
    assert train_end(reported, pool) - train_end(fixed, pool) == kept
    assert [f["bytes"] for f in reported["findings"] if f["pool"] == pool] == [kept]


def test_the_simulated_device_stays_out_of_the_hosts_pools(runs):
    run = runs["training_epoch_end_oom", "reported", "sim"]
    assert peaks(epochs_of(run), "cpu", "train") == [256 * 32 * 4] * 4, "only the batch"
    for pool in ("heap", "rss", "private"):
        assert max(peaks(epochs_of(run), pool)) - run["processes"][0]["start"][pool] < 5 * MIB


@pytest.mark.parametrize(
    ("name", "variant", "expected"),
    [
        ("training_epoch_end_oom", "detached", {"sim:0": MIB + 512}),
        ("training_epoch_end_oom", "moved_to_cpu", {"cpu": MIB + 4}),
        ("logged_value_retention", "moved_to_cpu", {"cpu": 4}),
        ("profiler_leak", "off", {}),
    ],
)
def test_where_each_workaround_leaves_the_growth(peakgate, name, variant, expected):
    reply = peakgate("check", name, "--variant", variant, "--device", "sim")
    found = {
        pool: rate for (pool, _), rate in growth(reply.run).items() if pool in ("cpu", "sim:0")
    }
    assert (reply.code, found) == (1 if expected else 0, expected)


@pytest.mark.parametrize("capability", ["default", "avx2"])
def test_tensor_figures_are_the_same_with_other_kernels(peakgate, runs, capability):
    def tensor_curves(run):
        pools = run["processes"][0]["curve"]["pools"]
        return pools["cpu"], pools.get("sim:0")

    reply = peakgate("run", "--device", "cpu,sim", env={"ATEN_CPU_CAPABILITY": capability})
    assert len(reply.result["runs"]) == 10
    for run in reply.result["runs"]:
        assert tensor_curves(run) == tensor_curves(runs[run["name"], "fixed", run["device"]])


def test_recording_again_leaves_the_committed_baselines_as_they_are(peakgate):
    copy = shutil.copytree(ROOT / "baselines", peakgate.folder / "copy")
    assert peakgate("update", "--device", "cpu,sim", "--baselines", copy, "--repeat", 1).code == 0
    for file in copy.glob("*/*.json"):
        assert file.read_text() == (ROOT / "baselines" / file.relative_to(copy)).read_text()


def test_a_canary_that_passes_leaves_the_check_unjudged(peakgate):
    (peakgate.folder / "peakgate.toml").write_text("format = 1\n[scenarios.logged_value_retention]")
    assert peakgate("update", "--variant", "reported", "--device", "sim").code == 0
    reply = peakgate("check", "--device", "sim")
    assert (reply.code, reply.result["verdict"]) == (3, "unjudged")
    assert "CANARY MISSED" in reply.out


def test_a_failure_shows_what_differs_from_the_baselines_environment(peakgate):
    reply = peakgate("check", "logged_value_retention", "--device", "cpu", "--set", "batch=128")
    assert reply.code == 1
    assert "setting batch is 128, and was 64" in reply.out


@pytest.mark.parametrize("name", SHAPES)
def test_each_binary_is_a_google_benchmark_program(runs, name):
    command = [BUILD / "bin/scenarios" / name, "--benchmark_format=json"]
    output = subprocess.check_output([*command, "--benchmark_filter=fixed/sim", "--set=epochs=2"])
    (benchmark,) = json.loads(output)["benchmarks"]
    assert "simulated" in benchmark["label"]
    counters = [benchmark[f"sim:0/epoch_{epoch}/peak_bytes"] for epoch in (0, 1)]
    assert counters == peaks(epochs_of(runs[name, "fixed", "sim"]), "sim:0")[:2]
    assert subprocess.run([*command, "--set=nope=1"], check=False).returncode == 2


def test_list_shows_every_scenario_and_its_variants(peakgate):
    reply = peakgate("list")
    assert all(name in reply.out for name in SHAPES)
    assert "reported, detached, moved_to_cpu, fixed" in reply.out
