"""Replaces files whole, and removes only those that peakgate wrote."""

from __future__ import annotations

import os
from pathlib import Path

SIGNATURE_WITHIN = 512


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one. A link is replaced, not followed."""
    draft = path.with_name(f".peakgate-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def is_signed(path: Path, signature: str) -> bool:
    try:
        with path.open("rb") as file:
            return signature.encode() in file.read(SIGNATURE_WITHIN)
    except OSError:
        return False


def remove_if_signed(path: Path, signature: str) -> None:
    if is_signed(path, signature):
        path.unlink(missing_ok=True)
