"""What the verbs share at the terminal: their arguments, and the standard streams.

A stream may be closed, full, or have lost its reader.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from typing import NoReturn, TextIO

from peakgate.support.errors import InputError
from peakgate.support.text import brief

HELP_WIDTH = 100

LONGEST_LINE = 8000


class Parser(argparse.ArgumentParser):
    """Raises InputError for bad arguments. Its description and epilog are shown as written."""

    def __init__(
        self,
        verb: str,
        description: str,
        epilog: str,
        usage: str | None = None,
        *,
        add_help: bool = True,
    ) -> None:
        super().__init__(
            prog=f"peakgate {verb}",
            usage=usage,
            description=description,
            epilog=epilog,
            # To find the terminal's width, argparse would import shutil at every start.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
                prog, width=HELP_WIDTH
            ),
            allow_abbrev=False,
            add_help=add_help,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")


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
