"""Each step is counted once, whoever takes it."""

import pytest

from python_driver import PROGRAMS, PYTHON_3_14, measure, steps

TWO_EPOCHS = [{"train": 10, "validation": 5}] * 2
COUNTS = {
    "sharded": ("optimizer", [{"setup": 1, "train": 29}]),
    "one_gradient": ("optimizer", [{"setup": 1, "train": 29}]),
    "relay": ("optimizer", [{"setup": 1, "train": 29}]),
    "checkpointing": ("optimizer", [{"train": 10}] * 3),
    "by_hand": ("backward", TWO_EPOCHS),
    "tenants": ("model calls", [{"setup": 1, "inference": 39}]),
    "tenants keep": ("model calls", [{"setup": 1, "inference": 39}]),
    "throwaways": ("model calls", [{"setup": 1, "inference": 29}]),
    "replaying": ("optimizer", [{"train": 2}, *TWO_EPOCHS]),
    "replaying by_hand": ("backward", [{"train": 2}, *TWO_EPOCHS]),
    "serving_a_graph": ("model calls", [{"setup": 1, "inference": 29}]),
}


@pytest.mark.parametrize("loop", COUNTS)
def test_a_loop_has_the_steps_that_it_takes(peakgate, loop):
    source, expected = COUNTS[loop]
    reply = measure(peakgate, f"counting {loop}")
    assert steps(reply.epochs) == expected
    assert reply.run["processes"][0]["sources"]["steps"] == source


def test_max_steps_ends_a_loop_that_replays_a_graph(peakgate):
    reply = measure(peakgate, "counting replaying", "--max-steps", 7)
    assert steps(reply.epochs) == [{"train": 2}, {"train": 5}]
    assert "ended by --max-steps" in reply.out


@pytest.mark.parametrize("stage", [0, 1, 2, 3])
def test_deepspeed_has_the_steps_that_it_counts_itself(peakgate, stage):
    reply = peakgate("run", "--", PYTHON_3_14, PROGRAMS / "counting.py", "deepspeed", stage)
    assert reply.code == 0, reply
    assert "its own count: 20" in reply.out
    assert steps(reply.epochs) == [{"train": 10}] * 2
