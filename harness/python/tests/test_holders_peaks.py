"""What the tensors that are live at a peak are called."""

import sys

import pytest
from holder_search import UNHELD, Blocks, collector_off  # noqa: F401

from peakgate.attach.holders import SavedForBackward, at_peak

torch = pytest.importorskip("torch")


def test_all_that_has_no_name_is_told_once():
    blocks = Blocks({UNHELD: 8})

    def new():
        return blocks.storage(torch.ones(2))

    # During the search, the containers are on the interpreter's stack and in no variable.
    *_, search = [new()], {"a": new()}, 0, blocks.search()
    assert len(search.holders) == 3
    (holder,) = at_peak(search.holders, sys._getframe(), 0, is_evaluation=False)
    assert holder.bytes == 24
    assert holder.text.startswith("probably the temporaries of test_all_that_has_no_name")


def test_a_local_in_several_frames_is_told_once():
    blocks = Blocks()

    def descend(depth):
        skip = blocks.storage(torch.ones(2))  # noqa: F841
        return descend(depth - 1) if depth else blocks.search()

    (holder,) = descend(2).holders
    assert (holder.text, holder.bytes) == ("skip (a local of descend)", 24)


@pytest.mark.parametrize(("is_evaluation", "mechanism"), [(False, "saved"), (True, "graph")])
def test_what_an_unfinished_expression_has_saved_is_no_temporary(is_evaluation, mechanism):
    blocks, weight = Blocks(), torch.ones(4, requires_grad=True)
    _, search = (weight * blocks.storage(torch.ones(4))).sum(), blocks.search()
    (holder,) = at_peak(search.holders, sys._getframe(), 0, is_evaluation=is_evaluation)
    assert (holder.mechanism, holder.bytes) == (mechanism, 16)
    assert holder.text.startswith("tensors saved for backward")


def test_only_saved_tensors_that_are_gone_count_as_freed():
    weight, factor, term = torch.ones(4, requires_grad=True), torch.ones(4), torch.ones(4)
    blocks = [(tensor.data_ptr(), 16, stack) for stack, tensor in enumerate((factor, term))]
    saved = SavedForBackward()
    saved.note([(weight * factor + term).sum()], blocks)
    assert saved.freed_bytes({0, 1}, blocks) == 0
    assert saved.freed_bytes({0, 1}, []) == 16
    assert saved.freed_bytes({1}, []) == 0
