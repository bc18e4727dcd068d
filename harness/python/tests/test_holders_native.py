"""The holders of heap blocks that only native code knows of."""

import ctypes
import sys

import pytest
from holder_search import UNHELD, Blocks, by_path, collector_off  # noqa: F401

LIBC = ctypes.CDLL(None)
LIBC.calloc.restype = ctypes.c_void_p
LIBC.free.argtypes = [ctypes.c_void_p]
BUFFER = 100_000


@pytest.fixture
def chain():
    """Makes a buffer behind some structures, and returns the address of the first."""
    made = []

    def make(blocks, structures, *, padding=0, is_sought=True):
        made.append(LIBC.calloc(1, BUFFER))
        (blocks if is_sought else blocks.others)[made[-1]] = BUFFER
        target = made[-1] + padding
        for _ in range(structures):
            made.append(LIBC.calloc(1, 400))
            blocks.others[made[-1]] = 400
            ctypes.c_size_t.from_address(made[-1] + 320).value = target
            target = made[-1]
        return target

    yield make
    for address in made:
        LIBC.free(address)


class Wrapper:
    def __init__(self, handle):
        self.handle = handle

    def __del__(self):
        """Would tell the library to release it."""


def test_pointers_are_followed_from_an_extensions_object(chain):
    blocks = Blocks()
    images = [ctypes.c_void_p(chain(blocks, 2)) for _ in range(3)]  # noqa: F841
    aligned = ctypes.c_void_p(chain(blocks, 1, padding=48))  # noqa: F841
    headed = ctypes.c_void_p(chain(blocks, 1, padding=8) + 8)  # noqa: F841
    found = by_path(blocks.search(is_heap=True))
    assert {path: holder.bytes for path, holder in found.items()} == {
        "images[*]": 3 * BUFFER,
        "aligned": BUFFER,
        "headed": BUFFER,
    }
    assert found["images[*]"].text.endswith("through the native memory of c_void_p objects")


def test_an_address_counts_in_an_object_that_releases_something(chain):
    blocks = Blocks()
    models = [Wrapper(chain(blocks, 1)) for _ in range(2)]  # noqa: F841
    assert by_path(blocks.search(is_heap=True))["models[*]"].bytes == 2 * BUFFER


def test_the_nearest_object_is_the_owner(chain):
    blocks = Blocks()
    near = ctypes.c_void_p(chain(blocks, 1))
    far = ctypes.c_void_p(chain(blocks, 2, is_sought=False))
    ctypes.c_size_t.from_address(far.value).value = near.value
    assert set(by_path(blocks.search(is_heap=True))) == {"near"}


@pytest.mark.parametrize(("size", "path"), [(328, "image"), (320, ""), (0, "")])
def test_only_the_bytes_of_the_programs_live_blocks_are_read(chain, size, path):
    blocks = Blocks()
    image = ctypes.c_void_p(chain(blocks, 1))
    blocks.others[image.value] = size
    (holder,) = blocks.search(is_heap=True).holders
    assert (holder.path, holder.bytes) == (path, BUFFER)


def test_wild_pointers_are_survived_and_claim_nothing():
    blocks = Blocks({UNHELD: BUFFER})
    wild = [ctypes.c_void_p(address) for address in (8, 4096, sys.maxsize, 2**64 - 16)]
    wild += [Wrapper(-1), Wrapper(2**70)]
    (holder,) = blocks.search(is_heap=True).holders
    assert holder.mechanism == "native"


@pytest.mark.parametrize(("count", "path"), [(60, "files[*]"), (50, "")])
def test_handles_answer_for_blocks_that_are_as_many_for_each(count, path):
    blocks = Blocks({UNHELD + (index << 20): BUFFER for index in range(count)})
    files = [Wrapper(number) for number in range(20)]  # noqa: F841
    (holder,) = blocks.search(is_heap=True).holders
    assert (holder.path, holder.bytes) == (path, count * BUFFER)
    assert holder.text.startswith("probably files[*]" if path else "native code")
