import pytest
from trainer import Trainer, train


@pytest.fixture
def trainer():
    return Trainer()


@pytest.mark.peakgate_limit("1 MiB")
def test_fifty_steps_fit(trainer):
    for _ in range(50):
        trainer.step()


@pytest.mark.peakgate_no_growth
def test_a_step_keeps_nothing(trainer):
    trainer.step()


def test_training(peakgate_baseline):
    train(steps=60)
