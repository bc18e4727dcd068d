import pytest

from driver import Driver


@pytest.fixture
def peakgate(tmp_path):
    return Driver(tmp_path)


@pytest.fixture
def recorded(peakgate):
    """With a baseline of the healthy toy."""
    assert peakgate.toy("update").code == 0
    return peakgate
