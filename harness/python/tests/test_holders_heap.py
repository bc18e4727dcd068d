"""The holders of heap blocks."""

import pytest
from holder_search import UNHELD, Blocks, by_path, collector_off  # noqa: F401

from peakgate.attach.holders.owners import is_profiling_without_end

torch = pytest.importorskip("torch")

LIST_ITEMS_WORD = 3
NODE_POINTER_WORD = 2


class Event:
    pass


def test_objects_and_their_buffers():
    numpy = pytest.importorskip("numpy")
    blocks = Blocks()
    texts = [blocks.object(f"line {index}") for index in range(3)]  # noqa: F841
    events = [blocks.object(Event()) for _ in range(3)]  # noqa: F841
    seen = {blocks.object(f"key {index}"): None for index in range(3)}  # noqa: F841
    zeros, image, scalar = [0] * 1000, numpy.ones(1000), torch.ones(())
    blocks.pointee(zeros, LIST_ITEMS_WORD, 8000)
    blocks[image.ctypes.data] = 8000
    blocks[scalar._cdata] = 200
    found = by_path(blocks.search(is_heap=True))
    assert set(found) == {"texts[*]", "events[*]", "seen.<key>", "zeros", "image", "scalar"}
    assert found["scalar"].is_scalar


def test_a_records_fields_count_towards_the_record():
    blocks = Blocks()
    log = [blocks.object({"loss": blocks.object(step / 3)}) for step in range(5)]  # noqa: F841
    (holder,) = blocks.search(is_heap=True).holders
    assert holder[:3] == ("log[*]", 5, sum(blocks.values()))


def running_sum(blocks):
    weight, total = torch.ones(2, requires_grad=True), 0
    for _ in range(20):
        loss = weight.sum()
        loss.backward()
        total = total + loss
        blocks.pointee(loss.grad_fn, NODE_POINTER_WORD, 500)
    return total


def test_a_graph_answers_for_its_nodes_and_a_like_amount_of_unlocated_blocks():
    blocks = Blocks({UNHELD: 8000})
    total = running_sum(blocks)  # noqa: F841
    (holder,) = blocks.search(is_heap=True).holders
    assert holder[:6] == ("total", 1, 18000, "graph", True, True)


def test_a_graph_does_not_answer_for_a_native_cache():
    blocks = Blocks({UNHELD: 10**6})
    total = running_sum(blocks)  # noqa: F841
    holders = blocks.search(is_heap=True).holders
    assert [(each.mechanism, each.bytes) for each in holders] == [
        ("native", 10**6),
        ("graph", 10**4),
    ]


def test_a_running_profiler_is_blamed():
    with torch.autograd.profiler.profile():
        (holder,) = Blocks({UNHELD: 1000}).search(is_heap=True).holders
    assert holder.mechanism == "profiler"


def test_a_profiler_with_a_schedule_is_not_blamed():
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=1)
    # Starting the first would import the compiler, which takes seconds.
    scheduled = torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], schedule=schedule
    )
    with torch.autograd.profiler.profile():
        assert is_profiling_without_end([])
        assert not is_profiling_without_end([scheduled])
