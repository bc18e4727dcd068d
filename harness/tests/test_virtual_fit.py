"""`peakgate fit` and --world-size on Python programs, most of them on a virtual GPU."""

import pytest

from driver import MIB
from python_driver import CUDA_PYTHON, PROGRAMS, PYTHON

RANK = PROGRAMS / "one_of_many.py"


def trial(peakgate, python, words, *options):
    command = (python, PROGRAMS / "batches.py", *words.split())
    return peakgate("fit", "--no-report", *options, "--", *command)


@pytest.mark.parametrize(
    ("python", "loop"), [(PYTHON, "plain"), (PYTHON, "lightning"), (CUDA_PYTHON, "trainer")]
)
def test_a_trial_brings_a_distant_validation_forward(peakgate, python, loop):
    bound = ("--virtual-gpu", "t4") if python == CUDA_PYTHON else ("--memory-limit", "4GiB")
    reply = trial(peakgate, python, f"{loop} 16 leak", *bound)
    assert (reply.code, "no_validation" in reply.run["note_keys"]) == (0, False), reply
    (seen,) = reply.result["fit"]["trials"]
    assert sum(seen["kinds"].values()) >= 16 * 8 * MIB
    assert reply.run["forecasts"][0]["epoch_steps"] == 10**6
    assert "But memory grows by " in reply.out
    assert [file.name for file in peakgate.folder.iterdir()] == ["peakgate-out"]


def test_a_loop_that_expects_no_end_gets_none(peakgate):
    reply = trial(peakgate, PYTHON, "next 1", "--memory-limit", "4GiB")
    assert (reply.code, "no_validation" in reply.run["note_keys"]) == (0, True), reply


def test_it_says_which_cards_a_job_fits_and_by_how_much(peakgate):
    script = """import torch
model = torch.nn.Sequential(torch.nn.Linear(1, 1 << 16, device="cuda"))
model(torch.ones(1 << 16, 1, device="cuda"))"""
    reply = peakgate("fit", "--virtual-gpu", "t4,l4,h100", "--", CUDA_PYTHON, "-c", script)
    assert reply.code == 0, reply
    t4, l4, _ = reply.result["fit"]["trials"]
    assert (t4["outcome"], t4["reason"]) == ("out_of_memory", "in forward of Sequential.0")
    short = (l4["needed"] - reply.result["fit"]["searches"][0]["capacity"]) / (1 << 30)
    assert "The job fits in 2 of 3 cases" in reply.out
    assert f"about {short:.2f} GiB short" in reply.out


def test_fragments_count_against_the_headroom(peakgate):
    script = """import sys, torch
big = lambda mib: torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
big(6000)
kept = big(int(sys.argv[1]))
big(7000)"""
    options = ("--virtual-gpu", "t4", "--headroom", "30%", "--", CUDA_PYTHON, "-c", script)
    assert peakgate("run", *options, 1).code == 0, "an idle segment is given back"
    pinned_down = peakgate("run", *options, 100)
    assert (pinned_down.code, "in fragments" in pinned_down.run["reason"]) == (1, True)


def test_one_process_has_the_peak_of_a_rank_among_four_real_ones(peakgate):
    ways = ("ddp", "fsdp", "tensor")
    launcher = (CUDA_PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 4)
    card = ("run", "--virtual-gpu", "h100")
    real = peakgate(*card, "--gpu-count", 4, "--", *launcher, RANK, *ways)
    alone = peakgate(*card, "--world-size", 4, "--", CUDA_PYTHON, RANK, *ways)
    assert (real.code, alone.code) == (0, 0), (real, alone)
    assert "rank 0 has 4 ready and 4 counted" in alone.out
    real_curve, own_curve = (
        r.run["processes"][0]["curve"]["pools"]["cuda:0"] for r in (real, alone)
    )
    assert max(own_curve["peak"]) == max(real_curve["peak"])
    assert {"lone_rank", "no_nccl_buffers"} <= set(alone.run["note_keys"])


def test_a_middle_stage_of_a_pipeline_is_gated_from_the_suite(peakgate):
    (peakgate.folder / "peakgate.toml").write_text(f"""format = 1
[commands.stage]
command = ["{CUDA_PYTHON}", "{RANK}", "pipeline"]
virtual_gpu = "h100"
world_size = 16
rank = 10
repeat = 1
""")
    assert "rank 10 has 16 ready and 16 counted" in peakgate("update").out
    reply = peakgate("check", "--rank", 9)
    assert (reply.code, "rank is 9, and was 10" in reply.out) == (0, True), reply


def test_a_rank_needs_no_gpu_but_it_must_join_as_that_rank(peakgate):
    assert peakgate("run", "--world-size", 4, "--rank", 3, "--", PYTHON, RANK, "ddp").code == 0
    never = peakgate("run", "--world-size", 4, "--", PYTHON, "-c", "import torch; torch.ones(9)")
    assert (never.code, never.run["reason_key"]) == (3, "never_joined")
    other = peakgate("run", "--world-size", 4, "--", "env", "WORLD_SIZE=2", PYTHON, RANK)
    assert (other.code, "it asks to be rank 0 of 2" in other.err) == (3, True)


def test_if_nothing_fits_the_smallest_has_its_account_and_no_unsure_advice(peakgate):
    script = """import sys, torch
model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096, device="cuda") for _ in range(9)))
model(torch.ones(int(sys.argv[1]), 4096, device="cuda")).sum().backward()"""
    options = ("--no-report", "--virtual-gpu", "t4", "--vary", "rows=200000..900000")
    reply = peakgate("fit", *options, "--", CUDA_PYTHON, "-c", script, "{rows}")
    assert (reply.code, len(reply.result["fit"]["trials"])) == (1, 1)
    assert "in live tensors" in reply.out
    assert "no_grad" not in reply.out
