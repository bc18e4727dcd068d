"""A folder with a file for each night.

A file is named after its contents, and is never changed or removed. So writers need no lock, and
two copies of a store merge with no conflict.
"""

from __future__ import annotations

import errno
import hashlib
import stat
from pathlib import Path

from peakgate.history.night import Night, night_from_text, night_to_text
from peakgate.support.errors import InputError, reading, writing
from peakgate.support.files import write_atomically

ENTRIES = "[0-9][0-9][0-9][0-9]-[0-9][0-9]/[!.]*.json"
MOST_BYTES = 256 << 20


def read_entry(path: Path) -> Night:
    with reading(path):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # To open a pipe is to wait for its writer.
            raise InputError("is not a file")
        if status.st_size > MOST_BYTES:
            raise InputError(f"is larger than {MOST_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig", "replace")
        if text.startswith("version https://git-lfs."):
            raise InputError(
                "is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
            )
        return night_from_text(text)


class Store:
    """Reads every entry that it can, and lists the others in `damaged`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.nights: list[Night] = []
        self.damaged: list[str] = []
        self._paths: set[Path] = set()
        self._commits: dict[str, set[str | None]] = {}  # By result.
        self.read_new_entries()

    def read_new_entries(self) -> None:
        """Those that another job has added since the last call."""
        with reading(self.folder):
            paths = sorted(set(self.folder.glob(ENTRIES)) - self._paths)
        self._paths.update(paths)
        for path in paths:
            try:
                self._note(read_entry(path))
            except InputError as error:
                self.damaged.append(str(error))

    def add(self, night: Night) -> bool:
        """Returns whether the night was new. One result may be filed under several commits."""
        commits = self._commits.get(night.result)
        if commits and (night.commit is None or night.commit in commits):
            return False
        content = night_to_text(night).encode()
        digest = hashlib.sha256(content).hexdigest()[:16]
        month = f"{night.time.year:04}-{night.time.month:02}"
        path = self.folder / month / f"{night.time:%dT%H%M%S}-{digest}.json"
        with writing(path):
            if len(content) > MOST_BYTES:
                raise OSError(errno.EFBIG, "it would be too large to read again")
            is_new = not path.exists()
            if is_new:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, content, is_durable=True)
        self._paths.add(path)
        self._note(night)
        return is_new

    def _note(self, night: Night) -> None:
        # Two copies of a store can date one result differently, if it has no time of its own.
        commits = self._commits.setdefault(night.result, set())
        if night.commit not in commits:
            commits.add(night.commit)
            self.nights.append(night)
