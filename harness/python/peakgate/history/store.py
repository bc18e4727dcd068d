"""A folder with a file for each night.

A file is named after its contents, and is never changed or removed. So writers need no lock, and
two copies of a store merge with no conflict.
"""

from __future__ import annotations

import hashlib
import uuid
from pathlib import Path

from peakgate.history.fields import InputError, read_json
from peakgate.history.night import FORMAT, Night, night_from_json, night_to_text

ENTRIES = "[0-9][0-9][0-9][0-9]-[0-9][0-9]/[!.]*.json"


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Store:
    """Reads every entry that it can, and lists the others in `damaged`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: list[str] = []
        # Two copies of a store can date one result differently, if it has no time of its own.
        self._nights: dict[tuple[str, str | None], Night] = {}
        for path in sorted(folder.glob(ENTRIES)):
            try:
                night = night_from_json(read_json(path, FORMAT))
                self._nights.setdefault((night.result, night.commit), night)
            except InputError as error:
                self.damaged.append(f"{path}: {error}")

    @property
    def nights(self) -> list[Night]:
        return list(self._nights.values())

    def add(self, night: Night) -> bool:
        """Returns whether the night was new. One result may be filed under several commits."""
        if any(
            result == night.result and night.commit in (at, None) for result, at in self._nights
        ):
            return False
        content = night_to_text(night).encode()
        digest = hashlib.sha256(content).hexdigest()[:16]
        month = f"{night.time.year:04}-{night.time.month:02}"
        path = self.folder / month / f"{night.time:%dT%H%M%S}-{digest}.json"
        self._nights[night.result, night.commit] = night
        if path.exists():
            return False
        write_atomically(path, content)
        return True
