"""Sizes in words, and ways to show untrusted text as nothing but text."""

from __future__ import annotations

import os
import re
import sys
from typing import TextIO

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
LONGEST = 200


def printable(text: str, longest: int = LONGEST) -> str:
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:longest])
    return shown + "..." * (len(text) > longest)


def code_span(text: str) -> str:
    """Markdown in which no markup, link or mention is live."""
    shown = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    padding = " " if len(fence) > 1 or not shown else ""
    return f"{fence}{padding}{shown}{padding}{fence}"


def say(line: str, stream: TextIO | None = None) -> None:
    """Prints one line, which neither a terminal nor a CI service takes for a command."""
    stream = stream or sys.stdout
    shown = re.sub(r"^(\s*):(?=:)|#(?=#\w*\[)", r"\g<0> ", printable(line, 20 * LONGEST))
    try:
        print(shown.encode(stream.encoding, "replace").decode(stream.encoding), file=stream)
        stream.flush()
    except BrokenPipeError:  # As under `head`: the work still has to be finished.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(message: str) -> None:
    say(f"peakgate: {message}", sys.stderr)


def size_text(size: float) -> str:
    power = 0
    while abs(size) >= 1024 ** (power + 1) and power + 1 < len(UNITS):
        power += 1
    value = size / 1024**power
    decimals = 0 if power == 0 or abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:.{decimals}f} {UNITS[power]}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
