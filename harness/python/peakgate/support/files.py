"""Replaces files whole, and removes only those that peakgate wrote."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable

SIGNATURE_WITHIN = 512


def write_atomically(
    path: Path, content: bytes | str | Iterable[str], *, is_durable: bool = False
) -> None:
    """A reader sees the old file or the new one. A link is replaced, not followed.

    A durable file is on the disk before it has its name, so that a crash leaves no half of it.
    """
    draft = path.with_name(f".peakgate-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            for part in [content] if isinstance(content, (bytes, str)) else content:
                file.write(part.encode() if isinstance(part, str) else part)
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # Reading it will say why.
        return False


def remove_if_signed(path: Path, signature: str) -> None:
    if _is_signed(path, signature):
        path.unlink(missing_ok=True)


def _is_signed(path: Path, signature: str) -> bool:
    try:
        if not path.is_file():  # To open a pipe is to wait for its writer.
            return False
        with path.open("rb") as file:
            return signature.encode() in file.read(SIGNATURE_WITHIN)
    except OSError:
        return False
