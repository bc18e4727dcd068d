"""A user's tests, for one session under the probe. Those named `fails` must, and the rest pass."""

import logging
import unittest
import warnings

import pytest
import torch

limit, no_growth = pytest.mark.peakgate_limit, pytest.mark.peakgate_no_growth
kept = []


@pytest.fixture
def data():
    return torch.zeros(1 << 20)


@limit("4 KiB")
def test_limit_is_exact_and_leaves_out_fixtures(data):
    torch.empty(1024)


@limit(4095)
def test_fails_limit():
    torch.empty(1024)  # too large


@limit("1MB", pool="heap")
def test_fails_heap_limit():
    bytearray(2 << 20)  # too large for the heap


@limit("1 GiB")
def test_fails_with_no_tensor():
    bytearray(10)


@limit("1 GiB", pool="gpu")
def test_fails_misspelt_pool():
    pass


@limit("1,5G")
def test_fails_bad_size():
    pass


@no_growth(repeats=4)
def test_fails_bad_argument():
    pass


@pytest.mark.peakgate_limt("1 GiB")
def test_fails_misspelt_marker():
    pass


@limit(1)
class TestNearest:
    @limit(4096, pool="cpu")
    def test_marker_counts(self):
        torch.empty(1024)


@no_growth(4, allow=0)
def test_cycles_logs_warnings_and_lazy_state_are_not_growth(data):
    if not hasattr(data, "cache"):
        data.cache = data.clone()
    cycle = [torch.ones(1000)]
    cycle.append(cycle)
    for _ in range(20):
        logging.warning("loss %s", torch.ones(100))
        warnings.warn("old", DeprecationWarning, stacklevel=1)


@no_growth(4)
def test_fails_growth():
    kept.append(torch.ones(()))  # one more scalar


@no_growth(4)
def test_fails_heap_growth():
    kept.append([str(number) for number in range(500)])  # more objects


class TestCase(unittest.TestCase):
    @no_growth(2)
    def test_fails_in_unittest(self):
        self.assertEqual(1, 2)


def test_fails_late_baseline(request):
    request.getfixturevalue("peakgate_baseline")
