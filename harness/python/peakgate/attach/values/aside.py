"""For work that keeps Python objects, or makes many. They are then in no pool."""

from __future__ import annotations

import gc
from functools import partial
from typing import Any, Callable, TypeVar

Result = TypeVar("Result")

# The probe's call_aside, once the layer has started.
call: Callable[[Any], Any] = lambda function: function()  # noqa: E731


def run(function: Callable[..., Result], *arguments: Any) -> Result:
    """The collector waits, or it would free the program's cycles sooner than on a card."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        result: Result = call(partial(function, *arguments))
        return result
    finally:
        if was_enabled:
            gc.enable()
