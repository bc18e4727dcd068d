"""What the handlers of `atexit` hold."""

import atexit
import sys

import pytest
from holder_search import Blocks, by_path, collector_off  # noqa: F401

from peakgate.attach.holders import watch_atexit


class Writer:
    def __init__(self, rows):
        self.rows = rows

    def close(self):
        pass


def flush(*_arguments, **_keywords):
    pass


@pytest.fixture(autouse=True)
def watched(monkeypatch):
    monkeypatch.setattr(atexit, "register", atexit.register)
    watch_atexit()
    yield
    atexit.unregister(flush)


def test_arguments_and_instances_are_named_by_their_handler():
    blocks = Blocks()
    for size in (100, 200):
        atexit.register(flush, blocks.object(bytes(size)), tail=blocks.object(bytes(size)))
        atexit.register(Writer(blocks.object(bytes(size))).close)
    found = by_path(blocks.search(is_heap=True))
    assert {path: holder.count for path, holder in found.items()} == {
        "atexit.<handler flush>.args[0]": 2,
        'atexit.<handler flush>.keywords["tail"]': 2,
        "atexit.<handler Writer.close>.__self__.rows": 2,
    }


def test_registering_and_unregistering_work_as_ever():
    writer = Writer([])
    references = sys.getrefcount(writer)
    assert atexit.register(flush) is flush
    atexit.register(writer.close)
    assert sys.getrefcount(writer) == references + 1
    atexit.unregister(writer.close)
    assert sys.getrefcount(writer) == references
    with pytest.raises(TypeError, match="must be callable"):
        atexit.register(None)
