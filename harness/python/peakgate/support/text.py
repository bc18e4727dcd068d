"""Text that is safe to show, and sizes and counts as the terminal writes them."""

from __future__ import annotations

import os
import re

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
# No real name is cut at this length. It bounds what a damaged one costs where each row repeats it.
LONGEST_REPEATED_NAME = 1000


def printable(text: str) -> str:
    """One line, with control characters, direction overrides and invalid UTF-8 spelt out."""
    if text.isprintable():
        return text
    return text.translate({ord(c): _spelt_out(c) for c in set(text) if not c.isprintable()})


def _spelt_out(letter: str) -> str:
    if letter in "\t\n\r":
        return " "
    if "\udc80" <= letter <= "\udcff":  # How Python keeps a byte that is not UTF-8.
        return f"\\x{ord(letter) - 0xDC00:02x}"
    return letter.encode("unicode_escape").decode()


def clipped(text: str, length: int) -> str:
    """Keeps both ends, since a path's or a holder's last part says the most."""
    if len(text) <= length:
        return text
    return text[: length // 2] + "…" + text[-((length - 1) // 2) :]


def brief(text: str, length: int = 200) -> str:
    """Printable and clipped."""
    return clipped(printable(clipped(text, length)), length)


def shown_path(path: os.PathLike[str]) -> str:
    return printable(os.fspath(path))


def code_span(text: str) -> str:
    """Markdown in which no markup, link or mention is live. The text must be printable."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text or ' '}{padding}{fence}"


def format_size(size: float) -> str:
    power = 0
    while abs(size) >= 1024 and power + 1 < len(UNITS):
        size /= 1024
        power += 1
    decimals = (abs(size) < 10) + (abs(size) < 100) if power else 0
    return f"{size:.{decimals}f} {UNITS[power]}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
