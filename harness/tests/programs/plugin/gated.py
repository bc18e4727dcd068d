"""A user's tests with baselines. LEAK and BROKEN put faults in."""

import os

import pytest
import tensors

import peakgate


@pytest.mark.parametrize("shape", ["a/b", "a:b"])
def test_train(peakgate_baseline, shape):
    assert "BROKEN" not in os.environ
    for _ in range(20):
        with peakgate.step():
            tensors.free(tensors.allocate(100_000))
            if os.environ.get("LEAK") == shape:
                tensors.allocate(4)  # leaks
