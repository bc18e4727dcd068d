"""A user's tests, each of which runs in a process of its own."""

import os
from pathlib import Path

import pytest
import tensors

pytestmark = pytest.mark.peakgate_limit(1000)


@pytest.fixture(scope="module")
def size(request):
    with Path("fixtures.txt").open("a") as file:
        print("set up", file=file)
    return int(request.config.getini("minversion"))


def test_passes(size, record_property):
    record_property("size", size)
    tensors.allocate(size)


def test_over_its_limit():
    print("its own output")
    tensors.allocate(1001)  # too large


def test_asserts():
    assert tensors.allocate(1) == "an address"


def test_skips():
    pytest.skip("not today")


@pytest.mark.xfail(strict=True)
def test_known_fault():
    tensors.allocate(2000)


def test_dies():
    os._exit(0)
