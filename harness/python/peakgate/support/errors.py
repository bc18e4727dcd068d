"""The error that is the user's to mend, and how it comes to name its file."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from peakgate.support.text import shown_path


class InputError(Exception):
    """Bad arguments, or a file or folder that cannot be used: exit code 2."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file leaves the block as an InputError that starts with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{shown_path(path)}: {error}") from None
    except OSError as error:
        raise InputError(f"{shown_path(path)}: cannot be read: {error.strerror}") from None
    except MemoryError:
        raise InputError(f"{shown_path(path)}: cannot be read: out of memory") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """An OSError leaves the block as an InputError. `path` is named if the error names none."""
    try:
        yield
    except OSError as error:
        culprit = shown_path(Path(error.filename or path))
        raise InputError(f"{culprit}: cannot be written: {error.strerror}") from None
    except MemoryError:
        raise InputError(f"{shown_path(path)}: cannot be written: out of memory") from None
