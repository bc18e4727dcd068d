import pytest

from driver import BUILD, Driver


@pytest.fixture(scope="module")
def built_program():
    """For the Python package, which reads results through it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PEAKGATE_PROGRAM", str(BUILD / "bin/peakgate"))
        yield


@pytest.fixture
def peakgate(tmp_path):
    return Driver(tmp_path)


@pytest.fixture
def recorded(peakgate):
    """With a baseline of the healthy toy."""
    assert peakgate.toy("update").code == 0
    return peakgate
