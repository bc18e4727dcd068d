"""Names the Python objects that keep given blocks of memory alive."""

from .last_call import LastCall
from .other_threads import OtherThreads
from .peaks import SavedForBackward, at_peak
from .roots import watch_atexit
from .search import find_holders

__all__ = [
    "LastCall",
    "OtherThreads",
    "SavedForBackward",
    "at_peak",
    "find_holders",
    "watch_atexit",
]
