"""What the tests of the search for holders share."""

import ctypes
import gc
import sys

import pytest

from peakgate.attach.holders import find_holders

UNHELD = 0xDEAD << 44  # An address that no process has.


@pytest.fixture(autouse=True)
def collector_off():
    """Keeps a test's garbage until its search, and undoes the search's switching off."""
    gc.disable()
    yield
    gc.enable()


class Blocks(dict):
    """Address to size, as the probe would supply them. Holds no reference to the memory."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.others = {}  # Live heap blocks that are not looked for.

    def storage(self, tensor):
        """Records the storage that the tensor fills, and passes the tensor on."""
        self[tensor.data_ptr()] = tensor.numel() * tensor.element_size()
        return tensor

    def object(self, obj):
        header = sys.getsizeof(obj) - obj.__sizeof__()
        self[id(obj) - header] = sys.getsizeof(obj)
        return obj

    def pointee(self, obj, word, size):
        """Records the block that a word of the object points to."""
        self[ctypes.c_size_t.from_address(id(obj) + 8 * word).value] = size

    def search(self, *, is_heap=False, frames=None, seconds=60, memory=2**31):
        return find_holders(
            self,
            is_heap=is_heap,
            block_bytes=lambda address: self.get(address) or self.others.get(address, 0),
            frames=frames or [sys._getframe(1)],
            is_own=is_peakgates,
            seconds=seconds,
            memory=memory,
        )


def is_peakgates(filename):
    return "/peakgate/attach/" in filename or filename == __file__


def by_path(search):
    assert search.is_complete
    return {holder.path: holder for holder in search.holders}
