"""Lightning, under both its names, and Hugging Face's Trainer give their epochs and phases."""

from driver import growth
from python_driver import OUTPUT_BYTES, check, first_regression, measure, record, steps


def test_lightning_is_gated(peakgate):
    healthy = record(peakgate, "frameworks lightning")
    epoch = {"train": 20, "validation": 10}
    assert steps(healthy.epochs) == [epoch, epoch, {**epoch, "test": 4}]
    assert "3 epochs from Lightning" in healthy.out
    assert growth(healthy.run) == {}
    assert check(peakgate, "frameworks lightning").code == 0
    leaking = check(peakgate, "frameworks lightning leak")
    assert first_regression(leaking) == ("main", "cpu", "leak")
    finding = leaking.run["findings"][0]
    assert (finding["phase"], finding["bytes_per_step"]) == ("validation", OUTPUT_BYTES)


def test_two_optimizers_and_validation_in_mid_epoch(peakgate):
    reply = measure(peakgate, "frameworks pytorch_lightning manual", "--max-steps", 90)
    epoch = {"train": 40, "validation": 20}
    assert steps(reply.epochs) == [epoch, epoch, {"train": 10}]
    assert growth(reply.run) == {}


def test_the_trainer_is_gated(peakgate):
    healthy = record(peakgate, "frameworks transformers")
    assert steps(healthy.epochs) == [{"train": 20, "validation": 10}] * 3
    assert "3 epochs from Trainer" in healthy.out
    assert growth(healthy.run) == {}
    leaking = check(peakgate, "frameworks transformers leak")
    assert first_regression(leaking) == ("main", "cpu", "leak")
