"""Writes to the standard streams, which may be closed, full, or have lost their reader."""

from __future__ import annotations

import os
import re
import sys
from typing import TextIO

from peakgate.support.errors import InputError
from peakgate.support.text import brief

LONGEST_LINE = 8000


def write(stream: TextIO | None, content: bytes) -> None:
    """Raises InputError if standard output cannot take it, unless its reader has only gone."""
    if stream is None:
        return
    try:
        stream.buffer.write(content)
        stream.buffer.flush()
    except OSError as error:
        # Else what is still buffered would fail again, at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output: cannot be written: {error.strerror}") from None


def say(line: str) -> None:
    _write_line(sys.stdout, line)


def say_aside(line: str) -> None:
    """On standard error."""
    _write_line(sys.stderr, line)


def complain(message: str) -> None:
    say_aside(f"peakgate: {message}")


def _write_line(stream: TextIO | None, line: str) -> None:
    """One line, which neither a terminal nor a CI service takes for a command."""
    shown = re.sub(r"^(\s*):(?=:)|#(?=#\w*\[)", r"\g<0> ", brief(line, LONGEST_LINE))
    write(stream, f"{shown}\n".encode(stream.encoding if stream else "utf-8", "replace"))
