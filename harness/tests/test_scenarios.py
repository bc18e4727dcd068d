"""The scenarios, against the committed baselines and against first principles.

Every scenario of the suite is tested. The tables here add what is known of some of them.
"""

import json
import shutil
import subprocess

import pytest

from driver import BUILD, IS_OPTIMISED, MIB, ROOT, SCENARIOS, Driver, growth, peaks, program

KIB = 1024
TENSORS = {"cpu": "cpu", "sim": "sim:0"}
SHAPES = {
    "profiler_leak": ("leak", "heap"),
    "cached_eval_outputs": ("carry_over", "tensors"),
    "training_epoch_end_oom": ("accumulation", "tensors"),
    "epoch_end_metric_spike": ("accumulation", "heap"),
    "logged_value_retention": ("accumulation", "tensors"),
    "running_loss_keeps_graph": ("accumulation", "heap"),
    "eval_without_no_grad": ("spike", "tensors"),
    "view_pins_storage": ("plateau", "tensors"),
    "undetached_recurrent_state": ("accumulation", "tensors"),
    "from_blob_without_deleter": ("leak", "heap"),
}
ALLOCATING_TEXT = {
    "running_loss_keeps_graph": "hidden_(input).relu()",
    "eval_without_no_grad": "hidden_(input).relu()",
    "view_pins_storage": "head_(",
    "undetached_recurrent_state": "tanh()",
    "from_blob_without_deleter": "new float[count]",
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
    assert (reply.code, reply.result["verdict"], len(runs)) == (0, "pass", 4 * len(SCENARIOS)), (
        reply
    )
    for (name, variant, device), run in runs.items():
        expected = (True, "regression") if variant == "reported" else (False, "pass")
        assert (run["canary"], run["verdict"]) == expected
        assert run["simulated"] == (device == "sim")
        assert variant == "reported" or growth(run) == {}
        assert (driver.out / f"plots/{name}.{device}.png").read_bytes().startswith(b"\x89PNG")
    assert "sim (simulated)" in reply.out


def test_every_source_file_has_its_entry():
    assert sorted(SCENARIOS) == sorted(file.stem for file in ROOT.glob("scenarios/*.cpp"))


@pytest.mark.parametrize("device", TENSORS)
@pytest.mark.parametrize("name", SHAPES)
def test_each_bug_fails_with_its_shape(runs, name, device):
    run, (shape, pool) = runs[name, "reported", device], SHAPES[name]
    # On the host, the scalars that this one keeps are outweighed by their own bookkeeping.
    if (name, device) == ("logged_value_retention", "cpu"):
        pool = "heap"
    for first in (run["regressions"][0], run["findings"][0]):
        assert (first["shape"], first["pool"]) == (
            shape,
            TENSORS[device] if pool == "tensors" else pool,
        )


@pytest.mark.parametrize("device", TENSORS)
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_bug_is_traced_to_its_allocating_line(runs, name, device):
    site = runs[name, "reported", device]["regressions"][0]["sites"][0]
    assert site["file"].startswith(f"{ROOT}/scenarios/")
    assert ALLOCATING_TEXT.get(name, "") in site["source"]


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


@pytest.mark.parametrize("device", TENSORS)
def test_views_and_graphs_hold_exactly_what_first_principles_say(runs, device):
    def excess(name, phase, measure):
        reported, fixed = (
            epochs_of(runs[name, variant, device])[1]["phases"][phase]["pools"][TENSORS[device]]
            for variant in ("reported", "fixed")
        )
        return reported[measure] - fixed[measure]

    assert excess("view_pins_storage", "train", "end") == 32 * (256 - 2) * KIB, "all but the rows"
    state, prediction = 16 * KIB, 4 * KIB
    assert excess("undetached_recurrent_state", "train", "end") == 30 * (state + prediction)
    assert excess("running_loss_keeps_graph", "train", "peak") == 0, "only the graph's nodes stay"
    # The batch, the hidden activation, and the error that square() saves.
    regressions = runs["eval_without_no_grad", "reported", device]["regressions"]
    slope = next(r["measured"] for r in regressions if r["measure"] == "growth")
    assert slope == (16 + 256 + 8) * KIB
    assert growth(runs["from_blob_without_deleter", "reported", device]) == {
        ("heap", "leak"): pytest.approx(64 * KIB, abs=64)
    }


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
        return run["processes"][0]["curve"]["pools"]["cpu"]

    # The simulated device does not count a kernel's temporaries, so only the host could differ.
    reply = peakgate("run", "--device", "cpu", env={"ATEN_CPU_CAPABILITY": capability})
    assert len(reply.result["runs"]) == len(SCENARIOS)
    for run in reply.result["runs"]:
        assert tensor_curves(run) == tensor_curves(runs[run["name"], "fixed", run["device"]])


def test_a_libtorch_programs_peak_has_its_kinds(peakgate):
    reply = peakgate("run", "--", program("unmarked"), "wide")
    peak = reply.run["processes"][0]["peaks"]["cpu"]
    weights = 2 * 512 * 512 * 4
    kinds = peak["kinds"]
    assert (kinds["parameters"], kinds["gradients"], kinds["optimizer"]) == (
        weights,
        weights,
        2 * weights,
    )
    assert (peak["stage"], kinds["other"], kinds["inputs"]) == ("optimizer", 0, 8 * 512 * 4)


def test_recording_again_leaves_the_committed_baselines_as_they_are(peakgate):
    copy = shutil.copytree(ROOT / "baselines", peakgate.folder / "copy")
    assert peakgate("update", "--device", "cpu,sim", "--baselines", copy, "--repeat", 1).code == 0
    for file in copy.glob("*/*.json"):
        texts = [path.read_text() for path in (file, ROOT / "baselines" / file.relative_to(copy))]
        if not IS_OPTIMISED:  # A function that is not inlined has a longer name.
            texts = [text.partition('"sites"')[0] for text in texts]
        assert texts[0] == texts[1]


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


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_binary_is_a_google_benchmark_program(runs, name):
    command = [BUILD / "bin/scenarios" / name, "--benchmark_format=json"]
    output = subprocess.check_output([*command, "--benchmark_filter=fixed/sim", "--set=epochs=2"])
    (benchmark,) = json.loads(output)["benchmarks"]
    assert "simulated" in benchmark["label"]
    counters = [benchmark[f"sim:0/epoch_{epoch}/peak_bytes"] for epoch in (0, 1)]
    assert counters == peaks(epochs_of(runs[name, "fixed", "sim"]), "sim:0")[:2]


def test_a_binary_refuses_an_unknown_setting():
    command = [BUILD / "bin/scenarios" / SCENARIOS[0], "--set=nope=1"]
    assert subprocess.run(command, check=False).returncode == 2


def test_list_shows_every_scenario_and_its_variants(peakgate):
    reply = peakgate("list")
    assert all(name in reply.out for name in SCENARIOS)
    assert "reported, detached, moved_to_cpu, fixed" in reply.out
