"""Names the Python objects that keep given blocks of memory alive."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import FrameType

from .budget import Budget
from .contents import Contents
from .exit_handlers import watch_atexit
from .last_call import LastCall
from .other_threads import OtherThreads
from .peaks import at_peak
from .result import Holder, Search
from .roots import Roots
from .saved import SavedForBackward
from .search import Searcher
from .tensors import Torch

__all__ = [
    "Holder",
    "LastCall",
    "OtherThreads",
    "SavedForBackward",
    "Search",
    "at_peak",
    "find_holders",
    "watch_atexit",
]


def find_holders(
    blocks: Mapping[int, int],
    *,
    is_heap: bool,
    block_bytes: Callable[[int], int],
    frames: Sequence[FrameType],
    is_own: Callable[[str], bool],
    seconds: float,
    memory: int,
) -> Search:
    """Says who holds `blocks`, a map from start address to bytes, without running the user's code.

    The blocks are tensor storages or, with `is_heap`, (a sample of) malloc and Python object
    blocks. `block_bytes` gives the size of any live heap block of the program's by its start, and 0
    for other addresses. `frames` has the innermost frame of each thread. Files for which `is_own`
    is true supply no roots. `seconds` and `memory` (bytes) bound the search.

    Meant for a process that is thrown away afterwards. The collector is left switched off, because
    the search's own allocations would provoke it into running finalizers.
    """
    gc.disable()
    budget = Budget(seconds, memory)
    tracked = gc.get_objects()  # Taken first, so that it has none of the search's own objects.
    torch = Torch()
    with warnings.catch_warnings(), torch.without_overrides():
        warnings.simplefilter("ignore")
        contents = Contents(dict(blocks), is_heap, block_bytes, torch)
        return Searcher(contents, Roots(frames, is_own), budget).run(tracked)
