"""Makes processes take turns at an output folder, so that its files are all of one of them."""

from __future__ import annotations

import fcntl
import os
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator


@contextmanager
def turn_at(folder: Path, verb: str) -> Iterator[None]:
    """Makes the folder, and waits until no other process of this verb is writing there.

    The lock is on a file of its own: a run holds the folder's while it waits for its report.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".peakgate-{verb}.lock"
    descriptor = _lock(path)
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


def _lock(path: Path) -> int:
    while True:
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            culprit = path if os.path.lexists(path) else path.parent
            raise OSError(error.errno, error.strerror, os.fspath(culprit)) from None
        try:
            # Unlike flock's, this lock is not inherited by plot workers, which may outlive a kill.
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
        except OSError:  # The file system has no locks. Each file is still replaced whole.
            return descriptor
        with suppress(OSError):  # The last holder has removed the file that was waited for.
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        os.close(descriptor)
