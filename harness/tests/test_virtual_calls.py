"""The stand-in for NVIDIA's libraries, under PyTorch's real CUDA build."""

import json

import pytest
import tomllib

from driver import MIB, Driver, peaks
from python_driver import CUDA_PYTHON, PROGRAMS

CALLS = PROGRAMS / "cuda_calls.py"


def call(peakgate, cases, *options, card="h100", launcher=(), env=None):
    command = (CUDA_PYTHON, *launcher, CALLS, *cases.split())
    return peakgate("run", "--virtual-gpu", card, *options, "--", *command, env=env)


def answers(reply):
    lines = [line for line in reply.out.splitlines() if line.startswith("{")]
    assert lines, reply
    return json.loads(lines[0])


@pytest.fixture(scope="module")
def on_h100(tmp_path_factory):
    cases = "card convolution stem plan recurrent flat_weights libraries pinned graph"
    return call(Driver(tmp_path_factory.mktemp("calls")), cases)


def test_pytorch_sees_the_card(on_h100):
    assert answers(on_h100)["card"] == ["NVIDIA H100 80GB HBM3", 9, 0, 132, 50 * MIB]


def test_a_convolution_gets_a_workspace_from_cudnn(on_h100):
    assert answers(on_h100)["convolution"] > 0
    assert not any("convolutions" in note for note in on_h100.run["notes"])


def test_a_plan_says_which_architecture_it_is_for(on_h100):
    assert answers(on_h100)["stem"] == [64, 3, 7, 7]
    assert answers(on_h100)["plan"]["engine"]["smVersion"] == 900


def test_recurrent_layers_have_the_reserves_that_a_card_gave(on_h100):
    assert answers(on_h100)["recurrent"] == [736_000_000, 864_000_000]
    assert answers(on_h100)["flat_weights"]


def test_each_library_works_and_what_it_would_take_is_named(on_h100):
    square = [600, 600]
    shapes = [[2, 8, 256, 64], [16, 8, 8], [600, 301], square, square, square]
    assert answers(on_h100)["libraries"] == shapes
    for missing in ("batch norm", "recurrent layers", "cuFFT", "cuSOLVER", "cuSPARSE"):
        assert any(missing in note for note in on_h100.run["notes"]), on_h100


def test_pinned_memory_is_known(on_h100):
    assert answers(on_h100)["pinned"] == [True, False]


def test_a_graph_has_a_pool_for_all_its_streams(on_h100):
    assert answers(on_h100)["graph"] == 48 * MIB


@pytest.mark.parametrize("setting", ["", "expandable_segments:True"])
def test_the_pools_equal_the_allocators_own_peaks(peakgate, setting):
    reply = call(peakgate, "train", env={"PYTORCH_CUDA_ALLOC_CONF": setting})
    measured = [max(peaks(reply.epochs, pool)) for pool in ("cuda:0", "cuda:0/reserved")]
    assert (reply.code, measured) == (0, answers(reply)["train"]), reply


def test_a_card_holds_its_memory_less_the_context_whatever_gpus_the_caller_hides(peakgate):
    card = tomllib.loads(peakgate("card", "--show", "t4").out)
    reply = call(
        peakgate, "count fill", "--gpu-count", 3, card="t4", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    total, taken = answers(reply)["fill"]
    assert (answers(reply)["count"], total) == ([3, 3], card["memory"])
    assert 0 <= total - card["context"] - taken < 16 * MIB


def test_the_program_chooses_among_the_gpus(peakgate):
    command = ("env", "CUDA_VISIBLE_DEVICES=2,0,7,1", CUDA_PYTHON, CALLS, "count")
    reply = peakgate("run", "--virtual-gpu", "l4", "--gpu-count", 3, "--", *command)
    assert answers(reply)["count"] == [2, 2]


def test_a_call_with_no_stand_in_ends_the_run_by_name(peakgate):
    reply = call(peakgate, "train managed_memory")
    assert reply.code == 3, reply
    assert "no stand-in for cudaMallocManaged" in reply.run["reason"]
    assert "went on" not in reply.out


def test_a_tensor_with_the_cache_paused_is_counted(peakgate):
    reply = call(peakgate, "pause_cache")
    assert (reply.code, reply.epochs[0]["pools"]["cuda:0"]["peak"]) == (0, 4000), reply


def test_ranks_exchange_small_values_and_their_peaks_do_not_turn_on_timing(peakgate):
    torchrun = ("-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2)
    reply = call(peakgate, "ranks", "--gpu-count", 2, launcher=torchrun)
    assert answers(reply)["ranks"] == [["from 1", [3, 20], 6.0, 0], ["from 1", [3, 20], 5.0, 0]]
    assert (reply.code, reply.run["made_up"]) == (0, []), reply
    pools = {pool for process in reply.run["processes"] for pool in process["epochs"][0]["pools"]}
    assert {"cuda:0", "cuda:1"} <= pools
