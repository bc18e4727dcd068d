"""Epochs, phases and steps are found in plain loops, and so is what the loops keep."""

import subprocess

import pytest

from driver import MIB, growth, line_of, place
from python_driver import (
    OUTPUT_BYTES,
    PROGRAMS,
    check,
    command,
    first_regression,
    measure,
    record,
    steps,
)

HEALTHY = {
    "tutorial": ("DataLoader", [{"train": 20, "validation": 10}] * 3),
    "accumulating": ("DataLoader", [{"train": 10}] * 3),
    "two_optimizers": ("DataLoader", [{"train": 12}] * 2),
    "endless": ("DataLoader", [{"train": n, "validation": 5} for n in (20, 20, 10)]),
    "peeking": ("", [{"setup": 1, "train": 29}]),
    "sliding_window": ("", [{"setup": 1, "train": 149}]),
    "concatenating sorted": ("", [{"setup": 1, "train": 59}]),
    "unfreezing": ("", [{"setup": 1, "train": 79}]),
    "marked": ("marks", [{"fit": 10}] * 2),
}


@pytest.mark.parametrize("loop", HEALTHY)
def test_a_healthy_loop_has_its_epochs_and_no_growth(peakgate, loop):
    source, expected = HEALTHY[loop]
    reply = measure(peakgate, f"loops {loop}")
    assert steps(reply.epochs) == expected
    assert reply.run["processes"][0]["sources"] == {"epochs": source, "steps": "optimizer"}
    assert "steps from optimizer" in reply.out
    assert growth(reply.run) == {}


def test_step_marks_replace_the_optimizers(peakgate):
    reply = measure(peakgate, "loops marked steps")
    assert steps(reply.epochs) == [{"fit": 10}] * 2
    assert "2 epochs from marks, 20 steps from marks" in reply.out


@pytest.mark.parametrize(
    ("words", "source"), [("", "model calls"), ("compile", "model calls"), ("loader", "DataLoader")]
)
def test_inference_has_steps_and_its_leak(peakgate, words, source):
    reply = measure(peakgate, f"loops inference {words}")
    assert reply.epochs[0]["steps"] == 40
    assert reply.run["processes"][0]["sources"]["steps"] == source
    assert growth(reply.run)["cpu", "leak"] == OUTPUT_BYTES
    assert "Warning" not in reply.err


def test_what_each_epoch_starts_again_is_an_accumulation(peakgate):
    found = growth(measure(peakgate, "loops epoch_pile").run)
    assert found["cpu", "accumulation"] == OUTPUT_BYTES
    assert ("cpu", "leak") not in found


def test_a_tensor_that_is_concatenated_onto_is_an_accumulation(peakgate):
    found = growth(measure(peakgate, "loops concatenating").run)
    assert found["cpu", "accumulation"] == OUTPUT_BYTES


def test_with_no_optimizer_backward_gives_the_steps(peakgate):
    reply = measure(peakgate, "loops by_hand leak")
    assert reply.run["processes"][0]["sources"]["steps"] == "backward"
    assert steps(reply.epochs)[0]["train"] == 27
    assert growth(reply.run)["cpu", "leak"] == OUTPUT_BYTES


def test_small_objects_leak_in_the_heap(peakgate):
    leak = measure(peakgate, "loops small_objects", "--explain").run["findings"][0]
    assert (leak["pool"], leak["shape"]) == ("heap", "leak")
    assert 500 * 80 <= leak["bytes_per_step"] <= 500 * 100  # A pair, a float and a list's place.
    site = leak["sites"][0]
    assert place(site) == ("loops.py", line_of(PROGRAMS / "loops.py", "TUPLES"))
    assert site["estimated"]
    assert 0.8 < site["bytes"] / leak["bytes"] < 1.2
    assert leak["holder"].startswith("kept")


def test_work_between_steps_is_a_phase_and_can_be_carried_over(peakgate):
    phases = record(peakgate, "loops no_loader").epochs[0]["phases"]
    assert phases["between_steps"]["pools"]["cpu"]["peak"] > 8 * MIB
    assert phases["train"]["pools"]["cpu"]["peak"] < 2 * MIB
    reply = check(peakgate, "loops no_loader keep", "--explain")
    assert first_regression(reply) == ("main", "cpu", "carry_over")
    (held,) = [f for f in reply.run["findings"] if (f["shape"], f["pool"]) == ("carry_over", "cpu")]
    assert (held["phase"], held["bytes"]) == ("between_steps", 4 * MIB)
    for blamed in (held, reply.run["regressions"][0]):
        assert place(blamed["sites"][0]) == ("loops.py", line_of(PROGRAMS / "loops.py", "SAMPLES"))
        assert blamed["holder"].startswith("samples")


def test_a_compiled_step_with_its_optimizer_is_measured_and_unchanged(peakgate):
    bare = subprocess.run(command("loops compiled leak"), capture_output=True, text=True)
    reply = measure(peakgate, "loops compiled leak")
    assert steps(reply.epochs) == [{"train": 15}] * 2
    assert growth(reply.run)["cpu", "leak"] == OUTPUT_BYTES
    assert reply.out.startswith(bare.stdout)
    assert reply.err.count("\n") == bare.stderr.count("\n") + 1
