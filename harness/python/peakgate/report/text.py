"""Text that is safe to show, and sizes and commands written as the terminal writes them."""

from __future__ import annotations

import os
import shlex
from typing import Sequence

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def printable(text: str) -> str:
    """One line, with control characters, direction overrides and invalid UTF-8 spelt out."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else _spelt_out(letter) for letter in text)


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


def shell_line(words: Sequence[str]) -> str:
    """Printable, and gives Bash the very same words."""
    return " ".join(shlex.quote(word) if word.isprintable() else _escaped(word) for word in words)


def _escaped(word: str) -> str:
    def escape(letter: str) -> str:
        if letter.isprintable() or letter == "\n":
            return {"'": "\\'", "\\": "\\\\", "\n": "\\n"}.get(letter, letter)
        errors = "surrogateescape" if "\udc80" <= letter <= "\udcff" else "surrogatepass"
        return "".join(f"\\x{byte:02x}" for byte in letter.encode("utf-8", errors))

    return "$'" + "".join(map(escape, word)) + "'"


def shown_path(path: os.PathLike[str]) -> str:
    return printable(os.fspath(path))


def format_size(size: float) -> str:
    power = 0
    while abs(size) >= 1024 and power + 1 < len(UNITS):
        size /= 1024
        power += 1
    decimals = (abs(size) < 10) + (abs(size) < 100) if power else 0
    return f"{size:.{decimals}f} {UNITS[power]}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
