"""Commands, written as the terminal writes them."""

from __future__ import annotations

import shlex
from typing import Sequence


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
