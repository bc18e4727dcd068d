"""Calls into C code that might call back into Python, and refuses the callback."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn


class Refused(Exception):
    """The call needed Python code to run."""


def _refuse(*_: object) -> NoReturn:
    raise Refused


def fenced(function: Callable[[Any], Any], argument: object) -> Any:
    """Calls a C function. Any Python function it reaches raises before its first instruction."""
    previous = sys.gettrace()
    sys.settrace(_refuse)
    try:
        # A plain call would go untraced if the search began in a trace or profile function.
        return sys.call_tracing(function, (argument,))
    finally:
        sys.settrace(previous)
