"""What a peak is made of, on a job whose memory can be worked out by hand."""

import pickle
import shutil
import subprocess

import pytest

from driver import MIB, Driver, line_of
from python_driver import CUDA_PYTHON, PROGRAMS, PYTHON, check, command, measure, record

JOB = PROGRAMS / "kinds.py"
LAYER, HEAD = 2 * 256 * 1024 * 4, 256 * 16 * 4  # Their parameters.
PARAMETERS = 4 * LAYER + HEAD
ROWS, WIDE = 2048 * 256 * 4, 2048 * 1024 * 4
# Adam has two moments for each parameter, and a count of steps for each of the nine tensors.
STATE = 2 * PARAMETERS + 9 * 4


def peak_of(reply, pool="cpu"):
    process = reply.run["processes"][0]
    peak = process["peaks"][pool]
    highest = max(epoch["pools"][pool]["peak"] for epoch in process["epochs"])
    assert sum(peak["kinds"].values()) == peak["bytes"] == highest
    assert sum(module["bytes"] for module in peak["modules"]) == highest
    assert peak["kinds"]["other"] < 0.02 * highest
    return peak


def modules(peak, kind):
    return {one["name"]: one["kinds"][kind] for one in peak["modules"] if kind in one["kinds"]}


def on_gpu(peakgate, words):
    reply = peakgate("run", "--virtual-gpu", "h100", "--", CUDA_PYTHON, JOB, "cuda", *words.split())
    assert reply.code == 0, reply
    return peak_of(reply, "cuda:0")


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    peakgate = Driver(tmp_path_factory.mktemp("healthy"))
    return peakgate, record(peakgate, "kinds")


@pytest.fixture
def gated(peakgate, healthy):
    shutil.copytree(healthy[0].folder / "baselines", peakgate.folder / "baselines")
    return peakgate


def test_each_kind_is_right_to_the_byte_early_in_backward(healthy):
    peak = peak_of(healthy[1])
    assert (peak["stage"], peak["module"]) == ("backward", "layers.3")
    assert peak["kinds"] == {
        "parameters": PARAMETERS,
        "buffers": 4 * 256 * 4,
        "optimizer": STATE,
        "gradients": HEAD + LAYER // 2,
        # Each layer has saved the input of `sin`. All but the last have also saved that of `down`,
        # and the next one's input. There is the loss, and the 1 that its backward began with.
        "activations": 4 * WIDE + 3 * (WIDE + ROWS) + 8,
        "temporaries": 3 * WIDE,
        "inputs": ROWS + 2048 * 8,
        "other": 0,
    }
    assert modules(peak, "parameters")["layers.*.up"] == 4 * LAYER // 2
    assert modules(peak, "gradients") == {"head": HEAD, "layers.*.down": LAYER // 2}
    (up,) = (one for one in peak["modules"] if one["name"] == "layers.*.up")
    assert up["lines"]["activations"]["line"] == line_of(JOB, "# WIDE")


def test_a_peak_in_the_optimizer_has_every_gradient_and_its_advice(peakgate):
    reply = measure(peakgate, "kinds tiny")
    peak = peak_of(reply)
    kinds = peak["kinds"]
    assert (peak["stage"], peak["advice_key"]) == ("optimizer", "fused_optimizer")
    assert kinds["parameters"] == kinds["gradients"] == 16 * 4 * LAYER + 4 * HEAD
    assert kinds["optimizer"] == 2 * kinds["parameters"] + 9 * 4


def test_frozen_layers_have_no_gradients_or_state_under_accumulation(peakgate):
    kinds = peak_of(measure(peakgate, "kinds frozen accumulate"))["kinds"]
    assert (kinds["parameters"], kinds["gradients"]) == (PARAMETERS, LAYER + HEAD)
    assert kinds["optimizer"] == 2 * (LAYER + HEAD) + 3 * 4


def test_compiled_code_keeps_its_kinds(peakgate):
    kinds = peak_of(measure(peakgate, "kinds compile"))["kinds"]
    assert (kinds["parameters"], kinds["optimizer"]) == (PARAMETERS, STATE)
    assert kinds["activations"] == pytest.approx(7 * WIDE + 3 * ROWS, abs=64)


@pytest.mark.parametrize(
    ("words", "key"), [("vocabulary", "chunked_loss"), ("evaluate", "no_grad"), ("gather", "")]
)
def test_advice_goes_by_what_dominates(peakgate, words, key):
    assert peak_of(measure(peakgate, f"kinds {words}"))["advice_key"] == key


def test_on_a_gpu_workspaces_are_no_activations_and_buckets_are_gradients(peakgate):
    peak = on_gpu(peakgate, "ddp accumulate autocast")
    assert modules(peak, "temporaries")["(workspaces)"] >= 2 * MIB
    assert (peak["kinds"]["parameters"], peak["kinds"]["gradients"]) == (PARAMETERS, 2 * PARAMETERS)
    assert "layers.*.up" in modules(peak, "activations")


def test_a_sharded_model_counts_the_layer_that_it_has_gathered(peakgate):
    peak = on_gpu(peakgate, "fsdp")
    assert PARAMETERS + LAYER <= peak["kinds"]["parameters"] <= PARAMETERS + 2 * LAYER + HEAD
    assert peak["kinds"]["optimizer"] == 2 * PARAMETERS


def test_a_failure_its_difference_and_its_history_lead_with_the_kind(peakgate):
    record(peakgate, "kinds checkpoint")
    words = ("--name", "job", "--no-rerun", "--", *command("kinds"))
    reply = peakgate("check", *words, report=True)
    first = reply.run["regressions"][0]
    assert (first["kind"], first["module"]) == ("activations", "layers.*")
    assert "\n  CPU tensors grew by 48.0 MiB, most in activations of layers.*.\n" in reply.out
    assert "gradient checkpointing is off, and was on" in reply.out
    assert "checkpointing layers.* could save up to 62.0 MiB" in reply.out
    assert "activations are up by 48.0 MiB" in (peakgate.out / "summary.md").read_text()

    lines = peakgate("diff", "baselines/cpu/job.json", peakgate.out).out.splitlines()
    assert lines[3].split()[:5] == ["activations", "62.0", "MiB", "+48.0", "MiB"]
    reply = peakgate("history", "--no-report", "--commit", "a" * 40, peakgate.out)
    assert "activations of layers.* grew most" in reply.out


def test_a_pile_that_moves_the_peak_is_blamed_and_not_the_new_moment(peakgate):
    record(peakgate, "two_summits")
    reply = check(peakgate, "two_summits keep", "--explain")
    peaks = [one for one in reply.run["regressions"] if one["measure"] == "peak"]
    assert "train" in {peak["phase"] for peak in peaks}
    assert {peak["sites"][0]["line"] for peak in peaks} == {
        line_of(PROGRAMS / "two_summits.py", "KEPT")
    }
    assert "keep less in it" in reply.out


def test_running_out_before_any_pass_names_none_and_is_no_regression(peakgate):
    code = "import torch; m = torch.nn.Linear(999, 999).cuda(); torch.empty(1 << 40, device='cuda')"
    reply = peakgate("run", "--virtual-gpu", "t4", "--", CUDA_PYTHON, "-c", code)
    assert (reply.code, reply.run["processes"][0]["peaks"]["cuda:0"]["stage"]) == (1, "other")
    assert ("FAILED: out of memory" in reply.out, "REGRESSION" in reply.out) == (True, False)


def test_a_pass_shows_the_peak_beside_the_baselines(gated):
    reply = check(gated, "kinds")
    assert (reply.code, "CPU tensors peak at 113 MiB, as before" in reply.out) == (0, True)


def test_the_snapshot_replays_to_the_peak_and_opens_in_pytorch(healthy):
    peakgate, reply = healthy
    snapshot = pickle.loads((peakgate.out / "snapshot.pickle").read_bytes())
    live, highest = {}, 0
    for event in snapshot["device_traces"][0]:
        if event["action"] == "alloc":
            live[event["addr"]] = event["size"]
        elif event["action"] == "free_completed":
            assert live.pop(event["addr"]) == event["size"]
        highest = max(highest, sum(live.values()))
    assert highest == peak_of(reply)["bytes"]
    assert live == {one["address"]: one["total_size"] for one in snapshot["segments"]}
    script = (
        "import pickle, sys, torch.cuda._memory_viz as viz;"
        "print(viz.memory(pickle.load(open(sys.argv[1], 'rb')), format_flamegraph=str))"
    )
    folded = subprocess.check_output([PYTHON, "-c", script, peakgate.out / "snapshot.pickle"])
    assert b"kinds.py" in folded
